/* A batch's rows and their views, and the scores of its transitions. Rollouts are in rollout.c. */
#include "flow/train/batch.h"

#include <math.h>
#include <string.h>

void pa_batch_init(pa_batch *batch, pa_flow_model *model) {
    pullarm_flow_env *env = model->env;
    *batch = (pa_batch){.model = model, .env = env, .rows.width = env->shape.state_dim};
    for (size_t l = 0; l < env->root.leaf_count; l++) {
        const pullarm_flow_shape *shape = &env->leaves[l]->shape;
        batch->mask_width = PA_MAX(batch->mask_width, shape->mask_dim);
        batch->output_width = PA_MAX(batch->output_width, shape->policy_output_dim);
    }
    pa_tape_init(&batch->tape, &model->network);
    pa_batch_clear(batch);
}

void pa_batch_free(pa_batch *batch) {
    pa_tape_free(&batch->tape);
    pa_set_free(&batch->rows);
    PA_FREE_ALL(batch->trajectories, batch->objects, batch->transitions, batch->heads, batch->masks,
                batch->outputs, batch->numbers, batch->states, batch->places);
}

void pa_batch_clear(pa_batch *batch) {
    pa_tape_clear(&batch->tape, batch->model->sparse);
    pa_set_clear(&batch->rows);
    batch->count = batch->transition_count = batch->number_count = 0;
}

/* How many states a batch meets is known only as it grows. Its arrays then double. */
static pullarm_status check_room(const pa_batch *batch) {
    const pa_network *network = &batch->model->network;
    size_t bytes = (batch->rows.width + 4 * batch->output_width) * sizeof(double);
    for (size_t l = 0; l < network->depth; l++)
        bytes += 2 * network->layers[l].stride * sizeof(float);
    return pa_memory_check(3 * (double)batch->tape.rows * (double)bytes,
                           "the batch (lower batch_size or hidden)");
}

pullarm_status pa_batch_row(pa_batch *batch, const double *state, size_t *row) {
    PA_TRY(pa_set_add(&batch->rows, state, row));
    if (*row < batch->tape.rows)
        return PULLARM_OK;
    if (batch->tape.rows == batch->tape.capacity)
        PA_TRY(check_room(batch));
    const size_t views = 2 * batch->rows.count;
    PA_TRY(PA_RESERVE(batch->heads, batch->head_capacity, views));
    PA_TRY(PA_RESERVE(batch->masks, batch->mask_capacity, views * batch->mask_width));
    PA_TRY(PA_RESERVE(batch->outputs, batch->output_capacity, views * 2 * batch->output_width));
    batch->heads[views - 2].site.leaf = batch->heads[views - 1].site.leaf = NULL;
    return pa_flow_blame(batch->env, state,
                         pa_flow_model_encode(batch->model, state, &batch->tape));
}

void pa_batch_forward(pa_batch *batch) { pa_network_forward(&batch->model->network, &batch->tape); }

/* Where a direction's outputs for a leaf are on the tape, or SIZE_MAX if it is not learned. */
static size_t column_of(const pa_batch *batch, pa_site site) {
    if (site.backward && !batch->model->backward_at)
        return SIZE_MAX;
    return (site.backward ? batch->model->backward_at : 0) + site.leaf->output_at;
}

static pa_view view_at(const pa_batch *batch, size_t row, bool backward) {
    const size_t slot = 2 * row + backward;
    const struct pa_view_head *head = &batch->heads[slot];
    double *outputs = batch->outputs + slot * 2 * batch->output_width;
    const size_t column = column_of(batch, head->site);
    return (pa_view){
        head->site,      batch->masks + slot * batch->mask_width,
        outputs,         outputs + batch->output_width,
        head->log_total, column == SIZE_MAX ? NULL : pa_tape_errors(&batch->tape, row) + column};
}

static pullarm_status fill_view(pa_batch *batch, size_t row, pa_view *view) {
    const pa_stage *leaf = view->site.leaf;
    const size_t count = leaf->shape.policy_output_dim;
    PA_TRY(pa_flow_lean_mask(batch->env, view->site, pa_set_at(&batch->rows, row), view->mask));
    const size_t column = column_of(batch, view->site);
    const float *learned = view->errors ? pa_tape_outputs(&batch->tape, row) + column : NULL;
    double sum = 0;
    for (size_t i = 0; i < count; i++) {
        view->outputs[i] = learned ? learned[i] : leaf->shape.broad_policy_output[i];
        sum += learned ? learned[i] : 0;
    }
    if (!isfinite(sum))
        return PA_FAIL(PULLARM_FAILED, "the network's outputs are not finite; check the policy "
                                       "inputs, or lower learning_rate");
    if (pa_flow_open_actions(leaf, view->mask, view->site.backward, batch->env->indices) == 0)
        return PA_INVALID("%s: every %s action is masked; `flow check` finds such dead ends",
                          leaf->name, view->site.backward ? "backward" : "forward");
    if (!leaf->shape.continuous)
        view->log_total = pa_softmax(view->outputs, view->mask, count, view->probabilities);
    return PULLARM_OK;
}

