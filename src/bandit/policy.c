/* A policy's life: creation, its form, its arms, and what it tells about itself. */
#include "bandit/policy.h"

#include "base/memory.h"
#include "kernels/dispatch.h"
#include "pullarm/private.h"

static pullarm_status init(pullarm_policy *policy, const char *name, const pullarm_value *options) {
    const pa_component *component;
    PA_TRY(pa_registry_resolve(&pa_policies, name, options, &component, &policy->options));
    policy->type = (const pa_policy_type *)component;
    if (policy->type->check_options)
        PA_TRY(policy->type->check_options(component, policy->options));
    pa_draws_init(&policy->draws, pa_get_integer(policy->options, "seed"));
    if (!pa_has(policy->options, "seed"))
        PA_TRY(pullarm_policy_reseed(policy, pa_fresh_seed()));
    policy->shape.arms = pa_get_size(policy->options, "n_arms");
    const pullarm_status status = pa_selector_read(policy->options, &policy->selector);
    return PA_WITHIN(status, "%s", name);
}

pullarm_status pullarm_policy_create(const char *name, const pullarm_value *options,
                                     pullarm_policy **policy) {
    PA_REQUIRE(name);
    PA_REQUIRE(policy);
    *policy = NULL;
    PA_TRY(pa_isa_check());
    PA_TRY(PA_ALLOC(*policy, 1));
    const pullarm_status status = init(*policy, name, options);
    if (status) {
        pullarm_policy_destroy(*policy);
        *policy = NULL;
    }
    return status;
}

static void destroy_state(const pa_policy_type *type, void *state) {
    if (state && type->release)
        type->release(state);
    free(state);
}

void pullarm_policy_destroy(pullarm_policy *policy) {
    if (!policy)
        return;
    destroy_state(policy->type, policy->state);
    pa_scaling_destroy(policy->scaling);
    pa_workspace_free(&policy->work);
    pa_encoding_destroy(policy->encoding);
    pa_catalogue_destroy(policy->catalogue);
    pa_positions_free(&policy->positions);
    pullarm_encoder_destroy(policy->encoder);
    pullarm_value_destroy(policy->feature_names);
    pullarm_value_destroy(policy->notes);
    pullarm_value_destroy(policy->options);
    PA_FREE_ALL(policy->sketch, policy->retired, policy->batch, policy->discounted,
                policy->forecasts, policy->order.places, policy);
}

pullarm_status pa_policy_restart(pullarm_policy *policy) {
    const pa_policy_type *type = policy->type;
    pa_policy_setup setup = {&type->component,
                             policy->options,
                             policy->shape,
                             pa_get_integer(policy->options, "seed"),
                             pa_is_featureless(&policy->shape),
                             policy->observations};
    if (setup.featureless) {
        setup.shape.shared_width = 1;
    } else if (policy->scaling) { /* for the intercepts */
        setup.shape.shared_width += setup.shape.shared_width > 0;
        setup.shape.per_arm_width += setup.shape.per_arm_width > 0;
    }
    void *state = pa_allocate(1, type->state_size);
    if (!state)
        return PULLARM_NO_MEMORY;
    const pullarm_status status = type->init ? type->init(state, &setup) : PULLARM_OK;
    destroy_state(type, status ? state : policy->state);
    if (!status)
        policy->state = state;
    return PA_WITHIN(status, "%s", type->component.name);
}

pullarm_status pullarm_policy_forget(pullarm_policy *policy) {
    return policy->state ? pa_policy_restart(policy) : PULLARM_OK;
}

pullarm_status pa_policy_bind(pullarm_policy *policy, const pa_shape *shape) {
    PA_TRY(pa_shape_check(shape));
    const pa_shape before = policy->shape;
    policy->shape = *shape;
    pullarm_status status = PULLARM_OK;
    const pa_policy_type *type = policy->type;
    if (pa_is(policy->options, "scale", "standard") && !type->any_scale &&
        (type->centres_rewards || !pa_is_featureless(shape)))
        status = pa_scaling_create(shape, type->centres_rewards, &policy->scaling);
    if (!status)
        status = pa_policy_restart(policy);
    if (status) {
        pa_scaling_destroy(policy->scaling);
        policy->scaling = NULL;
        policy->shape = before;
    }
    return status;
}

/* How many arms the contexts imply that there are. */
static size_t arms_implied(const pullarm_contexts *contexts) {
    size_t arms = contexts->arm_ids ? 0 : contexts->arms;
    for (size_t i = 0; contexts->arm_ids && i < contexts->arms; i++)
        arms = PA_MAX(arms, (size_t)contexts->arm_ids[i] + 1);
    return arms;
}

pullarm_status pa_policy_check(const pullarm_policy *policy, const pullarm_contexts *contexts) {
    PA_TRY(pa_contexts_check(contexts));
    const pa_shape *own = &policy->shape;
    pa_shape met = pa_shape_of(contexts);
    if (policy->catalogue && !(met.per_arm_width && pa_takes_actions(policy->catalogue))) {
        if (!pa_lists_items(policy->catalogue))
            return PA_INVALID("this policy learned from actions that make no fixed list; give "
                              "their features in per_arm");
        if (met.per_arm_width || contexts->arm_ids || met.arms != own->arms)
            return PA_INVALID("this policy has its %zu items' features; offer them all, and "
                              "restrict them with eligible",
                              own->arms);
        met.per_arm_width = own->per_arm_width;
        met.product = own->product;
    }
    if (policy->state && (met.shared_width != own->shared_width ||
                          met.per_arm_width != own->per_arm_width || met.product != own->product))
        return PA_INVALID("contexts have %zu shared and %zu per-arm features%s, but this policy "
                          "was made for %zu and %zu%s",
                          met.shared_width, met.per_arm_width, met.product ? " as a product" : "",
                          own->shared_width, own->per_arm_width,
                          own->product ? " as a product" : "");
    const size_t implied = arms_implied(contexts);
    if (implied > PA_MAX_ARMS)
        return PA_INVALID("arm_ids holds %zu; ids must be below %d", implied - 1, PA_MAX_ARMS);
    if (met.per_arm_width || own->arms == 0)
        return PULLARM_OK;
    if (contexts->arm_ids && implied > own->arms)
        return PA_INVALID("arm_ids holds %zu, but this policy has %zu arms; add arms first",
                          implied - 1, own->arms);
    if (!contexts->arm_ids && implied != own->arms)
        return PA_INVALID("contexts offer %zu arms, but this policy has %zu", implied, own->arms);
    return PULLARM_OK;
}

