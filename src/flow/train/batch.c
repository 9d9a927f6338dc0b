/* A batch's rows and their views, and the scores of its transitions. Rollouts are in rollout.c. */
#include "flow/train/batch.h"

#include <math.h>
#include <string.h>

void pa_batch_init(pa_batch *batch, pa_flow_model *model) {
    pullarm_flow_env *env = model->env;
    *batch = (pa_batch){.model = model, .env = env, .rows.width = env->shape.state_dim};
    for (size_t l = 0; l < env->actor_count; l++) {
        const pullarm_flow_shape *shape = &env->leaves[l]->shape;
        batch->mask_width = PA_MAX(batch->mask_width, shape->mask_dim);
        batch->output_width = PA_MAX(batch->output_width, shape->policy_output_dim);
    }
    pa_tape_init(&batch->tape, &model->network);
    pa_batch_clear(batch, 0, 1);
}

void pa_batch_free(pa_batch *batch) {
    pa_tape_free(&batch->tape);
    pa_set_free(&batch->rows);
    PA_FREE_ALL(batch->trajectories, batch->objects, batch->transitions, batch->notes, batch->masks,
                batch->outputs, batch->numbers, batch->states, batch->leaves);
}

void pa_batch_clear(pa_batch *batch, size_t given, double temperature) {
    batch->given = given;
    batch->temperature = temperature;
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
    return pa_memory_check(3 * (double)batch->rows.count * (double)bytes,
                           "the batch (lower batch_size or hidden)");
}

static pullarm_status put_on_tape(pa_batch *batch, size_t row) {
    if (batch->notes[row].on_tape != PA_NO_ROW)
        return PULLARM_OK;
    const double *state = pa_set_at(&batch->rows, row);
    const size_t at = batch->notes[row].on_tape = batch->tape.rows;
    PA_TRY(PA_RESERVE(batch->leaves, batch->leaf_capacity, at + 1));
    batch->leaves[at] = (uint32_t)pa_flow_locate(batch->env, state, false).leaf->first_leaf;
    return pa_flow_blame(batch->env, state,
                         pa_flow_model_encode(batch->model, state, &batch->tape));
}

pullarm_status pa_batch_row(pa_batch *batch, const double *state, size_t *row) {
    const size_t count = batch->rows.count;
    PA_TRY(pa_set_add(&batch->rows, state, row));
    if (*row < count)
        return PULLARM_OK;
    if (count == batch->note_capacity)
        PA_TRY(check_room(batch));
    const size_t views = 2 * batch->rows.count;
    PA_TRY(PA_RESERVE(batch->notes, batch->note_capacity, batch->rows.count));
    PA_TRY(PA_RESERVE(batch->masks, batch->mask_capacity, views * batch->mask_width));
    PA_TRY(PA_RESERVE(batch->outputs, batch->output_capacity, views * 2 * batch->output_width));
    batch->notes[*row] = (struct pa_batch_row){.on_tape = PA_NO_ROW};
    return batch->model->reads_every_state ? put_on_tape(batch, *row) : PULLARM_OK;
}

static bool *mask_at(const pa_batch *batch, size_t row, bool backward) {
    return batch->masks + (2 * row + backward) * batch->mask_width;
}

static pullarm_status prepare(pa_batch *batch, size_t row, struct pa_view_head *head) {
    const pa_flow_model *model = batch->model;
    const pa_stage *leaf = head->site.leaf;
    const bool backward = head->site.backward;
    bool *mask = mask_at(batch, row, backward);
    PA_TRY(pa_flow_lean_mask(batch->env, head->site, pa_set_at(&batch->rows, row), mask));
    const size_t open = pa_flow_open_actions(leaf, mask, backward, batch->env->indices);
    if (open == 0)
        return PA_INVALID("%s: every %s action is masked; `flow check` finds such dead ends",
                          leaf->name, backward ? "backward" : "forward");
    head->only = open == 1 && !leaf->shape.continuous ? batch->env->indices[0] : PA_NO_ROW;
    if ((head->only != PA_NO_ROW && !model->reads_every_state) || (backward && !model->backward_at))
        head->column = PA_NO_ROW;
    else if (backward)
        head->column = model->backward_at + leaf->output_at;
    else
        head->column = model->forward_at[leaf->first_leaf];
    return PULLARM_OK;
}

pullarm_status pa_batch_prepare(pa_batch *batch, size_t row, bool backward) {
    struct pa_view_head *head = &batch->notes[row].heads[backward];
    if (head->site.leaf)
        return PULLARM_OK;
    const double *state = pa_set_at(&batch->rows, row);
    head->site = pa_flow_locate(batch->env, state, backward);
    PA_TRY(pa_flow_blame(batch->env, state, prepare(batch, row, head)));
    return head->column == PA_NO_ROW ? PULLARM_OK : put_on_tape(batch, row);
}

