/* Checking states, and encoding them for a policy or a reward. */
#include "flow/composites/composite.h"

#include <math.h>
#include <string.h>

static pullarm_status validate_leaf(const pa_stage *leaf, const double *numbers) {
    for (size_t i = 0; i < leaf->shape.state_dim; i++)
        if (!isfinite(numbers[i]))
            return PA_INVALID("the state has no finite number at position %zu", i);
    const pullarm_flow_env_type *rules = &leaf->type->rules;
    return rules->validate ? rules->validate(leaf->data, numbers) : PULLARM_OK;
}

pullarm_status pa_stage_validate_as(const pa_stage *stage, const double *numbers, bool finished) {
    return stage->stages ? stage->type->composite->validate(stage, numbers, finished)
                         : pa_stage_blame(stage, validate_leaf(stage, numbers));
}

pullarm_status pa_stage_validate(const pa_stage *stage, const double *numbers) {
    return pa_stage_validate_as(stage, numbers, false);
}

pullarm_status pa_flow_validate_object(const pullarm_flow_env *env, const double *state) {
    return pa_stage_validate_as(&env->root, state + 1, true);
}

pullarm_status pa_stage_check_ending(const pa_stage *leaf, const double *numbers,
                                     const char *complaint) {
    bool *mask;
    PA_TRY(PA_ALLOC(mask, leaf->shape.mask_dim));
    memset(mask, true, leaf->shape.mask_dim);
    pullarm_status status = leaf->type->rules.mask(leaf->data, numbers, false, mask);
    if (status == PULLARM_OK && mask[leaf->shape.eos])
        status = PA_INVALID("%s %s", leaf->name, complaint);
    free(mask);
    return status;
}

pullarm_status pullarm_flow_validate(pullarm_flow_env *env, size_t count, const double *states) {
    PA_REQUIRE(env);
    PA_REQUIRE(states || count == 0);
    for (size_t i = 0; i < count; i++) {
        const double *state = states + i * env->shape.state_dim;
        const pullarm_status status =
            state[0] == 0 || state[0] == 1
                ? pa_stage_validate(&env->root, state + 1)
                : PA_INVALID("a state starts with its done flag, 0 or 1, not %g", state[0]);
        PA_TRY(count > 1 ? PA_WITHIN(status, "row %zu", i) : status);
    }
    return PULLARM_OK;
}

pullarm_status pullarm_flow_is_source(pullarm_flow_env *env, const double *state, bool *is_source) {
    PA_TRY(pullarm_flow_validate(env, 1, state));
    PA_REQUIRE(is_source);
    *is_source = pa_stage_at_source(&env->root, state);
    return PULLARM_OK;
}

static pullarm_status encode(const pullarm_flow_env *env, const double *state, bool for_policy,
                             double *out) {
    const size_t width = for_policy ? env->shape.policy_input_dim : env->shape.proxy_dim;
    memset(out, 0, width * sizeof *out);
    for (size_t i = 0; i < env->root.leaf_count; i++) {
        const pa_stage *leaf = env->leaves[i];
        const double *numbers = state + leaf->state_at;
        double *part = out + (for_policy ? leaf->input_at : leaf->proxy_at);
        pullarm_status (*const own)(void *, const double *, double *) =
            for_policy ? leaf->type->rules.policy_input : leaf->type->rules.proxy;
        if (own)
            PA_TRY(pa_stage_blame(leaf, own(leaf->data, numbers, part)));
        else
            memcpy(part, numbers, leaf->shape.state_dim * sizeof *part);
    }
    for (size_t i = env->root.leaf_count; for_policy && i < env->actor_count; i++) {
        const pa_stage *set = env->leaves[i]->parent;
        set->type->composite->policy_input(set, state, out + set->input_at);
    }
    return PULLARM_OK;
}

pullarm_status pa_flow_policy_input(const pullarm_flow_env *env, const double *state,
                                    double *input) {
    return encode(env, state, true, input);
}

static pullarm_status encode_batch(pullarm_flow_env *env, size_t count, const double *states,
                                   bool for_policy, double *out) {
    PA_TRY(pullarm_flow_validate(env, count, states));
    PA_REQUIRE(out || count == 0);
    const size_t width = for_policy ? env->shape.policy_input_dim : env->shape.proxy_dim;
    for (size_t i = 0; i < count; i++)
        PA_TRY(encode(env, states + i * env->shape.state_dim, for_policy, out + i * width));
    return PULLARM_OK;
}

pullarm_status pullarm_flow_policy_inputs(pullarm_flow_env *env, size_t count, const double *states,
                                          double *inputs) {
    return encode_batch(env, count, states, true, inputs);
}

pullarm_status pullarm_flow_proxies(pullarm_flow_env *env, size_t count, const double *states,
                                    double *proxies) {
    return encode_batch(env, count, states, false, proxies);
}

void pa_stage_canonicalize(const pa_stage *stage, double *state) {
    for (size_t i = 0; i < stage->stage_count; i++)
        pa_stage_canonicalize(&stage->stages[i], state);
    if (stage->stages && stage->type->composite->sort)
        stage->type->composite->sort(stage, state);
    if (stage->type->rules.canonicalize)
        stage->type->rules.canonicalize(stage->data, state + stage->state_at);
}

void pa_flow_canonicalize(const pullarm_flow_env *env, double *state) {
    pa_stage_canonicalize(&env->root, state);
}

pullarm_status pullarm_flow_canonicalize(pullarm_flow_env *env, size_t count, double *states) {
    PA_TRY(pullarm_flow_validate(env, count, states));
    for (size_t i = 0; i < count; i++)
        pa_flow_canonicalize(env, states + i * env->shape.state_dim);
    return PULLARM_OK;
}
