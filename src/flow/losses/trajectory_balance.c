/* Trajectory balance (Malkin et al. 2022), whose residual is log Z + ΣΔ - log R with log Z learned;
 * and VarGrad (Richter et al. 2020), where log Z is instead the batch's mean of log R - ΣΔ. */
#include "flow/losses/loss.h"

static void balance(pa_lesson *lesson, double log_z) {
    pa_batch *batch = lesson->batch;
    const double share = 1 / (double)batch->count;
    for (size_t i = 0; i < batch->count; i++) {
        const pa_trajectory *trajectory = &batch->trajectories[i];
        const double residual = log_z + trajectory->delta - trajectory->log_reward;
        lesson->loss += share * residual * residual;
        lesson->scale_gradient += 2 * share * residual;
    }
    for (size_t i = 0; i < batch->transition_count; i++) {
        const pa_trajectory *trajectory = &batch->trajectories[batch->transitions[i].trajectory];
        pa_batch_push(batch, &batch->transitions[i],
                      2 * share * (log_z + trajectory->delta - trajectory->log_reward));
    }
}

static pullarm_status trajectory_balance(pa_lesson *lesson) {
    pa_batch *batch = lesson->batch;
    PA_TRY(pa_batch_score(batch));
    if (lesson->first)
        batch->model->log_scale = pa_batch_log_mean_weight(batch, 0, batch->count);
    lesson->log_z = batch->model->log_scale;
    balance(lesson, lesson->log_z);
    return PULLARM_OK;
}

static pullarm_status vargrad(pa_lesson *lesson) {
    pa_batch *batch = lesson->batch;
    PA_TRY(pa_batch_score(batch));
    double mean = 0;
    for (size_t i = 0; i < batch->count; i++)
        mean += batch->trajectories[i].log_reward - batch->trajectories[i].delta;
    mean /= (double)batch->count;
    balance(lesson, mean);
    lesson->scale_gradient = 0;
    /* Nothing here learns log Z, so a running mean of the batches' stands in for reports. */
    lesson->log_z += (mean - lesson->log_z) * (lesson->first ? 1 : 0.02);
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
    .least_batch = 2,
    .evaluate = vargrad,
};
