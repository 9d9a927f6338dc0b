/* Trajectory balance (Malkin et al. 2022), whose residual is log Z + ΣΔ - log R with log Z learned;
 * and VarGrad (Richter et al. 2020), where log Z is instead the batch's mean of log R - ΣΔ. */
#include "flow/losses/loss.h"

#include <math.h>

/* Returns the derivative by log Z. */
static double balance(pa_lesson *lesson, pa_trajectory *trajectory, double log_z) {
    pa_batch *batch = lesson->batch;
    trajectory->error = log_z + trajectory->delta - trajectory->aim;
    const double weight = pa_lesson_charge(lesson, trajectory->error, 1 / (double)batch->count);
    for (pa_transition *t = pa_batch_first(batch, trajectory); t; t = pa_batch_next(batch, t))
        pa_batch_push(batch, t, weight);
    return weight;
}

/* With log Z fitted to the policy's own draws, it is their baseline, and a replayed object is
 * raised until it is as likely for its reward as they are. Fitted to replays too, it would excuse
 * them. */
static pullarm_status trajectory_balance(pa_lesson *lesson) {
    pa_batch *batch = lesson->batch;
    pa_trajectory *end = batch->trajectories + batch->count;
    PA_TRY(pa_batch_score(batch));
    pa_lesson_guess_scales(lesson);
    bool all_count = true;
    for (const pa_trajectory *t = batch->trajectories; t < end && !lesson->log_z_off_policy; t++)
        all_count &= t->origin != PA_DRAWN;
    for (pa_trajectory *t = batch->trajectories; t < end; t++) {
        pa_flow_target *target = &lesson->targets[t->condition];
        target->log_z = target->log_scale;
        const double gradient = balance(lesson, t, target->log_z);
        target->gradient += all_count || t->origin == PA_DRAWN ? gradient : 0;
    }
    return PULLARM_OK;
}

static pullarm_status vargrad(pa_lesson *lesson) {
    pa_batch *batch = lesson->batch;
    PA_TRY(pa_batch_score(batch));
    double mean = 0;
    for (size_t i = 0; i < batch->count; i++)
        mean += batch->trajectories[i].aim - batch->trajectories[i].delta;
    mean /= (double)batch->count;
    /* Residuals that `huber` has held no longer sum to 0, so the mean has a gradient too. */
    double by_mean = 0;
    for (size_t i = 0; i < batch->count; i++)
        by_mean += balance(lesson, &batch->trajectories[i], mean) / (double)batch->count;
    for (size_t i = 0; i < batch->count && fabs(by_mean) > 1e-12; i++)
        for (pa_transition *t = pa_batch_first(batch, &batch->trajectories[i]); t;
             t = pa_batch_next(batch, t))
            pa_batch_push(batch, t, -by_mean);
    /* Nothing here learns log Z, so a running mean of the batches' stands in for reports. */
    pa_flow_target *target = lesson->targets;
    target->log_scale = isnan(target->log_scale) ? mean : 0.98 * target->log_scale + 0.02 * mean;
    target->log_z = target->log_scale;
    return PULLARM_OK;
}

const pa_loss_type pa_trajectory_balance_loss = {
    {"trajectory_balance", "Balances whole trajectories against a learned log Z (tb).", NULL, NULL},
    .abbreviation = "tb",
    .learns_backward = true,
    .evaluate = trajectory_balance,
};

const pa_loss_type pa_vargrad_loss = {
    {"vargrad", "The variance, within a batch, of the trajectories' log Z.", NULL, NULL},
    .learns_backward = true,
    .pools_batch = true,
    .evaluate = vargrad,
};
