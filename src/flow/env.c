/* Building an environment from its spec. */
#include "flow/composites/composite.h"

#include <string.h>

pullarm_status pullarm_flow_env_register(const pullarm_flow_env_type *type) {
    pullarm_flow_env_type t;
    PA_TRY(PA_STRUCT_READ(t, type));
    const int continuous =
        !!t.continuous_mask + !!t.valid_actions + !!t.representative + !!t.sample + !!t.log_prob;
    if (!t.init || !t.step || continuous != (t.mask ? 0 : 5))
        return PA_INVALID("a flow environment needs init, step, and either mask or all five "
                          "functions of a continuous leaf");
    const pa_env_type dressed = {{t.name, t.summary, t.options, NULL}, t, .registered = true};
    return pa_registry_add(&pa_flow_envs, &dressed.component, sizeof dressed);
}

pullarm_status pullarm_flow_shape_allocate(pullarm_flow_shape *shape) {
    PA_REQUIRE(shape);
    if (shape->source)
        return PA_INVALID("the shape is allocated already");
    if (shape->mask_dim == 0)
        shape->mask_dim = shape->policy_output_dim = shape->exclusion_count = shape->action_count;
    if (!shape->state_dim || !shape->action_dim || !shape->action_count || !shape->max_traj_length)
        return PA_INVALID(
            "state_dim, action_dim, action_count and max_traj_length must be above 0");
    if (shape->action_count > PA_FLOW_MAX_ACTIONS)
        return PA_INVALID("it has more than %d actions, which is the limit", PA_FLOW_MAX_ACTIONS);
    const size_t space = pa_times(shape->action_count, shape->action_dim);
    const size_t sizes[] = {space,
                            shape->state_dim,
                            shape->policy_input_dim,
                            shape->proxy_dim,
                            shape->policy_output_dim,
                            shape->mask_dim};
    static const char *const names[] = {"action space", "state",         "policy input",
                                        "proxy",        "policy output", "mask"};
    for (size_t i = 0; i < PA_COUNT(sizes); i++)
        if (sizes[i] > PA_FLOW_MAX_NUMBERS)
            return PA_INVALID("its %s takes %zu numbers; the limit is %d", names[i], sizes[i],
                              PA_FLOW_MAX_NUMBERS);
    PA_TRY(PA_ALLOC(shape->source, shape->state_dim));
    PA_TRY(PA_ALLOC(shape->action_space, space));
    PA_TRY(PA_ALLOC(shape->fixed_policy_output, shape->policy_output_dim));
    PA_TRY(PA_ALLOC(shape->random_policy_output, shape->policy_output_dim));
    PA_TRY(PA_ALLOC(shape->broad_policy_output, shape->policy_output_dim));
    PA_TRY(PA_ALLOC(shape->excluded, shape->exclusion_count));
    PA_TRY(PA_ALLOC(shape->redundant, shape->action_count));
    for (size_t i = 0; i < shape->policy_output_dim; i++)
        shape->fixed_policy_output[i] = shape->random_policy_output[i] = 1;
    shape->eos = shape->action_count - 1;
    return PULLARM_OK;
}

pullarm_status pa_stage_index_actions(pa_stage *leaf) {
    leaf->actions.width = leaf->shape.action_dim;
    for (size_t a = 0; a < leaf->shape.action_count; a++) {
        size_t index;
        char text[PA_ACTION_TEXT_SIZE];
        PA_TRY(pa_set_add(&leaf->actions, pa_stage_action(leaf, a), &index));
        if (index != a)
            return PA_INVALID("the action %s is in the action space twice",
                              pa_action_text(text, pa_stage_action(leaf, a), leaf->actions.width));
    }
    return PULLARM_OK;
}

static pullarm_status build_leaf(pa_stage *leaf) {
    const pullarm_flow_env_type *rules = &leaf->type->rules;
    pullarm_flow_shape *shape = &leaf->shape;
    leaf->leaf_count = 1;
    leaf->data = pa_allocate(1, rules->data_size);
    if (!leaf->data)
        return PULLARM_NO_MEMORY;
    PA_TRY(rules->init(leaf->data, leaf->options, shape));
    if (!shape->source)
        return PA_INVALID("its init did not call pullarm_flow_shape_allocate");
    if (!rules->policy_input)
        shape->policy_input_dim = shape->state_dim;
    if (!rules->proxy)
        shape->proxy_dim = shape->state_dim;
    shape->continuous = !rules->mask;
    leaf->restricted = memchr(shape->excluded, true, shape->exclusion_count) != NULL;
    leaf->has_redundant = memchr(shape->redundant, true, shape->action_count) != NULL;
    if (shape->continuous)
        return PULLARM_OK;
    if (shape->mask_dim != shape->action_count || shape->policy_output_dim != shape->mask_dim ||
        shape->exclusion_count != shape->mask_dim)
        return PA_INVALID("a discrete leaf must leave mask_dim to pullarm_flow_shape_allocate");
    return pa_stage_index_actions(leaf);
}

