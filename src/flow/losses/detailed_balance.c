/* Detailed balance (Bengio et al. 2023), whose residual is log F(s) + Δ - log F(s′), with F learned
 * and equal to R once done. Its forward-looking form (Pan et al. 2023) learns only log F - log R,
 * and so takes the reward of unfinished states as a hint. */
#include "flow/losses/loss.h"

#include <math.h>

/* `hints` is NULL, or holds the log-reward of each row. */
static double log_flow(const pa_lesson *lesson, const pa_flow_target *target, const double *hints,
                       size_t row) {
    const pa_batch *batch = lesson->batch;
    const double learned = pa_tape_outputs(&batch->tape, row)[batch->model->flow_at];
    const bool hinted = hints && hints[row] > -INFINITY;
    return learned + (hinted ? pa_annealed(lesson->annealing, target, hints[row]) : 0);
}

static void balance(pa_lesson *lesson, pa_trajectory *trajectory, const double *hints,
                    double share) {
    pa_batch *batch = lesson->batch;
    pa_flow_target *target = &lesson->targets[trajectory->condition];
    const size_t at = batch->model->flow_at;
    pa_transition *t = pa_batch_first(batch, trajectory);
    double before = log_flow(lesson, target, hints, t->from);
    target->log_z = target->log_scale + before;
    trajectory->error = target->log_z + trajectory->delta - trajectory->aim;
    for (; t; t = pa_batch_next(batch, t)) {
        const bool last = t->to == PA_NO_ROW;
        const double after =
            last ? trajectory->aim - target->log_scale : log_flow(lesson, target, hints, t->to);
        const double weight = pa_lesson_charge(lesson, before + t->delta - after, share);
        pa_batch_push(batch, t, weight);
        pa_tape_errors(&batch->tape, t->from)[at] += (float)weight;
        if (last)
            target->gradient += weight;
        else
            pa_tape_errors(&batch->tape, t->to)[at] -= (float)weight;
        before = after;
    }
}

static pullarm_status balance_all(pa_lesson *lesson, const double *hints) {
    PA_TRY(pa_batch_score(lesson->batch));
    const double share = pa_lesson_transition_share(lesson);
    for (size_t i = 0; i < lesson->batch->count; i++)
        balance(lesson, &lesson->batch->trajectories[i], hints, share);
    return PULLARM_OK;
}

static pullarm_status detailed_balance(pa_lesson *lesson) {
    pa_lesson_guess_scales(lesson); /* not scored yet, so from the mean reward */
    return balance_all(lesson, NULL);
}

static pullarm_status forward_looking(pa_lesson *lesson) {
    const pa_batch *batch = lesson->batch;
    PA_TRY(PA_RESERVE(lesson->numbers, lesson->number_capacity, batch->rows.count));
    const pullarm_status status = pa_oracle_ask(
        lesson->oracle, batch->rows.count, batch->rows.numbers, UINT64_MAX, false, lesson->numbers);
    PA_TRY(PA_WITHIN(status, "forward_looking needs the reward of unfinished states too"));
    for (size_t i = 0; i < batch->count; i++) {
        pa_flow_target *target = &lesson->targets[batch->trajectories[i].condition];
        target->log_scale = isnan(target->log_scale) ? 0 : target->log_scale;
    }
    return balance_all(lesson, lesson->numbers);
}

const pa_loss_type pa_detailed_balance_loss = {
    {"detailed_balance", "Balances each transition against learned flows (db).", NULL, NULL},
    .abbreviation = "db",
    .learns_backward = true,
    .learns_flow = true,
    .evaluate = detailed_balance,
};

const pa_loss_type pa_forward_looking_loss = {
    {"forward_looking", "Detailed balance, guided by the rewards of unfinished states.", NULL,
     NULL},
    .learns_backward = true,
    .learns_flow = true,
    .takes_hints = true,
    .evaluate = forward_looking,
};
