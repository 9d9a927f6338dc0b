/* Masks, steps and parents. */
#include "flow/env.h"

#include <string.h>

/* Backward, a state that the exclusions make unreachable keeps its way back. */
static void apply_exclusions(const bool *excluded, size_t count, bool backward, bool *mask) {
    bool leaves_a_way = !backward;
    for (size_t a = 0; !leaves_a_way && a < count; a++)
        leaves_a_way = !mask[a] && !excluded[a];
    for (size_t a = 0; leaves_a_way && a < count; a++)
        mask[a] |= excluded[a];
}

pullarm_status pa_flow_mask(pullarm_flow_env *env, pa_site site, const double *state, bool *mask) {
    const pa_stage *leaf = site.leaf;
    const pullarm_flow_env_type *rules = &leaf->type->rules;
    const double *numbers = state + leaf->state_at;
    memset(mask, true, leaf->shape.mask_dim);
    if (site.done && !leaf->shape.continuous) {
        mask[leaf->shape.eos] = !site.backward;
        return PULLARM_OK;
    }
    if (leaf->constrained)
        PA_TRY(pa_flow_restrict(env, leaf, state));
    const bool *excluded = leaf->constrained ? env->excluded : leaf->shape.excluded;
    if (leaf->shape.continuous) {
        rules->continuous_mask(leaf->data, numbers, site.done, site.backward, excluded, mask);
        return PULLARM_OK;
    }
    PA_TRY(pa_stage_blame(leaf, rules->mask(leaf->data, numbers, site.backward, mask)));
    if (leaf->restricted)
        apply_exclusions(excluded, leaf->shape.mask_dim, site.backward, mask);
    return PULLARM_OK;
}

pullarm_status pa_flow_lean_mask(pullarm_flow_env *env, pa_site site, const double *state,
                                 bool *mask) {
    PA_TRY(pa_flow_mask(env, site, state, mask));
    if (site.leaf->has_redundant && !site.leaf->shape.continuous)
        apply_exclusions(site.leaf->shape.redundant, site.leaf->shape.mask_dim, false, mask);
    return PULLARM_OK;
}

size_t pa_flow_open_actions(const pa_stage *leaf, const bool *mask, bool backward,
                            size_t *indices) {
    if (leaf->shape.continuous)
        return leaf->type->rules.valid_actions(leaf->data, mask, backward, indices);
    size_t count = 0;
    for (size_t a = 0, actions = leaf->shape.action_count; a < actions; a++) {
        indices[count] = a;
        count += !mask[a];
    }
    return count;
}

bool pa_flow_allows(const pullarm_flow_env *env, const pa_stage *leaf,
                    const pullarm_flow_move *move) {
    if (!leaf->shape.continuous)
        return !move->mask[move->index];
    for (size_t i = pa_flow_open_actions(leaf, move->mask, move->backward, env->indices); i-- > 0;)
        if (env->indices[i] == move->index)
            return true;
    return false;
}

/* A user's leaf may read what a constraint has set elsewhere, so the constraint is asked first. */
static pullarm_status prepare(pullarm_flow_env *env, const pa_stage *leaf, const double *state) {
    const bool asks = leaf->type->registered && leaf->constrained;
    return asks ? pa_flow_restrict(env, leaf, state) : PULLARM_OK;
}

pullarm_status pa_flow_move(pullarm_flow_env *env, pa_site site, double *state,
                            const pullarm_flow_move *move, bool *valid) {
    const pa_stage *leaf = site.leaf;
    const bool eos = move->index == leaf->shape.eos;
    *valid = site.backward ? site.done == eos : !site.done;
    if (!*valid)
        return PULLARM_OK;
    if (!eos) {
        PA_TRY(prepare(env, leaf, state));
        PA_TRY(pa_stage_blame(
            leaf, leaf->type->rules.step(leaf->data, state + leaf->state_at, move, valid)));
    }
    /* A Stack takes note only of an EOS. */
    if (*valid && (eos || leaf->in_set))
        pa_stage_follow(leaf, state, site.backward, eos);
    return eos && env->settles ? pa_flow_settle(env, state) : PULLARM_OK;
}

