/* Subtrajectory balance (Madan et al. 2023). Every stretch of a trajectory, from state i to state
 * j, has the residual log F(sᵢ) + ΣΔ - log F(sⱼ), and counts λ^(j - i) in the trajectory's mean.
 *
 * With a state's level being its log F less the ΣΔ that led to it, that is a difference of levels.
 */
#include "flow/losses/loss.h"

#include <math.h>

/* A stretch that counts for less than this is left out. */
static const double negligible = 1e-4;

static void charge_stretches(pa_lesson *lesson, size_t length, const double *levels,
                             double *slopes) {
    const double lambda = lesson->lambda;
    const size_t longest =
        lambda < 1 ? PA_MIN(length, 1 + (size_t)(log(negligible) / log(lambda))) : length;
    double total = 0;
    for (size_t span = 1; span <= longest; span++)
        total += pow(lambda, (double)span) * (double)(length + 1 - span);
    for (size_t span = 1; span <= longest; span++) {
        const double share = pow(lambda, (double)span) / total / (double)lesson->batch->count;
        for (size_t i = 0; i + span <= length; i++) {
            const double weight = pa_lesson_charge(lesson, levels[i] - levels[i + span], share);
            slopes[i] += weight;
            slopes[i + span] -= weight;
        }
    }
}

static pullarm_status balance(pa_lesson *lesson, pa_trajectory *trajectory) {
    pa_batch *batch = lesson->batch;
    pa_flow_target *target = &lesson->targets[trajectory->condition];
    const size_t at = batch->model->flow_at;
    const size_t length = trajectory->length;
    PA_TRY(PA_RESERVE(lesson->numbers, lesson->number_capacity, 2 * (length + 1)));
    double *levels = lesson->numbers;
    double *slopes = levels + length + 1;
    double sum = 0;
    size_t i = 0;
    for (pa_transition *t = pa_batch_first(batch, trajectory); t; t = pa_batch_next(batch, t)) {
        slopes[i] = 0;
        levels[i++] = pa_tape_outputs(&batch->tape, t->from)[at] - sum;
        sum += t->delta;
    }
    slopes[length] = 0;
    levels[length] = trajectory->aim - target->log_scale - sum;
    target->log_z = target->log_scale + levels[0];
    trajectory->error = levels[0] - levels[length];
    charge_stretches(lesson, length, levels, slopes);

    /* A Δ lowers every later level, and the slopes sum to 0. */
    double earlier = 0;
    for (pa_transition *t = pa_batch_first(batch, trajectory); t; t = pa_batch_next(batch, t)) {
        pa_tape_errors(&batch->tape, t->from)[at] += (float)*slopes;
        earlier += *slopes++;
        pa_batch_push(batch, t, earlier);
    }
    target->gradient += earlier;
    return PULLARM_OK;
}

static pullarm_status subtrajectory_balance(pa_lesson *lesson) {
    pa_lesson_guess_scales(lesson); /* not scored yet, so from the mean reward */
    PA_TRY(pa_batch_score(lesson->batch));
    for (size_t i = 0; i < lesson->batch->count; i++)
        PA_TRY(balance(lesson, &lesson->batch->trajectories[i]));
    return PULLARM_OK;
}

const pa_loss_type pa_subtrajectory_balance_loss = {
    {"subtrajectory_balance", "Balances every stretch of a trajectory, by its length (subtb).",
     NULL, NULL},
    .abbreviation = "subtb",
    .learns_backward = true,
    .learns_flow = true,
    .evaluate = subtrajectory_balance,
};
