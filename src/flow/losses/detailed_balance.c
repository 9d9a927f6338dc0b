/* Detailed balance (Bengio et al. 2023), whose residual is log F(s) + Δ - log F(s′), with F learned
 * and equal to R once done. Its forward-looking form (Pan et al. 2023) learns only log F - log R,
 * and so takes the reward of unfinished states as a hint. */
#include "flow/losses/loss.h"

#include <math.h>
#include <string.h>

/* `hints` holds what is added to each row's learned log-flow. */
static pullarm_status balance(pa_lesson *lesson, const double *hints) {
    pa_batch *batch = lesson->batch;
    pa_flow_model *model = batch->model;
    const pa_tape *tape = &batch->tape;
    const size_t at = model->flow_at;
    const double share = 1 / (double)batch->transition_count;
    PA_TRY(pa_batch_score(batch));
    for (size_t i = 0; i < batch->transition_count; i++) {
        const pa_transition *t = &batch->transitions[i];
        const bool last = t->to == PA_NO_ROW;
        const double before = pa_tape_outputs(tape, t->from)[at] + hints[t->from];
        const double after = last ? batch->trajectories[t->trajectory].log_reward - model->log_scale
                                  : pa_tape_outputs(tape, t->to)[at] + hints[t->to];
        const double residual = before + t->delta - after;
        const double weight = 2 * share * residual;
        lesson->loss += share * residual * residual;
        pa_batch_push(batch, t, weight);
        pa_tape_errors(tape, t->from)[at] += (float)weight;
        if (last)
            lesson->scale_gradient += weight;
        else
            pa_tape_errors(tape, t->to)[at] -= (float)weight;
    }
    /* The first row is the source. */
    lesson->log_z = model->log_scale + pa_tape_outputs(tape, 0)[at] + hints[0];
    return PULLARM_OK;
}

static pullarm_status detailed_balance(pa_lesson *lesson) {
    pa_batch *batch = lesson->batch;
    PA_TRY(PA_RESERVE(lesson->numbers, lesson->number_capacity, batch->rows.count));
    memset(lesson->numbers, 0, batch->rows.count * sizeof *lesson->numbers);
    if (lesson->first) /* not scored yet, so this is the log of the mean reward */
        batch->model->log_scale = pa_batch_log_mean_weight(batch, 0, batch->count);
    return balance(lesson, lesson->numbers);
}

static pullarm_status forward_looking(pa_lesson *lesson) {
    const pa_set *rows = &lesson->batch->rows;
    PA_TRY(PA_RESERVE(lesson->numbers, lesson->number_capacity, rows->count));
    const pullarm_status status =
        pa_oracle_ask(lesson->oracle, rows->count, rows->numbers, lesson->numbers);
    PA_TRY(PA_WITHIN(status, "forward_looking needs the reward of unfinished states too"));
    return balance(lesson, lesson->numbers);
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
    .evaluate = forward_looking,
};