pullarm_status pa_batch_view(pa_batch *batch, size_t row, bool backward, pa_view *view) {
    struct pa_view_head *head = &batch->heads[2 * row + backward];
    const double *state = pa_set_at(&batch->rows, row);
    const bool seen = head->site.leaf != NULL;
    if (!seen)
        head->site = pa_flow_locate(batch->env, state, backward);
    *view = view_at(batch, row, backward);
    if (seen)
        return PULLARM_OK;
    const pullarm_status status = fill_view(batch, row, view);
    head->log_total = view->log_total;
    return pa_flow_blame(batch->env, state, status);
}

static double *gradient_of(const pa_batch *batch, const pa_transition *t, bool backward) {
    const pullarm_flow_shape *shape = &t->leaf->shape;
    return batch->numbers + t->numbers + shape->action_dim + backward * shape->policy_output_dim;
}

static pullarm_status log_probability(pa_batch *batch, const pa_transition *t, bool backward,
                                      double *result) {
    const size_t row = backward ? t->to : t->from;
    const double *state = pa_set_at(&batch->rows, row);
    const pa_stage *leaf = t->leaf;
    const bool continuous = leaf->shape.continuous;
    pa_view view;
    PA_TRY(pa_batch_view(batch, row, backward, &view));
    const pullarm_flow_move move = {
        backward, t->index,
        continuous ? batch->numbers + t->numbers : pa_stage_action(leaf, t->index), view.mask};
    if (view.site.leaf != leaf || !pa_flow_allows(batch->env, leaf, &move))
        *result = -INFINITY;
    else if (continuous)
        *result = pa_flow_log_prob(batch->env, leaf, view.outputs, state, &move,
                                   gradient_of(batch, t, backward));
    else
        *result = view.outputs[t->index] - view.log_total;
    if (isfinite(*result))
        return PULLARM_OK;
    char text[PA_ACTION_TEXT_SIZE];
    return pa_flow_blame(
        batch->env, state,
        PA_INVALID("%s: %s cannot be %s here, though the opposite step was allowed; `flow check` "
                   "finds such faults",
                   leaf->name, pa_action_text(text, move.action, leaf->shape.action_dim),
                   backward ? "undone" : "taken"));
}

pullarm_status pa_batch_score(pa_batch *batch) {
    for (size_t i = 0; i < batch->count; i++)
        batch->trajectories[i].delta = 0;
    for (size_t i = 0; i < batch->transition_count; i++) {
        pa_transition *t = &batch->transitions[i];
        double backward = 0;
        PA_TRY(log_probability(batch, t, false, &t->delta));
        if (t->to != PA_NO_ROW)
            PA_TRY(log_probability(batch, t, true, &backward));
        t->delta -= backward;
        batch->trajectories[t->trajectory].delta += t->delta;
    }
    return PULLARM_OK;
}

static void push_direction(pa_batch *batch, const pa_transition *t, bool backward, double weight) {
    const pa_view view = view_at(batch, backward ? t->to : t->from, backward);
    const bool continuous = t->leaf->shape.continuous;
    const double *slopes = continuous ? gradient_of(batch, t, backward) : view.probabilities;
    for (size_t i = 0; view.errors && i < t->leaf->shape.policy_output_dim; i++)
        view.errors[i] += (float)(weight * (continuous ? slopes[i] : (i == t->index) - slopes[i]));
}

void pa_batch_push(pa_batch *batch, const pa_transition *transition, double weight) {
    push_direction(batch, transition, false, weight);
    if (transition->to != PA_NO_ROW)
        push_direction(batch, transition, true, -weight);
}

double pa_batch_log_mean_weight(const pa_batch *batch, size_t first, size_t count) {
    const pa_trajectory *t = batch->trajectories + first;
    double largest = -INFINITY;
    for (size_t i = 0; i < count; i++)
        largest = fmax(largest, t[i].log_reward - t[i].delta);
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += exp(t[i].log_reward - t[i].delta - largest);
    return largest + log(total / (double)count);
}
