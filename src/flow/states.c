/* Checking states, and encoding them for a policy or a reward. */
#include "flow/env.h"

#include <math.h>
#include <string.h>

static pullarm_status validate_leaf(const pa_stage *leaf, const double *numbers) {
    for (size_t i = 0; i < leaf->shape.state_dim; i++)
        if (!isfinite(numbers[i]))
            return PA_INVALID("the state has no finite number at position %zu", i);
    const pullarm_flow_env_type *rules = &leaf->type->rules;
    return rules->validate ? rules->validate(leaf->data, numbers) : PULLARM_OK;
}

static pullarm_status validate(const pa_stage *stage, const double *numbers, bool finished) {
    if (!stage->stages)
        return pa_stage_blame(stage, validate_leaf(stage, numbers));
    const double active = numbers[0];
    const size_t last = stage->stage_count - 1;
    if (!(active >= 0 && active <= (double)last) || active != floor(active))
        return PA_INVALID("%s: the active stage is %g; it must be from 0 to %zu", stage->name,
                          active, last);
    if (finished && active != (double)last)
        return PA_INVALID("%s: it is finished, so its active stage must be the last, %zu, not %g",
                          stage->name, last, active);
    numbers++;
    for (size_t i = 0; i <= last; numbers += stage->stages[i++].shape.state_dim)
        PA_TRY(validate(&stage->stages[i], numbers, finished || (double)i < active));
    return PULLARM_OK;
}

pullarm_status pa_stage_validate(const pa_stage *stage, const double *numbers) {
    return validate(stage, numbers, false);
}

pullarm_status pa_flow_validate_object(const pullarm_flow_env *env, const double *state) {
    return validate(&env->root, state + 1, true);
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

void pa_flow_canonicalize(const pullarm_flow_env *env, double *state) {
    for (size_t i = 0; i < env->root.leaf_count; i++) {
        const pa_stage *leaf = env->leaves[i];
        if (leaf->type->rules.canonicalize)
            leaf->type->rules.canonicalize(leaf->data, state + leaf->state_at);
    }
}
