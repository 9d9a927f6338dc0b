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
        PA_TRY(pa_batch_prepare(batch, t->to, false));
    }
    const size_t count = last ? 1 : parents->count;
    PA_TRY(PA_RESERVE(lesson->indices, lesson->index_capacity, *used + 1 + 2 * count));
    PA_TRY(PA_RESERVE(lesson->numbers, lesson->number_capacity, count));
    size_t *edge = lesson->indices + *used;
    *used += 1 + 2 * count;
    *edge++ = count;
    for (size_t p = 0; p < count; p++, edge += 2) {
        edge[0] = t->from;
        edge[1] = batch->model->forward_at[(last ? t->leaf : parents->leaf)->first_leaf] +
                  (last ? t->index : parents->indices[p]);
        if (!last)
            PA_TRY(pa_batch_row(batch, parents->states + p * batch->rows.width, &edge[0]));
    }
    return PULLARM_OK;
}

static pullarm_status match(pa_lesson *lesson, pa_trajectory *trajectory, const pa_transition *t,
                            const size_t *edges, size_t count, double share) {
    pa_batch *batch = lesson->batch;
    pa_flow_target *target = &lesson->targets[trajectory->condition];
    double *shares = lesson->numbers;
    for (size_t p = 0; p < count; p++)
        shares[p] = pa_tape_outputs(&batch->tape, edges[2 * p])[edges[2 * p + 1]];
    const double inflow = pa_softmax(shares, NULL, count, shares);
    pa_view out = {.log_total = trajectory->aim - target->log_scale};
    if (t->to != PA_NO_ROW)
        PA_TRY(pa_batch_view(batch, t->to, false, &out));

    trajectory->error += inflow - out.log_total;
    const double weight = pa_lesson_charge(lesson, inflow - out.log_total, share);
    for (size_t p = 0; p < count; p++)
        pa_tape_errors(&batch->tape, edges[2 * p])[edges[2 * p + 1]] += (float)(weight * shares[p]);
    if (!out.errors)
        target->gradient += weight;
    for (size_t a = 0; out.errors && a < out.site.leaf->shape.action_count; a++)
        out.errors[a] -= (float)(weight * out.probabilities[a]);
    return PULLARM_OK;
}

static pullarm_status flow_matching(pa_lesson *lesson) {
    pa_batch *batch = lesson->batch;
    pa_trajectory *end = batch->trajectories + batch->count;
    pa_lesson_guess_scales(lesson); /* never scored, so from the mean reward */
    size_t used = 0;
    for (pa_trajectory *each = batch->trajectories; each < end; each++) {
        PA_TRY(pa_batch_prepare(batch, pa_batch_first(batch, each)->from, false));
        for (pa_transition *t = pa_batch_first(batch, each); t; t = pa_batch_next(batch, t))
            PA_TRY(list_edges(lesson, t, &used));
    }
    PA_TRY(pa_batch_forward(batch));
    const size_t *edges = lesson->indices;
    const double share = pa_lesson_transition_share(lesson);
    for (pa_trajectory *each = batch->trajectories; each < end; each++) {
        pa_view start;
        PA_TRY(pa_batch_view(batch, pa_batch_first(batch, each)->from, false, &start));
        pa_flow_target *target = &lesson->targets[each->condition];
        target->log_z = target->log_scale + start.log_total;
        each->error = 0;
        for (pa_transition *t = pa_batch_first(batch, each); t; t = pa_batch_next(batch, t)) {
            PA_TRY(match(lesson, each, t, edges + 1, edges[0], share));
            edges += 1 + 2 * edges[0];
        }
    }
    return PULLARM_OK;
}

const pa_loss_type pa_flow_matching_loss = {
    {"flow_matching", "Matches the flows into and out of each state; discrete only (fm).", NULL,
     NULL},
    .abbreviation = "fm",
    .needs_parents = true,
    .evaluate = flow_matching,
};
