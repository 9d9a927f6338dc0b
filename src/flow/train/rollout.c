/* A batch's trajectories advance in step, so that the network sees their new states together. */
#include "flow/train/batch.h"

#include <string.h>

typedef struct rollout {
    pa_batch *batch;
    size_t first, count; /* among the batch's trajectories */
    bool backward;
    pa_exploration exploration;
} rollout;

static double *state_of(const rollout *r, size_t i) {
    return r->batch->states + i * r->batch->rows.width;
}

static pullarm_status begin(rollout *r, pa_rng stream, uint64_t first) {
    pa_batch *batch = r->batch;
    const size_t width = batch->rows.width;
    r->first = batch->count;
    batch->count += r->count;
    PA_TRY(PA_RESERVE(batch->trajectories, batch->trajectory_capacity, batch->count));
    PA_TRY(PA_RESERVE(batch->objects, batch->object_capacity, batch->count * width));
    PA_TRY(PA_RESERVE(batch->states, batch->state_capacity, r->count * width));
    PA_TRY(PA_RESERVE(batch->places, batch->place_capacity, r->count));
    for (size_t i = 0; i < r->count; i++)
        batch->trajectories[r->first + i] =
            (pa_trajectory){.rng = pa_rng_at(stream, first + i), .last = PA_NO_ROW};
    return PULLARM_OK;
}

/* Records the move, short of the row at its far end, and makes it. */
static pullarm_status take(const rollout *r, size_t i, size_t row, pa_site site,
                           const pullarm_flow_move *move) {
    pa_batch *batch = r->batch;
    const pullarm_flow_shape *shape = &site.leaf->shape;
    PA_TRY(PA_RESERVE(batch->transitions, batch->transition_capacity, batch->transition_count + 1));
    batch->trajectories[r->first + i].last = batch->transition_count;
    batch->transitions[batch->transition_count++] = (pa_transition){
        .trajectory = r->first + i,
        .from = r->backward ? PA_NO_ROW : row,
        .to = r->backward ? row : PA_NO_ROW,
        .leaf = site.leaf,
        .index = move->index,
        .numbers = batch->number_count,
    };
    if (shape->continuous) {
        const size_t at = batch->number_count;
        batch->number_count += shape->action_dim + 2 * shape->policy_output_dim;
        PA_TRY(PA_RESERVE(batch->numbers, batch->number_capacity, batch->number_count));
        memcpy(batch->numbers + at, move->action, shape->action_dim * sizeof *move->action);
    }
    return pa_flow_advance(batch->env, site, state_of(r, i), move);
}

static pullarm_status choose(const rollout *r, const pa_view *view, const double *state,
                             pa_rng *rng, pullarm_flow_move *move) {
    pullarm_flow_env *env = r->batch->env;
    const pa_stage *leaf = view->site.leaf;
    const pa_exploration *e = &r->exploration;
    const bool random = e->random_action_prob > 0 && pa_rng_uniform(rng) < e->random_action_prob;
    if (!random && e->temperature == 1 && !leaf->shape.continuous) {
        move->index = pa_flow_pick(view->probabilities, leaf->shape.action_count, rng);
        move->action = pa_stage_action(leaf, move->index);
        return PULLARM_OK;
    }
    for (size_t o = 0; o < leaf->shape.policy_output_dim; o++)
        env->outputs[o] = view->outputs[o] / e->temperature;
    return pa_flow_draw(env, leaf, random ? NULL : env->outputs, state, rng, env->action, move);
}

static pullarm_status step(const rollout *r, size_t i, size_t steps) {
    pa_batch *batch = r->batch;
    pa_trajectory *trajectory = &batch->trajectories[r->first + i];
    const size_t row = batch->places[i];
    const double *before = pa_set_at(&batch->rows, row);
    pa_view view;
    PA_TRY(pa_batch_view(batch, row, r->backward, &view));
    pullarm_flow_move move = {.backward = r->backward, .mask = view.mask};
    pullarm_status status = pa_flow_check_length(batch->env, steps);
    if (status == PULLARM_OK)
        status = choose(r, &view, before, &trajectory->rng, &move);
    if (status == PULLARM_OK)
        status = take(r, i, row, view.site, &move);
    trajectory->ended = state_of(r, i)[0] != 0;
    return pa_flow_blame(batch->env, before, status);
}

/* Gives a trajectory's present state a row, which completes its latest transition. */
static pullarm_status arrive(const rollout *r, size_t i) {
    pa_batch *batch = r->batch;
    pa_trajectory *trajectory = &batch->trajectories[r->first + i];
    PA_TRY(pa_batch_row(batch, state_of(r, i), &batch->places[i]));
    if (trajectory->last != PA_NO_ROW) {
        pa_transition *latest = &batch->transitions[trajectory->last];
        *(r->backward ? &latest->from : &latest->to) = batch->places[i];
    }
    trajectory->ended = r->backward && pa_stage_at_source(&batch->env->root, state_of(r, i));
    return PULLARM_OK;
}

static pullarm_status run(const rollout *r) {
    const pa_trajectory *trajectories = r->batch->trajectories + r->first;
    for (size_t steps = 1 + r->backward, moved = 1; moved > 0; steps++) {
        for (size_t i = 0; i < r->count; i++)
            if (!trajectories[i].ended)
                PA_TRY(arrive(r, i));
        pa_batch_forward(r->batch);
        moved = 0;
        for (size_t i = 0; i < r->count; i++)
            if (!trajectories[i].ended) {
                PA_TRY(step(r, i, steps));
                moved++;
            }
    }
    return PULLARM_OK;
}

pullarm_status pa_batch_roll(pa_batch *batch, size_t count, pa_rng stream, uint64_t first,
                             pa_exploration exploration) {
    const size_t bytes = batch->rows.width * sizeof(double);
    rollout r = {.batch = batch, .count = count, .exploration = exploration};
    PA_TRY(begin(&r, stream, first));
    for (size_t i = 0; i < count; i++)
        memcpy(state_of(&r, i), batch->env->shape.source, bytes);
    PA_TRY(run(&r));
    memcpy(batch->objects + r.first * batch->rows.width, batch->states, count * bytes);
    return PULLARM_OK;
}

pullarm_status pa_batch_retrace(pa_batch *batch, size_t count, const double *objects, pa_rng stream,
                                uint64_t first) {
    const size_t bytes = batch->rows.width * sizeof(double);
    rollout r = {.batch = batch, .count = count, .backward = true, .exploration = PA_ON_POLICY};
    PA_TRY(begin(&r, stream, first));
    memcpy(batch->objects + r.first * batch->rows.width, objects, count * bytes);
    memcpy(batch->states, objects, count * bytes);
    for (size_t i = 0; i < count; i++) {
        const pa_site site = pa_flow_locate(batch->env, state_of(&r, i), true);
        const size_t eos = site.leaf->shape.eos;
        PA_TRY(take(&r, i, PA_NO_ROW, site,
                    &(pullarm_flow_move){true, eos, pa_stage_action(site.leaf, eos), NULL}));
    }
    return run(&r);
}
