/* Finding the way through the tree of stages: to the leaf whose turn it is, and back up from it. */
#include "flow/composites/composite.h"

#include <string.h>

static void place_child(const pa_stage *stage, pa_stage *child) {
    child->state_at += stage->state_at;
    child->mask_at += stage->mask_at;
    child->input_at += stage->input_at;
    child->proxy_at += stage->proxy_at;
    child->output_at += stage->output_at;
    child->space_at += stage->space_at;
    child->in_set = stage->in_set || stage->toggles;
}

void pa_stage_place(pa_stage *stage, pullarm_flow_env *env) {
    if (!stage->stages)
        env->leaves[stage->first_leaf] = stage;
    stage->constrained |= stage->constrain != NULL;
    stage->restricted |= stage->constrained;
    if (stage->toggles) {
        place_child(stage, stage->toggles);
        stage->toggles->first_leaf = env->actor_count;
        env->leaves[env->actor_count++] = stage->toggles;
    }
    for (size_t i = 0; stage->stages && i < stage->stage_count; i++) {
        pa_stage *child = &stage->stages[i];
        place_child(stage, child);
        child->constrained |= stage->constrained;
        pa_stage_place(child, env);
    }
}

pullarm_status pa_stage_find(const pa_stage *composite, const pullarm_value *path,
                             const pa_stage **found) {
    const bool list = pullarm_value_type(path) == PULLARM_LIST;
    *found = composite;
    for (size_t i = 0; i < (list ? path->count : 1); i++) {
        const pullarm_value *index = list ? path->items[i] : path;
        const pa_stage *above = *found;
        if (pullarm_value_type(index) != PULLARM_INTEGER)
            return PA_INVALID("stage must be an index from 0, or a list of them for nested Stacks");
        if (!above->stages)
            return PA_INVALID("%s has no stages", above->name);
        if (above->type == &pa_set_flex_env)
            return PA_INVALID("the elements of %s vary, so none can be named", above->name);
        if (index->integer < 0 || (size_t)index->integer >= above->stage_count)
            return PA_INVALID("there is no stage %lld; %s has stages 0 to %zu",
                              (long long)index->integer, above->name, above->stage_count - 1);
        *found = &above->stages[index->integer];
    }
    return PULLARM_OK;
}

bool pa_stage_at_source(const pa_stage *stage, const double *state) {
    if (stage->stages)
        return stage->type->composite->at_source(stage, state);
    return pa_stage_is_constant(stage) ||
           pa_same_numbers(state + stage->state_at, stage->shape.source, stage->shape.state_dim);
}

pa_site pa_flow_locate(const pullarm_flow_env *env, const double *state, bool backward) {
    pa_site site = {&env->root, state[0] != 0, backward};
    while (site.leaf->stages)
        site.leaf->type->composite->descend(state, &site);
    return site;
}

void pa_stage_follow(const pa_stage *leaf, double *state, bool backward, bool eos) {
    for (; leaf->parent; leaf = leaf->parent)
        eos = leaf->parent->type->composite->follow(leaf, state, backward, eos);
    state[0] = eos && !backward;
}

void pa_flow_wrap_mask(const pullarm_flow_env *env, const pa_stage *leaf, const double *state,
                       bool *mask) {
    const size_t end = leaf->mask_at + leaf->shape.mask_dim;
    memset(mask, false, leaf->mask_at);
    memset(mask + end, false, env->shape.mask_dim - end);
    for (; leaf->parent; leaf = leaf->parent) {
        const size_t flag = leaf->parent->type->composite->flag_of(leaf, state);
        if (flag != PA_NO_ROW)
            mask[leaf->parent->mask_at + flag] = true;
    }
}

pullarm_status pa_flow_unwrap_mask(const pullarm_flow_env *env, const bool *mask,
                                   const double *state, const pa_stage **leaf) {
    for (*leaf = &env->root; (*leaf)->stages;) {
        const pa_stage *composite = *leaf;
        size_t marked = 0;
        *leaf = composite->toggles;
        for (size_t i = 0; i < composite->flag_count; i++)
            if (mask[composite->mask_at + i] && marked++ == 0)
                *leaf = composite->type->composite->flagged(composite, i, state);
        if (marked == 1 && !*leaf)
            return PA_INVALID("%s: its mask is read with its state, which must have that element",
                              composite->name);
        if (marked > 1 || !*leaf)
            return PA_INVALID("%s: the mask marks %zu stages; its first %zu flags must mark one",
                              composite->name, marked, composite->flag_count);
    }
    return PULLARM_OK;
}

void pa_flow_wrap_action(const pullarm_flow_env *env, const pa_stage *leaf, const double *own,
                         double *action) {
    memcpy(action + leaf->depth, own, leaf->shape.action_dim * sizeof *action);
    for (size_t i = leaf->depth + leaf->shape.action_dim; i < env->shape.action_dim; i++)
        action[i] = 0;
    for (; leaf->parent; leaf = leaf->parent)
        action[leaf->parent->depth] = (double)leaf->kind;
}

bool pa_flow_unwrap_action(const pullarm_flow_env *env, const pa_stage *leaf, const double *action,
                           size_t *index) {
    for (const pa_stage *stage = leaf; stage->parent; stage = stage->parent)
        if (action[stage->parent->depth] != (double)stage->kind)
            return false;
    for (size_t i = leaf->depth + leaf->shape.action_dim; i < env->shape.action_dim; i++)
        if (action[i] != 0)
            return false;
    if (leaf->shape.continuous)
        return leaf->type->rules.representative(leaf->data, action + leaf->depth, index) &&
               *index < leaf->shape.action_count;
    *index = pa_set_find(&leaf->actions, action + leaf->depth);
    return *index != PA_NO_ROW;
}