static void name_stage(pa_stage *stage, const char *type) {
    char path[PA_FLOW_MAX_DEPTH * 5 + 8] = "";
    for (const pa_stage *s = stage; s->parent; s = s->parent) {
        char below[sizeof path];
        memcpy(below, path, sizeof path);
        pa_format(path, sizeof path, "%zu%s%s", s->position, *below ? "." : "", below);
    }
    if (!stage->parent)
        pa_format(stage->name, sizeof stage->name, "%s", type ? type : "the environment");
    else if (type)
        pa_format(stage->name, sizeof stage->name, "stage %s (%.32s)", path, type);
    else
        pa_format(stage->name, sizeof stage->name, "stage %s", path);
}

static const pullarm_value *callback_in(const pullarm_value *options, const char *key) {
    return pa_has(options, key) ? pa_member(options, key) : NULL;
}

void pa_stage_spec(const pa_stage *stage, pullarm_value *map) {
    pa_flow_unresolve(&stage->type->component, stage->options, map);
    if (stage->stages)
        stage->type->composite->describe(stage, map);
}

static pullarm_status resolve(pa_stage *stage, const pullarm_value *spec) {
    const pa_component *component = NULL;
    PA_TRY(pa_flow_resolve(&pa_flow_envs, spec, "{type: Grid, length: 4}", &component,
                           &stage->options));
    stage->type = (const pa_env_type *)component;
    stage->write = callback_in(stage->options, "write");
    stage->read = callback_in(stage->options, "read");
    stage->constrain = stage->type->composite ? callback_in(stage->options, "constrain") : NULL;
    if (!pa_has(stage->options, "kind"))
        pa_put_string(stage->options, "kind", component->name);
    name_stage(stage, pa_get_string(stage->options, "kind"));
    return pa_value_status(stage->options);
}

static pullarm_status make_stages(pa_stage *composite, pullarm_value *specs) {
    if (composite->depth == PA_FLOW_MAX_DEPTH)
        return PA_INVALID("Stacks and Sets nest at most %d deep", PA_FLOW_MAX_DEPTH);
    PA_TRY(composite->type->composite->plan(composite, specs));
    if (specs->count > PA_FLOW_MAX_LEAVES)
        return PA_INVALID("it has %zu stages; the limit is %d", specs->count, PA_FLOW_MAX_LEAVES);
    PA_TRY(PA_ALLOC(composite->views, specs->count));
    PA_TRY(PA_ALLOC(composite->stages, specs->count));
    composite->stage_count = specs->count;
    return PULLARM_OK;
}

static pullarm_status count_leaf(pullarm_flow_env *env, const pa_stage *leaf) {
    const pullarm_flow_shape *shape = &leaf->shape;
    env->actions_held += shape->action_count;
    env->numbers_held +=
        shape->action_count * shape->action_dim + shape->state_dim + shape->policy_output_dim;
    if (leaf->first_leaf == PA_FLOW_MAX_LEAVES)
        return PA_INVALID("an environment has at most %d leaves", PA_FLOW_MAX_LEAVES);
    if (env->actions_held > PA_FLOW_MAX_ACTIONS_HELD)
        return PA_INVALID("the leaves up to %s have more than %d actions together, which is the "
                          "limit",
                          leaf->name, PA_FLOW_MAX_ACTIONS_HELD);
    if (env->numbers_held > PA_FLOW_MAX_NUMBERS_HELD)
        return PA_INVALID("the action spaces, states and policy outputs up to %s take more than %d "
                          "numbers together, which is the limit",
                          leaf->name, PA_FLOW_MAX_NUMBERS_HELD);
    return PULLARM_OK;
}

static pullarm_status build(pullarm_flow_env *env, pa_stage *stage, const pullarm_value *spec);

static pullarm_status build_composite(pullarm_flow_env *env, pa_stage *stage,
                                      pullarm_value *specs) {
    PA_TRY(pa_stage_blame(stage, make_stages(stage, specs)));
    for (size_t i = 0; i < stage->stage_count; i++) {
        pa_stage *child = &stage->stages[i];
        *child = (pa_stage){.parent = stage,
                            .position = i,
                            .depth = stage->depth + 1,
                            .first_leaf = stage->first_leaf + stage->leaf_count};
        PA_TRY(build(env, child, specs->items[i]));
        stage->leaf_count += child->leaf_count;
    }
    PA_TRY(pa_stage_blame(stage, stage->type->composite->assemble(stage)));
    env->actor_count += stage->toggles != NULL;
    return pa_stage_blame(stage, pa_constraints_read(stage));
}

