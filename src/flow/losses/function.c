/* A loss of the user's, which is given every transition's log-probabilities, in rows as long as the
 * longest trajectory, and gives back its derivatives by them. */
#include "flow/losses/loss.h"

#include <math.h>
#include <string.h>

static void lay_out(const pa_lesson *lesson, const pullarm_flow_lesson *out) {
    const pa_batch *batch = lesson->batch;
    for (size_t i = 0; i < batch->count; i++) {
        const pa_trajectory *trajectory = &batch->trajectories[i];
        const double log_scale = lesson->targets[trajectory->condition].log_scale;
        size_t at = i * out->steps;
        for (pa_transition *t = pa_batch_first(batch, trajectory); t;
             t = pa_batch_next(batch, t), at++) {
            out->log_pf[at] = t->delta + t->log_backward;
            out->log_pb[at] = t->log_backward;
            if (out->log_flows)
                out->log_flows[at] =
                    log_scale + pa_tape_outputs(&batch->tape, t->from)[batch->model->flow_at];
        }
        out->lengths[i] = trajectory->length;
        out->log_rewards[i] = trajectory->aim;
        out->log_z[i] = out->log_flows ? out->log_flows[i * out->steps] : log_scale;
    }
}

/* By now the arrays hold the derivatives. */
static void take_up(pa_lesson *lesson, const pullarm_flow_lesson *by) {
    pa_batch *batch = lesson->batch;
    const size_t column = batch->model->flow_at;
    for (size_t i = 0; i < batch->count; i++) {
        pa_trajectory *trajectory = &batch->trajectories[i];
        pa_flow_target *target = &lesson->targets[trajectory->condition];
        pa_transition *t = pa_batch_first(batch, trajectory);
        target->log_z =
            target->log_scale + (column ? pa_tape_outputs(&batch->tape, t->from)[column] : 0);
        trajectory->error = target->log_z + trajectory->delta - trajectory->aim;
        if (column)
            by->log_flows[i * by->steps] += by->log_z[i];
        else
            target->gradient += by->log_z[i];
        for (size_t at = i * by->steps; t; t = pa_batch_next(batch, t), at++) {
            pa_batch_push_apart(batch, t, by->log_pf[at], by->log_pb[at]);
            if (!column)
                continue;
            pa_tape_errors(&batch->tape, t->from)[column] += (float)by->log_flows[at];
            target->gradient += by->log_flows[at];
        }
    }
}

static pullarm_status ask(pa_lesson *lesson) {
    pa_batch *batch = lesson->batch;
    const pullarm_value *callback = lesson->function;
    if (pullarm_value_type(callback) != PULLARM_CALLBACK)
        return PA_INVALID(
            "the loss `function` needs the option loss_function; in Python, pass it as loss=");
    PA_TRY(pa_batch_score(batch));
    pa_lesson_guess_scales(lesson);
    size_t steps = 0;
    for (size_t i = 0; i < batch->count; i++)
        steps = PA_MAX(steps, batch->trajectories[i].length);
    const size_t cells = batch->count * steps;
    const size_t count = 3 * cells + 2 * batch->count;
    PA_TRY(PA_RESERVE(lesson->numbers, lesson->number_capacity, count));
    PA_TRY(PA_RESERVE(lesson->indices, lesson->index_capacity, batch->count));
    double *numbers = memset(lesson->numbers, 0, count * sizeof *numbers);
    const pullarm_flow_lesson out = {
        batch->count,        steps,
        lesson->indices,     numbers,
        numbers + cells,     batch->model->flow_at ? numbers + 2 * cells : NULL,
        numbers + 3 * cells, numbers + 3 * cells + batch->count,
        &lesson->loss};
    lay_out(lesson, &out);
    PA_TRY(((pullarm_flow_loss)callback->function)(callback->user, &out));
    double sum = lesson->loss;
    for (size_t i = 0; i < count; i++)
        sum += numbers[i];
    if (!isfinite(sum))
        return PA_INVALID("the loss, or its gradient, is not finite");
    take_up(lesson, &out);
    return PULLARM_OK;
}

const pa_loss_type pa_function_loss = {
    {"function", "A function of yours, of the trajectories' log-probabilities.", NULL, NULL},
    .learns_backward = true,
    .evaluate = ask,
};