size_t pa_flow_draw_way(const pullarm_flow_env *env, pa_site site, double *state, size_t index,
                        pa_rng *rng) {
    const size_t ways = env->permutes ? pa_flow_count_ways(site, state, index) : 1;
    if (ways > 1)
        pa_flow_choose_way(site, state, index, pa_rng_below(rng, ways));
    return ways;
}

pullarm_status pa_flow_advance(pullarm_flow_env *env, pa_site site, double *state,
                               const pullarm_flow_move *move) {
    bool valid;
    PA_TRY(pa_flow_move(env, site, state, move, &valid));
    if (valid && env->permutes && pa_stage_is_toggles(site.leaf))
        pa_stage_canonicalize(site.leaf->parent, state);
    if (valid)
        return PULLARM_OK;
    char text[PA_ACTION_TEXT_SIZE];
    const char *direction = site.backward ? "backward" : "forward";
    return PA_INVALID("%s: its %s mask allows %s, but its %s step refuses that", site.leaf->name,
                      direction, pa_action_text(text, move->action, site.leaf->shape.action_dim),
                      direction);
}

pullarm_status pa_flow_step(pullarm_flow_env *env, double *state, const double *action,
                            bool backward, bool skip_mask, bool *valid) {
    const pa_site site = pa_flow_locate(env, state, backward);
    pullarm_flow_move move = {backward, 0, action + site.leaf->depth, env->mask};
    *valid = false;
    if (!pa_flow_unwrap_action(env, site.leaf, action, &move.index))
        return PULLARM_OK;
    skip_mask &= !pa_stage_is_toggles(site.leaf); /* a Set cannot end before its elements */
    if (!skip_mask || site.leaf->shape.continuous)
        PA_TRY(pa_flow_mask(env, site, state, env->mask));
    if (!skip_mask && !pa_flow_allows(env, site.leaf, &move))
        return PULLARM_OK;
    return pa_flow_move(env, site, state, &move, valid);
}

static pullarm_status copy_for_each_parent(const pullarm_flow_env *env, const double *state,
                                           pa_parents *parents) {
    const size_t width = env->shape.state_dim;
    PA_TRY(PA_RESERVE(parents->states, parents->state_capacity, parents->count * width));
    for (size_t p = 0; p < parents->count; p++)
        memcpy(parents->states + p * width, state, width * sizeof *state);
    return PULLARM_OK;
}

static pullarm_status ask_for_parents(pullarm_flow_env *env, const double *state,
                                      pa_parents *parents) {
    const pa_stage *leaf = parents->leaf;
    const size_t width = leaf->shape.state_dim;
    PA_TRY(PA_RESERVE(parents->substates, parents->substate_capacity,
                      leaf->shape.action_count * width));
    if (leaf->restricted) /* for the exclusions, and on behalf of a user's leaf */
        PA_TRY(pa_flow_mask(env, (pa_site){leaf, false, true}, state, env->mask));
    const bool *excluded = leaf->constrained ? env->excluded : leaf->shape.excluded;
    size_t listed = 0;
    PA_TRY(pa_stage_blame(leaf, leaf->type->rules.parents(leaf->data, state + leaf->state_at,
                                                          parents->substates, parents->indices,
                                                          &listed)));
    parents->count = listed;
    PA_TRY(copy_for_each_parent(env, state, parents));
    parents->count = 0;
    for (size_t p = 0; p < listed; p++) {
        const size_t index = parents->indices[p];
        if (index >= leaf->shape.action_count)
            return PA_INVALID("%s: a parent's action is not in the action space", leaf->name);
        if (excluded[index] && env->mask[index])
            continue;
        double *parent = parents->states + parents->count * env->shape.state_dim;
        memcpy(parent + leaf->state_at, parents->substates + p * width, width * sizeof *state);
        pa_stage_follow(leaf, parent, true, false);
        parents->indices[parents->count++] = index;
    }
    return PULLARM_OK;
}