static pullarm_status build(pullarm_flow_env *env, pa_stage *stage, const pullarm_value *spec) {
    name_stage(stage, NULL);
    const pullarm_status resolved = resolve(stage, spec);
    PA_TRY(stage->parent ? pa_stage_blame(stage, resolved) : resolved);
    if (!stage->type->composite) {
        PA_TRY(pa_stage_blame(stage, build_leaf(stage)));
        return count_leaf(env, stage);
    }
    pullarm_value *specs = pa_value_new(PULLARM_LIST);
    const pullarm_status status = specs ? build_composite(env, stage, specs) : PULLARM_NO_MEMORY;
    pullarm_value_destroy(specs);
    return status;
}

static pullarm_status complete(pullarm_flow_env *env, pa_stage *stage) {
    for (size_t i = 0; i < stage->stage_count; i++)
        PA_TRY(complete(env, &stage->stages[i]));
    const pa_composite *rules = stage->type->composite;
    return rules && rules->complete ? rules->complete(stage, env) : PULLARM_OK;
}

static pullarm_status allocate_scratch(pullarm_flow_env *env) {
    size_t exclusions = 0;
    for (size_t i = 0; i < env->root.leaf_count; i++)
        exclusions = PA_MAX(exclusions, env->leaves[i]->shape.exclusion_count);
    PA_TRY(PA_ALLOC(env->excluded, exclusions));
    PA_TRY(PA_ALLOC(env->mask, env->shape.mask_dim));
    PA_TRY(PA_ALLOC(env->outputs, env->shape.policy_output_dim));
    PA_TRY(PA_ALLOC(env->weights, env->shape.policy_output_dim));
    PA_TRY(PA_ALLOC(env->value, env->shape.state_dim));
    PA_TRY(PA_ALLOC(env->walker, 2 * env->shape.state_dim));
    PA_TRY(PA_ALLOC(env->action, env->shape.action_dim));
    return PA_ALLOC(env->indices, env->shape.action_count);
}

static pullarm_status create(pullarm_flow_env *env, const pullarm_value *spec) {
    pa_stage *root = &env->root;
    PA_TRY(build(env, root, spec));
    PA_TRY(PA_ALLOC(env->leaves, root->leaf_count + env->actor_count));
    env->actor_count = root->leaf_count;
    root->state_at = 1;
    pa_stage_place(root, env);
    PA_TRY(complete(env, root));
    for (size_t i = 0; i < root->leaf_count; i++)
        env->settles |= env->leaves[i]->constrained && pa_stage_is_constant(env->leaves[i]);

    env->shape = root->shape;
    env->shape.state_dim++; /* the done flag */
    PA_TRY(PA_ALLOC(env->shape.source, env->shape.state_dim));
    memcpy(env->shape.source + 1, root->shape.source, root->shape.state_dim * sizeof(double));
    return allocate_scratch(env);
}

pullarm_status pullarm_flow_env_create(const pullarm_value *spec, pullarm_flow_env **env) {
    PA_REQUIRE(env);
    PA_TRY(PA_ALLOC(*env, 1));
    const pullarm_status status = create(*env, spec);
    if (status) {
        pullarm_flow_env_destroy(*env);
        *env = NULL;
    }
    return status;
}

static void release(pa_stage *stage) {
    for (size_t i = 0; i < stage->stage_count; i++)
        release(&stage->stages[i]);
    if (stage->toggles) {
        stage->toggles->data = NULL; /* the Set's */
        release(stage->toggles);
        free(stage->toggles);
    }
    if (stage->data && stage->type->rules.release)
        stage->type->rules.release(stage->data);
    pa_constraints_free(stage);
    pa_set_free(&stage->actions);
    const pullarm_flow_shape *shape = &stage->shape;
    PA_FREE_ALL(stage->data, stage->stages, stage->views, shape->source, shape->action_space,
                shape->fixed_policy_output, shape->random_policy_output, shape->excluded,
                shape->redundant, shape->broad_policy_output);
    pullarm_value_destroy(stage->options);
}

void pullarm_flow_env_destroy(pullarm_flow_env *env) {
    if (!env)
        return;
    release(&env->root);
    PA_FREE_ALL(env->shape.source, env->leaves, env->excluded, env->mask, env->outputs,
                env->weights, env->value, env->action, env->walker, env->indices, env);
}

const pullarm_flow_shape *pullarm_flow_env_shape(const pullarm_flow_env *env) {
    return env ? &env->shape : NULL;
}

pullarm_status pullarm_flow_env_describe(const pullarm_flow_env *env, pullarm_value **description) {
    PA_REQUIRE(env && description);
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_stage_spec(&env->root, pa_put_new(map, "spec", PULLARM_MAP));
    pullarm_value *kinds = pa_put_new(map, "unique_indices", PULLARM_LIST);
    for (size_t i = 0; i < env->root.stage_count; i++)
        pa_put_integer(kinds, NULL, (int64_t)env->root.stages[i].kind);
    return pa_value_finish(map, description);
}
