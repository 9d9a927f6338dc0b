/* The Stack: stages that run in order, each handing over at its EOS. Its rules are those of Mila's
 * gflownet library (Hernandez-Garcia et al.). Stages of one kind share their actions and their
 * slice of the policy output; everything else is a stage's own. */
#include "flow/env.h"

#include <string.h>

static bool same_kind(const pa_stage *a, const pa_stage *b) {
    const pullarm_flow_shape *x = &a->shape;
    const pullarm_flow_shape *y = &b->shape;
    return pa_is(a->options, "kind", pa_get_string(b->options, "kind")) &&
           x->action_count == y->action_count && x->action_dim == y->action_dim &&
           x->policy_output_dim == y->policy_output_dim &&
           pa_same_numbers(x->action_space, y->action_space, x->action_count * x->action_dim);
}

/* Sums the sizes, and leaves each stage's offsets counted from the Stack's. */
static void measure(pa_stage *stack) {
    pullarm_flow_shape *total = &stack->shape;
    total->state_dim = 1;
    for (size_t i = 0, kinds = 0; i < stack->stage_count; i++) {
        pa_stage *stage = &stack->stages[i];
        const pullarm_flow_shape *part = &stage->shape;
        const pa_stage *twin = stack->stages;
        while (twin != stage && !same_kind(twin, stage))
            twin++;
        stage->kind = twin == stage ? kinds++ : twin->kind;
        stage->space_at = twin == stage ? total->action_count : twin->space_at;
        stage->output_at = twin == stage ? total->policy_output_dim : twin->output_at;
        stage->state_at = total->state_dim;
        stage->input_at = total->policy_input_dim;
        stage->proxy_at = total->proxy_dim;
        stage->mask_at = stack->stage_count;
        if (twin == stage) {
            total->action_count += part->action_count;
            total->policy_output_dim += part->policy_output_dim;
        }
        total->state_dim += part->state_dim;
        total->policy_input_dim += part->policy_input_dim;
        total->proxy_dim += part->proxy_dim;
        total->max_traj_length += part->max_traj_length;
        total->action_dim = PA_MAX(total->action_dim, 1 + part->action_dim);
        total->mask_dim = PA_MAX(total->mask_dim, stack->stage_count + part->mask_dim);
        total->continuous |= part->continuous;
    }
}

pullarm_status pa_stack_assemble(pa_stage *stack) {
    pullarm_flow_shape *total = &stack->shape;
    measure(stack);
    PA_TRY(pullarm_flow_shape_allocate(total));
    /* Last to first, so that a kind keeps the policy outputs of its first stage. */
    for (size_t i = stack->stage_count; i-- > 0;) {
        const pa_stage *stage = &stack->stages[i];
        const pullarm_flow_shape *part = &stage->shape;
        const size_t bytes = part->policy_output_dim * sizeof(double);
        memcpy(total->source + stage->state_at, part->source, part->state_dim * sizeof(double));
        memcpy(total->fixed_policy_output + stage->output_at, part->fixed_policy_output, bytes);
        memcpy(total->random_policy_output + stage->output_at, part->random_policy_output, bytes);
        memcpy(total->broad_policy_output + stage->output_at, part->broad_policy_output, bytes);
        for (size_t a = 0; a < part->action_count; a++) {
            double *action = total->action_space + (stage->space_at + a) * total->action_dim;
            action[0] = (double)stage->kind;
            memcpy(action + 1, pa_stage_action(stage, a), part->action_dim * sizeof *action);
        }
    }
    const pa_stage *last = &stack->stages[stack->stage_count - 1];
    total->eos = last->space_at + last->shape.eos;
    return PULLARM_OK;
}

void pa_stage_place(pa_stage *stage, const pa_stage **leaves) {
    if (!stage->stages)
        leaves[stage->first_leaf] = stage;
    stage->constrained |= stage->constrain != NULL;
    stage->restricted |= stage->constrained;
    for (size_t i = 0; stage->stages && i < stage->stage_count; i++) {
        pa_stage *child = &stage->stages[i];
        child->state_at += stage->state_at;
        child->mask_at += stage->mask_at;
        child->input_at += stage->input_at;
        child->proxy_at += stage->proxy_at;
        child->output_at += stage->output_at;
        child->space_at += stage->space_at;
        child->constrained |= stage->constrained;
        pa_stage_place(child, leaves);
    }
}