pullarm_status pa_batch_forward(pa_batch *batch) {
    return pa_flow_model_forward(batch->model, &batch->tape, batch->leaves);
}

static pa_view view_at(const pa_batch *batch, size_t row, bool backward) {
    const struct pa_batch_row *note = &batch->notes[row];
    const struct pa_view_head *head = &note->heads[backward];
    double *outputs = batch->outputs + (2 * row + backward) * 2 * batch->output_width;
    float *errors = head->column == PA_NO_ROW
                        ? NULL
                        : pa_tape_errors(&batch->tape, note->on_tape) + head->column;
    return (pa_view){head->site,      mask_at(batch, row, backward),
                     outputs,         outputs + batch->output_width,
                     head->log_total, errors};
}

pullarm_status pa_batch_view(pa_batch *batch, size_t row, bool backward, pa_view *view) {
    struct pa_batch_row *note = &batch->notes[row];
    struct pa_view_head *head = &note->heads[backward];
    *view = view_at(batch, row, backward);
    if (head->viewed)
        return PULLARM_OK;
    const pullarm_flow_shape *shape = &head->site.leaf->shape;
    const float *learned =
        view->errors ? pa_tape_outputs(&batch->tape, note->on_tape) + head->column : NULL;
    const double sharpness = backward || shape->continuous ? 1 : 1 / batch->temperature;
    double sum = 0;
    for (size_t i = 0; i < shape->policy_output_dim; i++) {
        view->outputs[i] = learned ? sharpness * learned[i] : shape->broad_policy_output[i];
        sum += learned ? learned[i] : 0;
    }
    if (!isfinite(sum))
        return pa_flow_blame(batch->env, pa_set_at(&batch->rows, row),
                             PA_FAIL(PULLARM_FAILED, "the network's outputs are not finite; check "
                                                     "the policy inputs, or lower learning_rate"));
    if (!shape->continuous)
        head->log_total = view->log_total =
            pa_softmax(view->outputs, view->mask, shape->policy_output_dim, view->probabilities);
    head->viewed = true;
    return PULLARM_OK;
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
    const struct pa_view_head *head = &batch->notes[row].heads[backward];
    *result = 0;
    if (head->site.leaf == leaf && head->only == t->index)
        return PULLARM_OK;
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

static pullarm_status score(pa_batch *batch, pa_trajectory *trajectory) {
    trajectory->delta = 0;
    for (pa_transition *t = pa_batch_first(batch, trajectory); t; t = pa_batch_next(batch, t)) {
        t->log_backward = 0;
        PA_TRY(log_probability(batch, t, false, &t->delta));
        if (t->to != PA_NO_ROW)
            PA_TRY(log_probability(batch, t, true, &t->log_backward));
        if (t->to != PA_NO_ROW && batch->env->permutes)
            t->log_backward -= log((double)pa_flow_count_ways(
                batch->notes[t->to].heads[1].site, pa_set_at(&batch->rows, t->to), t->index));
        t->delta -= t->log_backward;
        trajectory->delta += t->delta;
    }
    return PULLARM_OK;
}

pullarm_status pa_batch_score(pa_batch *batch) {
    for (size_t i = 0; i < batch->transition_count; i++) {
        const pa_transition *t = &batch->transitions[i];
        PA_TRY(pa_batch_prepare(batch, t->from, false));
        if (t->to != PA_NO_ROW)
            PA_TRY(pa_batch_prepare(batch, t->to, true));
    }
    PA_TRY(pa_batch_forward(batch));
    for (size_t i = 0; i < batch->count; i++)
        PA_TRY(score(batch, &batch->trajectories[i]));
    return PULLARM_OK;
}

static void push_direction(pa_batch *batch, const pa_transition *t, bool backward, double weight) {
    const size_t row = backward ? t->to : t->from;
    const struct pa_view_head *head = &batch->notes[row].heads[backward];
    if (head->only != PA_NO_ROW || head->column == PA_NO_ROW)
        return;
    const pa_view view = view_at(batch, row, backward);
    const bool continuous = t->leaf->shape.continuous;
    const double *slopes = continuous ? gradient_of(batch, t, backward) : view.probabilities;
    for (size_t i = 0; i < t->leaf->shape.policy_output_dim; i++)
        view.errors[i] += (float)(weight * (continuous ? slopes[i] : (i == t->index) - slopes[i]));
}

void pa_batch_push_apart(pa_batch *batch, const pa_transition *transition, double forward,
                         double backward) {
    push_direction(batch, transition, false, forward);
    if (transition->to != PA_NO_ROW)
        push_direction(batch, transition, true, backward);
}