/* Adds the parents by one action. */
static pullarm_status undo(pullarm_flow_env *env, pa_site site, const double *state, size_t index,
                           pa_parents *parents) {
    const size_t width = env->shape.state_dim;
    const size_t ways = pa_flow_count_ways(site, state, index);
    PA_TRY(PA_RESERVE(parents->indices, parents->index_capacity, parents->count + ways));
    PA_TRY(PA_RESERVE(parents->states, parents->state_capacity, (parents->count + ways) * width));
    for (size_t way = 0; way < ways; way++) {
        double *parent =
            memcpy(parents->states + parents->count * width, state, width * sizeof *state);
        parents->indices[parents->count++] = index;
        pa_flow_choose_way(site, parent, index, way);
        const pullarm_flow_move move = {true, index, pa_stage_action(site.leaf, index), NULL};
        PA_TRY(pa_flow_advance(env, site, parent, &move));
    }
    return PULLARM_OK;
}

pullarm_status pa_flow_parents(pullarm_flow_env *env, const double *state, pa_parents *parents) {
    const pa_site site = pa_flow_locate(env, state, true);
    const pa_stage *leaf = parents->leaf = site.leaf;
    const size_t actions = leaf->shape.action_count;
    PA_TRY(PA_RESERVE(parents->indices, parents->index_capacity, actions));
    parents->count = 0;
    if (site.done)
        return undo(env, site, state, leaf->shape.eos, parents);
    if (leaf->shape.continuous)
        return PA_INVALID("%s: it is continuous, so its parents cannot be listed", leaf->name);
    if (leaf->type->rules.parents)
        return ask_for_parents(env, state, parents);
    PA_TRY(pa_flow_mask(env, site, state, env->mask));
    for (size_t a = 0; a < actions; a++) {
        const size_t index = pa_stage_is_toggles(leaf) ? actions - 1 - a : a; /* as Mila has them */
        if (!env->mask[index])
            PA_TRY(undo(env, site, state, index, parents));
    }
    return PULLARM_OK;
}

void pa_parents_free(pa_parents *parents) {
    PA_FREE_ALL(parents->states, parents->indices, parents->substates);
}

pullarm_status pullarm_flow_masks(pullarm_flow_env *env, size_t count, const double *states,
                                  bool backward, bool *masks) {
    PA_TRY(pullarm_flow_validate(env, count, states));
    PA_REQUIRE(masks || count == 0);
    for (size_t i = 0; i < count; i++) {
        const double *state = states + i * env->shape.state_dim;
        bool *mask = masks + i * env->shape.mask_dim;
        const pa_site site = pa_flow_locate(env, state, backward);
        PA_TRY(pa_flow_mask(env, site, state, mask + site.leaf->mask_at));
        pa_flow_wrap_mask(env, site.leaf, state, mask);
    }
    return PULLARM_OK;
}

pullarm_status pullarm_flow_valid_actions(pullarm_flow_env *env, const bool *mask, bool backward,
                                          size_t *indices, size_t *count) {
    return pullarm_flow_valid_actions_in(env, NULL, mask, backward, indices, count);
}

pullarm_status pullarm_flow_valid_actions_in(pullarm_flow_env *env, const double *state,
                                             const bool *mask, bool backward, size_t *indices,
                                             size_t *count) {
    PA_TRY(pullarm_flow_validate(env, state != NULL, state));
    PA_REQUIRE(mask && indices && count);
    const pa_stage *leaf;
    PA_TRY(pa_flow_unwrap_mask(env, mask, state, &leaf));
    *count = pa_flow_open_actions(leaf, mask + leaf->mask_at, backward, indices);
    for (size_t i = 0; i < *count; i++)
        indices[i] += leaf->space_at;
    return PULLARM_OK;
}

