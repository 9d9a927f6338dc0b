#include "flow/rewards/reward.h"

#include <math.h>
#include <string.h>

enum { IDENTITY, ABSOLUTE, POWER, EXPONENTIAL, SHIFT, PRODUCT, TRANSFORMS };
static const char *const transform_names[TRANSFORMS] = {"identity",    "absolute", "power",
                                                        "exponential", "shift",    "product"};

static pullarm_status find_leaves(pa_reward *reward) {
    const char *const *reads = reward->type->reads;
    const pa_stage *stage = reward->stage;
    if (!reads[0])
        return PULLARM_OK;
    PA_TRY(PA_ALLOC(reward->leaves, stage->leaf_count));
    for (size_t i = 0; i < stage->leaf_count; i++) {
        const pa_stage *leaf = reward->env->leaves[stage->first_leaf + i];
        const char *type = leaf->type->component.name;
        if (strcmp(type, reads[0]) != 0 && !(reads[1] && strcmp(type, reads[1]) == 0))
            continue;
        for (const pa_stage *above = leaf; above; above = above->parent)
            if (above->type == &pa_set_flex_env)
                return PA_INVALID("it cannot read %s, whose elements vary; use a function",
                                  above->name);
        reward->leaves[reward->leaf_count++] = leaf;
    }
    if (reward->leaf_count > 0)
        return PULLARM_OK;
    return PA_INVALID("it reads a built-in %s%s%s, and %s has none", reads[0],
                      reads[1] ? " or " : "", reads[1] ? reads[1] : "", stage->name);
}

static pullarm_status prepare(pa_reward *reward) {
    const pullarm_value *options = reward->options;
    while (!pa_is(options, "transform", transform_names[reward->transform]))
        reward->transform++;
    reward->alpha = pa_get_real(options, "alpha");
    reward->beta = pa_get_real(options, "beta");
    if (reward->transform == IDENTITY && (reward->alpha != 1 || reward->beta != 1))
        return PA_INVALID("alpha and beta need a transform, such as transform: power");
    if (pa_has(options, "stage"))
        PA_TRY(pa_stage_find(reward->stage, pa_member(options, "stage"), &reward->stage));
    PA_TRY(find_leaves(reward));
    reward->data = pa_allocate(1, reward->type->data_size);
    if (!reward->data)
        return PULLARM_NO_MEMORY;
    return reward->type->init ? reward->type->init(reward) : PULLARM_OK;
}

static pullarm_status init_within(pa_reward *reward, pullarm_flow_env *env, const pa_stage *stage,
                                  const pullarm_value *spec) {
    *reward = (pa_reward){.env = env, .stage = stage};
    const pa_component *component = NULL;
    PA_TRY(pa_flow_resolve(&pa_flow_rewards, spec, "{type: hypergrid, r0: 0.01}", &component,
                           &reward->options));
    reward->type = (const pa_reward_type *)component;
    const pullarm_status status = prepare(reward);
    return PA_WITHIN(status, "the reward %s", component->name);
}

pullarm_status pa_reward_init(pa_reward *reward, pullarm_flow_env *env, const pullarm_value *spec) {
    return init_within(reward, env, &env->root, spec);
}

pullarm_status pa_reward_init_terms(pa_reward *reward) {
    const pullarm_value *terms = pa_member(reward->options, "terms");
    if (terms->count == 0)
        return PA_INVALID("terms is empty");
    PA_TRY(PA_ALLOC(reward->terms, terms->count));
    reward->term_count = terms->count;
    for (size_t i = 0; i < terms->count; i++)
        PA_TRY(init_within(&reward->terms[i], reward->env, reward->stage, terms->items[i]));
    return PULLARM_OK;
}

void pa_reward_free(pa_reward *reward) {
    for (size_t i = 0; i < reward->term_count; i++)
        pa_reward_free(&reward->terms[i]);
    if (reward->data && reward->type->release)
        reward->type->release(reward->data);
    PA_FREE_ALL(reward->terms, reward->leaves, reward->data, reward->numbers);
    pullarm_value_destroy(reward->options);
}

void pa_reward_spec(const pa_reward *reward, pullarm_value *map) {
    pa_flow_unresolve(&reward->type->component, reward->options, map);
    if (!reward->terms)
        return;
    pullarm_value *terms = pa_put_new(map, "terms", PULLARM_LIST);
    for (size_t i = 0; i < reward->term_count; i++)
        pa_reward_spec(&reward->terms[i], pa_put_new(terms, NULL, PULLARM_MAP));
}

bool pa_reward_is_costly(const pa_reward *reward) {
    bool costly = reward->type->costly;
    for (size_t i = 0; i < reward->term_count; i++)
        costly |= pa_reward_is_costly(&reward->terms[i]);
    return costly;
}

static pullarm_status raw_values(pa_reward *reward, size_t count, const double *states,
                                 double *values) {
    if (reward->type->values)
        return reward->type->values(reward, count, states, values);
    for (size_t i = 0; i < count; i++)
        values[i] = reward->type->value(reward, states + i * reward->env->shape.state_dim);
    return PULLARM_OK;
}

static double transformed(const pa_reward *reward, double q) {
    switch (reward->transform) {
    case ABSOLUTE:
        return fabs(q);
    case POWER:
        return pow(q, reward->beta);
    case EXPONENTIAL:
        return reward->alpha * exp(reward->beta * q);
    case SHIFT:
        return q + reward->beta;
    case PRODUCT:
        return q * reward->beta;
    default:
        return q;
    }
}

pullarm_status pa_reward_values(pa_reward *reward, size_t count, const double *states,
                                double *values) {
    PA_TRY(raw_values(reward, count, states, values));
    for (size_t i = 0; i < count; i++)
        values[i] = transformed(reward, values[i]);
    return PULLARM_OK;
}

/* The steep transforms stay in logarithms, where they cannot overflow. */
static double log_transformed(const pa_reward *reward, double q) {
    if (reward->transform == EXPONENTIAL)
        return log(reward->alpha) + reward->beta * q;
    if (reward->transform == POWER && q > 0)
        return reward->beta * log(q);
    return log(transformed(reward, q));
}

static pullarm_status refuse_value(const pa_reward *reward, const double *state, double r) {
    const pullarm_status status =
        isnan(r) ? PA_INVALID("the reward is NaN")
                 : PA_INVALID("the reward is %g; it must be finite and at least 0. For scores "
                              "or log-rewards, use transform: exponential",
                              r);
    return pa_flow_blame(reward->env, state, status);
}

pullarm_status pa_reward_logs(pa_reward *reward, size_t count, const double *states, double *logs) {
    const pullarm_status asked = raw_values(reward, count, states, logs);
    pullarm_status status = asked;
    for (size_t i = 0; i < count; i++) {
        const double q = logs[i];
        logs[i] = asked ? NAN : log_transformed(reward, q);
        if (logs[i] < INFINITY)
            continue;
        logs[i] = NAN;
        if (status == PULLARM_OK)
            status = refuse_value(reward, states + i * reward->env->shape.state_dim,
                                  transformed(reward, q));
    }
    return status;
}
