/* Flow matching (Bengio et al. 2021). The forward outputs are the log-flows along a state's edges,
 * and at every visited state but the source the residual is log inflow - log outflow. A finished
 * state's outflow is its reward. */
#include "flow/losses/loss.h"

#include <math.h>

/* lesson->indices holds, for each transition, a count and then a (row, column) for each edge into
 * the state that it leads to. */
static pullarm_status list_edges(pa_lesson *lesson, const pa_transition *t, size_t *used) {
    pa_batch *batch = lesson->batch;
    pa_parents *parents = &lesson->parents;
    const bool last = t->to == PA_NO_ROW;
    if (!last) {
        const double *state = pa_set_at(&batch->rows, t->to);
        pullarm_status status = pa_flow_parents(batch->env, state, parents);
        if (status == PULLARM_OK && parents->count == 0)
            status = PA_INVALID("%s: it was reached, yet lists no parent", t->leaf->name);
        PA_TRY(pa_flow_blame(batch->env, state, status));
    }
    const size_t count = last ? 1 : parents->count;
    PA_TRY(PA_RESERVE(lesson->indices, lesson->index_capacity, *used + 1 + 2 * count));
    PA_TRY(PA_RESERVE(lesson->numbers, lesson->number_capacity, count));
    size_t *edge = lesson->indices + *used;
    *used += 1 + 2 * count;
    *edge++ = count;
    for (size_t p = 0; p < count; p++, edge += 2) {
        edge[0] = t->from;
        edge[1] =
            last ? t->leaf->output_at + t->index : parents->leaf->output_at + parents->indices[p];
        if (!last)
            PA_TRY(pa_batch_row(batch, parents->states + p * batch->rows.width, &edge[0]));
    }
    return PULLARM_OK;
}

static pullarm_status match(pa_lesson *lesson, const pa_transition *t, const size_t *edges,
                            size_t count) {
    pa_batch *batch = lesson->batch;
    double *shares = lesson->numbers;
    for (size_t p = 0; p < count; p++)
        shares[p] = pa_tape_outputs(&batch->tape, edges[2 * p])[edges[2 * p + 1]];
    const double inflow = pa_softmax(shares, NULL, count, shares);
    pa_view out = {.log_total =
                       batch->trajectories[t->trajectory].log_reward - batch->model->log_scale};
    if (t->to != PA_NO_ROW)
        PA_TRY(pa_batch_view(batch, t->to, false, &out));

    const double residual = inflow - out.log_total;
    const double weight = 2 * residual / (double)batch->transition_count;
    lesson->loss += weight * residual / 2;
    for (size_t p = 0; p < count; p++)
        pa_tape_errors(&batch->tape, edges[2 * p])[edges[2 * p + 1]] += (float)(weight * shares[p]);
    if (!out.errors)
        lesson->scale_gradient += weight;
    for (size_t a = 0; out.errors && a < out.site.leaf->shape.action_count; a++)
        out.errors[a] -= (float)(weight * out.probabilities[a]);
    return PULLARM_OK;
}

static pullarm_status flow_matching(pa_lesson *lesson) {
    pa_batch *batch = lesson->batch;
    if (lesson->first) /* never scored, so this is the log of the mean reward */
        batch->model->log_scale = pa_batch_log_mean_weight(batch, 0, batch->count);
    size_t used = 0;
    for (size_t i = 0; i < batch->transition_count; i++)
        PA_TRY(list_edges(lesson, &batch->transitions[i], &used));
    pa_batch_forward(batch);
    const size_t *edges = lesson->indices;
    for (size_t i = 0; i < batch->transition_count; i++, edges += 1 + 2 * edges[0])
        PA_TRY(match(lesson, &batch->transitions[i], edges + 1, edges[0]));
    pa_view source;
    PA_TRY(pa_batch_view(batch, 0, false, &source));
    lesson->log_z = batch->model->log_scale + source.log_total;
    return PULLARM_OK;
}

const pa_loss_type pa_flow_matching_loss = {
    {"flow_matching", "Matches the flows into and out of each state; discrete only (fm).", NULL,
     NULL},
    .abbreviation = "fm",
    .needs_parents = true,
    .evaluate = flow_matching,
};