pullarm_status pullarm_flow_condition(pullarm_flow_env *env, bool *mask, pullarm_flow_env *other,
                                      const double *other_state, bool backward) {
    PA_REQUIRE(env && mask);
    PA_TRY(pullarm_flow_validate(other, 1, other_state));
    const pa_stage *leaf;
    PA_TRY(pa_flow_unwrap_mask(env, mask, NULL, &leaf));
    const pa_site site = pa_flow_locate(other, other_state, backward);
    const pullarm_flow_shape *ours = &leaf->shape;
    const pullarm_flow_shape *theirs = &site.leaf->shape;
    if (site.leaf->first_leaf != leaf->first_leaf)
        return PA_INVALID("the mask is about %s, but in this state and direction the turn is "
                          "that of %s",
                          leaf->name, site.leaf->name);
    if (ours->continuous != theirs->continuous || ours->action_dim != theirs->action_dim ||
        (ours->continuous && ours->mask_dim != theirs->mask_dim))
        return PA_INVALID("%s: the other environment's actions there are of another form",
                          leaf->name);
    PA_TRY(pa_flow_mask(other, site, other_state, other->mask));
    mask += leaf->mask_at;
    if (ours->continuous)
        memcpy(mask, other->mask, ours->mask_dim);
    for (size_t a = 0; !ours->continuous && a < ours->action_count; a++) {
        const size_t match = pa_set_find(&site.leaf->actions, pa_stage_action(leaf, a));
        mask[a] |= match == PA_NO_ROW || other->mask[match];
    }
    return PULLARM_OK;
}

pullarm_status pullarm_flow_parents(pullarm_flow_env *env, const double *state, double **parents,
                                    size_t **indices, size_t *count) {
    PA_TRY(pullarm_flow_validate(env, 1, state));
    PA_REQUIRE(parents && indices && count);
    pa_parents found = {0};
    const pullarm_status status = pa_flow_parents(env, state, &found);
    if (status) {
        pa_parents_free(&found);
        return status;
    }
    for (size_t p = 0; p < found.count; p++)
        found.indices[p] += found.leaf->space_at;
    free(found.substates);
    *parents = found.states;
    *indices = found.indices;
    *count = found.count;
    return PULLARM_OK;
}

pullarm_status pullarm_flow_step(pullarm_flow_env *env, size_t count, double *states,
                                 const double *actions, bool backward, bool skip_mask,
                                 bool *valid) {
    PA_TRY(pullarm_flow_validate(env, count, states));
    PA_REQUIRE((actions && valid) || count == 0);
    for (size_t i = 0; i < count; i++)
        PA_TRY(pa_flow_step(env, states + i * env->shape.state_dim,
                            actions + i * env->shape.action_dim, backward, skip_mask, &valid[i]));
    return PULLARM_OK;
}

pullarm_status pullarm_flow_shuffle(pullarm_flow_env *env, size_t count, double *states,
                                    const double *actions, uint64_t seed) {
    PA_TRY(pullarm_flow_validate(env, count, states));
    PA_REQUIRE(actions || count == 0);
    pa_rng rng = pa_rng_from(seed, "flow twins");
    for (size_t i = 0, index; i < count; i++) {
        double *state = states + i * env->shape.state_dim;
        const pa_site site = pa_flow_locate(env, state, true);
        if (pa_flow_unwrap_action(env, site.leaf, actions + i * env->shape.action_dim, &index))
            pa_flow_draw_way(env, site, state, index, &rng);
    }
    return PULLARM_OK;
}

pullarm_status pullarm_flow_action_index(pullarm_flow_env *env, const double *action,
                                         size_t *index) {
    PA_REQUIRE(env && action && index);
    for (size_t i = 0; i < env->actor_count; i++)
        if (pa_flow_unwrap_action(env, env->leaves[i], action, index)) {
            *index += env->leaves[i]->space_at;
            return PULLARM_OK;
        }
    char text[PA_ACTION_TEXT_SIZE];
    return PA_INVALID("%s: %s is not one of its actions", env->root.name,
                      pa_action_text(text, action, env->shape.action_dim));
}