pullarm_status pa_stage_find(const pa_stage *stack, const pullarm_value *path,
                             const pa_stage **found) {
    const bool list = pullarm_value_type(path) == PULLARM_LIST;
    *found = stack;
    for (size_t i = 0; i < (list ? path->count : 1); i++) {
        const pullarm_value *index = list ? path->items[i] : path;
        const pa_stage *above = *found;
        if (pullarm_value_type(index) != PULLARM_INTEGER)
            return PA_INVALID("stage must be an index from 0, or a list of them for nested Stacks");
        if (!above->stages)
            return PA_INVALID("%s has no stages", above->name);
        if (index->integer < 0 || (size_t)index->integer >= above->stage_count)
            return PA_INVALID("there is no stage %lld; %s has stages 0 to %zu",
                              (long long)index->integer, above->name, above->stage_count - 1);
        *found = &above->stages[index->integer];
    }
    return PULLARM_OK;
}

bool pa_stage_at_source(const pa_stage *stage, const double *state) {
    const double *numbers = state + stage->state_at;
    if (!stage->stages)
        return pa_stage_is_constant(stage) ||
               pa_same_numbers(numbers, stage->shape.source, stage->shape.state_dim);
    bool at_source = numbers[0] == 0;
    for (size_t i = 0; at_source && i < stage->stage_count; i++)
        at_source = pa_stage_at_source(&stage->stages[i], state);
    return at_source;
}

pa_site pa_flow_locate(const pullarm_flow_env *env, const double *state, bool backward) {
    pa_site site = {&env->root, state[0] != 0, backward};
    while (site.leaf->stages) {
        site.leaf = site.leaf->stages + (ptrdiff_t)state[site.leaf->state_at];
        /* A stage at its source has nothing to undo, so the turn is its predecessor's EOS. */
        if (backward && !site.done && site.leaf->position > 0 &&
            pa_stage_at_source(site.leaf, state)) {
            site.leaf--;
            site.done = true;
        }
    }
    return site;
}

void pa_stage_finish(const pa_stage *leaf, double *state) {
    while (leaf->parent && leaf->position + 1 == leaf->parent->stage_count)
        leaf = leaf->parent;
    state[leaf->parent ? leaf->parent->state_at : 0] += 1;
}

void pa_stage_activate(const pa_stage *leaf, double *state) {
    state[0] = 0;
    for (; leaf->parent; leaf = leaf->parent)
        state[leaf->parent->state_at] = (double)leaf->position;
}

void pa_flow_wrap_mask(const pullarm_flow_env *env, const pa_stage *leaf, bool *mask) {
    const size_t end = leaf->mask_at + leaf->shape.mask_dim;
    memset(mask, false, leaf->mask_at);
    memset(mask + end, false, env->shape.mask_dim - end);
    for (; leaf->parent; leaf = leaf->parent)
        mask[leaf->parent->mask_at + leaf->position] = true;
}

void pa_flow_wrap_action(const pullarm_flow_env *env, const pa_stage *leaf, const double *own,
                         double *action) {
    memcpy(action + leaf->depth, own, leaf->shape.action_dim * sizeof *action);
    for (size_t i = leaf->depth + leaf->shape.action_dim; i < env->shape.action_dim; i++)
        action[i] = 0;
    for (; leaf->parent; leaf = leaf->parent)
        action[leaf->parent->depth] = (double)leaf->kind;
}

pullarm_status pa_flow_unwrap_mask(const pullarm_flow_env *env, const bool *mask,
                                   const pa_stage **leaf) {
    for (*leaf = &env->root; (*leaf)->stages;) {
        const pa_stage *stack = *leaf;
        size_t marked = 0;
        for (size_t i = 0; i < stack->stage_count; i++)
            if (mask[stack->mask_at + i] && marked++ == 0)
                *leaf = &stack->stages[i];
        if (marked != 1)
            return PA_INVALID("%s: the mask marks %zu stages; its first %zu flags must mark one",
                              stack->name, marked, stack->stage_count);
    }
    return PULLARM_OK;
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

static const pullarm_option options[] = {
    {"subenvs", PULLARM_LIST, NULL, NULL, "The stages, in order: each a map with a type."},
    {"constraints", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "Rules such as {when: {stage: 0, is: cubic}, then: {stage: 1, ignored_dims: [...]}}. `then` "
     "may set options, letters, ignored_dims or a Constant's state. Either may be a list, meaning "
     "all of them."},
    {"constrain", PULLARM_CALLBACK | PULLARM_NULL, "null", NULL,
     "For C: a pullarm_flow_constraint, asked before those rules."},
    {0},
};

const pa_env_type pa_stack_env = {
    .component = {"Stack", "Environments run one after another, as stages of one object.", options,
                  NULL},
};