pullarm_status pa_policy_meet(pullarm_policy *policy, const pullarm_contexts *contexts) {
    if (policy->state)
        return PULLARM_OK;
    pa_shape shape = pa_shape_of(contexts);
    shape.arms = policy->shape.arms ? policy->shape.arms : arms_implied(contexts);
    return pa_policy_bind(policy, &shape);
}

/* The options change in place, since a model may hold pointers into them. */
pullarm_status pullarm_policy_set_epsilon(pullarm_policy *policy, double epsilon) {
    PA_REQUIRE(policy);
    if (!(epsilon >= 0 && epsilon <= 1))
        return PA_INVALID("epsilon is %g; it must be in [0, 1]", epsilon);
    pullarm_value *option = pa_member(policy->options, "epsilon");
    option->type = PULLARM_REAL;
    option->real = policy->selector.epsilon = epsilon;
    pa_member(policy->options, "selector")->type = PULLARM_NULL;
    policy->selector.fair_ties = true;
    return PULLARM_OK;
}

pullarm_status pullarm_policy_standardize(pullarm_policy *policy) {
    PA_REQUIRE(policy);
    return policy->state ? PULLARM_OK : pullarm_value_set(policy->options, "scale", "standard");
}

pullarm_status pullarm_policy_name_features(pullarm_policy *policy, const pullarm_value *names) {
    PA_REQUIRE(policy);
    PA_REQUIRE(names);
    pullarm_value *copy;
    PA_TRY(pa_value_copy(names, &copy));
    pullarm_value_destroy(policy->feature_names);
    policy->feature_names = copy;
    return PULLARM_OK;
}

pullarm_status pullarm_policy_add_arms(pullarm_policy *policy, size_t count) {
    PA_REQUIRE(policy);
    if (pullarm_policy_arm_name(policy, 0))
        return PA_INVALID("this policy's arms have names, so add them with add_named_arm");
    return pa_policy_add_arms(policy, count);
}

pullarm_status pa_policy_add_arms(pullarm_policy *policy, size_t count) {
    const pa_policy_type *type = policy->type;
    if (policy->shape.arms == 0)
        return PA_INVALID("this policy has no arms to add to yet; give it n_arms");
    if (count > PA_MAX_ARMS - policy->shape.arms)
        return PA_INVALID("adding %zu arms would pass the limit of %d", count, PA_MAX_ARMS);
    if (count && policy->state && !policy->shape.per_arm_width && type->add_arms)
        PA_TRY(type->add_arms(policy->state, policy->shape.arms + count));
    policy->shape.arms += count;
    return PULLARM_OK;
}

pullarm_status pullarm_policy_retire_arm(pullarm_policy *policy, size_t arm) {
    PA_REQUIRE(policy);
    const size_t arms = policy->shape.per_arm_width ? PA_MAX_ARMS : policy->shape.arms;
    if (arm >= arms)
        return PA_INVALID("cannot retire arm %zu: this policy has %zu arms", arm, arms);
    PA_TRY(PA_RESERVE(policy->retired, policy->retired_capacity, arm + 1));
    policy->retired[arm] = true;
    return PULLARM_OK;
}

pullarm_status pullarm_policy_restore_arm(pullarm_policy *policy, size_t arm) {
    PA_REQUIRE(policy);
    if (arm < policy->retired_capacity)
        policy->retired[arm] = false;
    else if (arm >= policy->shape.arms)
        return PA_INVALID("cannot restore arm %zu: this policy has %zu arms", arm,
                          policy->shape.arms);
    return PULLARM_OK;
}

pullarm_status pullarm_policy_describe(const pullarm_policy *policy, pullarm_value **description) {
    PA_REQUIRE(policy);
    PA_REQUIRE(description);
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_put_string(map, "name", policy->type->component.name);
    pa_put_copy(map, "options", policy->options);
    pa_shape_describe(&policy->shape, map);
    pullarm_value *retired = pa_put_new(map, "retired", PULLARM_LIST);
    for (size_t arm = 0; arm < policy->retired_capacity; arm++)
        if (policy->retired[arm])
            pa_put_integer(retired, NULL, (int64_t)arm);
    pa_put_integer(map, "choices", (int64_t)policy->choices);
    pa_put_integer(map, "observations", (int64_t)policy->observations);
    pa_put_bool(map, "bound", policy->state != NULL);
    if (pa_draws_stream(&policy->draws))
        pa_put_integer(map, "reseeded", (int64_t)pa_draws_stream(&policy->draws) - 1);
    if (policy->feature_names)
        pa_put_copy(map, "feature_names", policy->feature_names);
    if (policy->notes)
        pa_put_copy(map, "notes", policy->notes);
    if (policy->encoding)
        pa_encoding_describe(policy->encoding, pa_put_new(map, "encoding", PULLARM_MAP));
    if (policy->catalogue)
        pa_catalogue_describe(policy->catalogue, pa_put_new(map, "items", PULLARM_MAP));
    return pa_value_finish(map, description);
}
