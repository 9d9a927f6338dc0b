/* A batch's trajectories advance in step, so that the network sees their new states together.
 * Each goes back to its start, and then on to its object. */
#include "flow/train/batch.h"

#include <string.h>

typedef struct rollout {
    pa_batch *batch;
    pa_exploration exploration;
} rollout;

/* Going forward ends at the object, so that is where the state is kept. */
static double *state_of(const rollout *r, size_t i) {
    const pa_batch *batch = r->batch;
    return (batch->trajectories[i].going_back ? batch->states : batch->objects) +
           i * batch->rows.width;
}

pullarm_status pa_batch_add(pa_batch *batch, const double *through, pa_rng rng) {
    const size_t width = batch->rows.width;
    const size_t i = batch->count;
    PA_TRY(PA_RESERVE(batch->trajectories, batch->trajectory_capacity, i + 1));
    PA_TRY(PA_RESERVE(batch->objects, batch->object_capacity, (i + 1) * width));
    PA_TRY(PA_RESERVE(batch->states, batch->state_capacity, (i + 1) * width));
    batch->trajectories[i] = (pa_trajectory){.rng = rng, .going_back = true};
    memcpy(batch->objects + i * width, through, width * sizeof *through);
    memcpy(batch->states + i * width, through, width * sizeof *through);
    batch->count++;
    return PULLARM_OK;
}

static void attach(pa_batch *batch, pa_trajectory *trajectory, bool backward, size_t added) {
    if (trajectory->length++ == 0) {
        trajectory->first = trajectory->last = added;
    } else if (backward) {
        batch->transitions[added].next = trajectory->first;
        trajectory->first = added;
    } else {
        trajectory->last = batch->transitions[trajectory->last].next = added;
    }
}

/* Records the move, short of the row at its far end, and makes it. */
static pullarm_status take(const rollout *r, size_t i, size_t row, pa_site site,
                           const pullarm_flow_move *move) {
    pa_batch *batch = r->batch;
    const pullarm_flow_shape *shape = &site.leaf->shape;
    PA_TRY(PA_RESERVE(batch->transitions, batch->transition_capacity, batch->transition_count + 1));
    batch->transitions[batch->transition_count] = (pa_transition){
        .next = PA_NO_ROW,
        .from = move->backward ? PA_NO_ROW : row,
        .to = move->backward ? row : PA_NO_ROW,
        .leaf = site.leaf,
        .index = move->index,
        .numbers = batch->number_count,
    };
    attach(batch, &batch->trajectories[i], move->backward, batch->transition_count++);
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
    const pa_exploration *e = move->backward ? &PA_ON_POLICY : &r->exploration;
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

static pullarm_status choose_at(const rollout *r, size_t row, pa_rng *rng,
                                pullarm_flow_move *move) {
    pa_batch *batch = r->batch;
    const struct pa_view_head *head = &batch->notes[row].heads[move->backward];
    if (head->only == PA_NO_ROW) {
        pa_view view;
        PA_TRY(pa_batch_view(batch, row, move->backward, &view));
        move->mask = view.mask;
        const double *state = pa_set_at(&batch->rows, row);
        return pa_flow_blame(batch->env, state, choose(r, &view, state, rng, move));
    }
    pa_rng_bits(rng); /* every discrete step takes a draw */
    move->index = head->only;
    move->action = pa_stage_action(head->site.leaf, head->only);
    return PULLARM_OK;
}

static pullarm_status step(const rollout *r, size_t i) {
    pa_batch *batch = r->batch;
    pa_trajectory *trajectory = &batch->trajectories[i];
    const size_t row = trajectory->row;
    pullarm_flow_move move = {.backward = trajectory->going_back};
    const struct pa_view_head *head = &batch->notes[row].heads[move.backward];
    PA_TRY(choose_at(r, row, &trajectory->rng, &move));
    const size_t ways =
        pa_flow_draw_way(batch->env, head->site, state_of(r, i), move.index, &trajectory->rng);
    pullarm_status status = pa_flow_check_length(batch->env, trajectory->length + 1);
    if (status == PULLARM_OK)
        status = take(r, i, row, head->site, &move);
    trajectory->ended = state_of(r, i)[0] != 0;
    trajectory->branches |= move.backward && (head->only == PA_NO_ROW || ways > 1);
    return status ? pa_flow_blame(batch->env, pa_set_at(&batch->rows, row), status) : PULLARM_OK;
}

/* Gives a trajectory's present state a row, which completes the transition that led there. */
static pullarm_status arrive(const rollout *r, size_t i) {
    pa_batch *batch = r->batch;
    pa_trajectory *trajectory = &batch->trajectories[i];
    PA_TRY(pa_batch_row(batch, state_of(r, i), &trajectory->row));
    if (trajectory->length && trajectory->going_back)
        batch->transitions[trajectory->first].from = trajectory->row;
    else if (trajectory->length)
        batch->transitions[trajectory->last].to = trajectory->row;
    if (!trajectory->going_back || !pa_flow_at_start(batch->env, batch->given, state_of(r, i)))
        return pa_batch_prepare(batch, trajectory->row, trajectory->going_back);
    trajectory->going_back = false;
    trajectory->ended = state_of(r, i)[0] != 0;
    return trajectory->ended ? PULLARM_OK : arrive(r, i);
}

/* The last EOS is the only way back from an object. */
static pullarm_status undo_eos(const rollout *r, size_t i) {
    const pa_site site = pa_flow_locate(r->batch->env, state_of(r, i), true);
    const size_t eos = site.leaf->shape.eos;
    return take(r, i, PA_NO_ROW, site,
                &(pullarm_flow_move){true, eos, pa_stage_action(site.leaf, eos), NULL});
}

pullarm_status pa_batch_draw(pa_batch *batch, pa_exploration exploration) {
    const rollout r = {batch, exploration};
    for (size_t i = 0; i < batch->count; i++)
        if (state_of(&r, i)[0] != 0)
            PA_TRY(undo_eos(&r, i));
    for (bool moved = true; moved;) {
        for (size_t i = 0; i < batch->count; i++)
            if (!batch->trajectories[i].ended)
                PA_TRY(arrive(&r, i));
        PA_TRY(pa_batch_forward(batch));
        moved = false;
        for (size_t i = 0; i < batch->count; i++)
            if (!batch->trajectories[i].ended) {
                PA_TRY(step(&r, i));
                moved = true;
            }
    }
    return PULLARM_OK;
}
