/* What a policy's model expects, and why. */
#include "bandit/policy.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

pullarm_status pa_policy_check_predicts(const pullarm_policy *policy) {
    if (!policy->type->predict)
        return PA_INVALID("%s has no model of the rewards, so it can neither predict nor guess",
                          policy->type->component.name);
    return PULLARM_OK;
}

static pullarm_status predict_one(pullarm_policy *policy, pa_context context, double *means,
                                  double *deviations) {
    const pa_workspace *work = &policy->work;
    context.eligible = NULL;
    PA_TRY(pa_policy_view(policy, &context));
    PA_TRY(policy->type->predict(policy->state, &context, work->values, work->deviations));
    for (size_t arm = 0; means && arm < context.arms; arm++)
        means[arm] = pa_reward_origin(policy) + work->values[arm];
    if (deviations)
        memcpy(deviations, work->deviations, context.arms * sizeof *deviations);
    return PULLARM_OK;
}

pullarm_status pa_policy_forecast(pullarm_policy *policy, const pa_observation *seen,
                                  double *mean) {
    const uint32_t id = (uint32_t)seen->arm;
    const size_t starts[] = {0, seen->row.count};
    const pullarm_matrix row = {policy->shape.per_arm_width, seen->row.values, seen->row.columns,
                                seen->row.columns ? starts : NULL};
    *mean = NAN;
    if (!policy->type->predict)
        return PULLARM_OK;
    PA_TRY(pa_workspace_reserve(&policy->work, 1));
    return predict_one(policy, (pa_context){1, seen->shared, row, NULL, &id}, mean, NULL);
}

pullarm_status pullarm_policy_predict(pullarm_policy *policy, const pullarm_contexts *contexts,
                                      double *means, double *deviations) {
    pullarm_contexts in;
    PA_REQUIRE(policy);
    PA_TRY(PA_STRUCT_READ(in, contexts));
    PA_TRY(pa_policy_check_predicts(policy));
    PA_TRY(pa_policy_check(policy, &in));
    PA_TRY(pa_workspace_reserve(&policy->work, in.arms));
    PA_TRY(pa_policy_meet(policy, &in));
    for (size_t i = 0; i < in.count; i++)
        PA_TRY(predict_one(policy, pa_policy_context(policy, &in, i),
                           means ? means + i * in.arms : NULL,
                           deviations ? deviations + i * in.arms : NULL));
    return PULLARM_OK;
}

static pullarm_status write_coefficients(pullarm_policy *policy, double **numbers, size_t *count) {
    const pa_shape *shape = &policy->shape;
    pa_coefficients out = {shape->shared_width, shape->per_arm_width, shape->product,
                           .rows = shape->per_arm_width ? 1 : shape->arms};
    *count = pa_times(out.rows, pa_coefficients_length(&out));
    PA_TRY(pa_memory_check((double)*count * sizeof **numbers, "the coefficients"));
    PA_TRY(PA_ALLOC(*numbers, *count));
    out.numbers = *numbers;
    policy->type->coefficients(policy->state, &out);
    if (policy->scaling)
        pa_scaling_restore(policy->scaling, &out);
    return PULLARM_OK;
}

static pullarm_status write_slots(const pullarm_policy *policy, double **numbers, size_t *count) {
    PA_TRY(PA_ALLOC(*numbers, PA_MODELLED_SLOTS));
    pa_positions_effects(&policy->positions, *numbers);
    *count = policy->positions.slots;
    return PULLARM_OK;
}

pullarm_status pullarm_policy_inspect(pullarm_policy *policy, const char *part, double **numbers,
                                      size_t *count) {
    PA_REQUIRE(policy);
    PA_REQUIRE(part);
    PA_REQUIRE(numbers);
    PA_REQUIRE(count);
    *numbers = NULL;
    if (!policy->state)
        return PA_INVALID("this policy has no model until it meets its first context");
    const pa_policy_type *type = policy->type;
    pullarm_status status = PULLARM_OK;
    if (strcmp(part, "slots") == 0)
        status = write_slots(policy, numbers, count);
    else if (type->coefficients && strcmp(part, "coefficients") == 0)
        status = write_coefficients(policy, numbers, count);
    else if (type->inspect)
        status = type->inspect(policy->state, part, numbers, count);
    if (!status && !*numbers)
        return PA_INVALID("%s has no part named '%.80s'", type->component.name, part);
    if (status) {
        free(*numbers);
        *numbers = NULL;
    }
    return status;
}

/* Features that have no names are numbered from 0. */
static void name_part(const pullarm_value *names, const char *prefix, size_t width,
                      pullarm_value *list) {
    for (size_t i = 0; i < width; i++) {
        char numbered[32];
        pa_format(numbered, sizeof numbered, "%s%zu", prefix, i);
        const char *given = pullarm_value_string(pullarm_value_at(names, i));
        pa_put_feature(list, given ? given : numbered, given ? given : numbered);
    }
}

pullarm_status pullarm_policy_features(const pullarm_policy *policy, pullarm_value **features) {
    PA_REQUIRE(policy);
    PA_REQUIRE(features);
    const pullarm_value *names = policy->feature_names;
    pullarm_value *list = pa_value_new(PULLARM_LIST);
    pullarm_status status = PULLARM_OK;
    if (policy->encoding)
        status = pa_encoding_name_features(policy->encoding, list);
    else
        name_part(pa_member(names, "shared"), "x", policy->shape.shared_width, list);
    if (!policy->catalogue)
        name_part(pa_member(names, "per_arm"), "arm_x", policy->shape.per_arm_width, list);
    else if (!status)
        status = pa_encoding_name_features(policy->catalogue->encoding, list);
    if (!status)
        return pa_value_finish(list, features);
    pullarm_value_destroy(list);
    return status;
}
