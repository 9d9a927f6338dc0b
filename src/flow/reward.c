#include "flow/reward.h"

#include <math.h>
#include <string.h>

enum { IDENTITY, ABSOLUTE, POWER, EXPONENTIAL, SHIFT, PRODUCT, TRANSFORMS };
static const char *const transform_names[TRANSFORMS] = {"identity",    "absolute", "power",
                                                        "exponential", "shift",    "product"};

static const pullarm_option common_options[] = {
    {"stage", PULLARM_INTEGER | PULLARM_LIST | PULLARM_NULL, "null", "[0, inf)",
     "The stage that it reads, or a list of indices for a nested one; null for all."},
    {"transform", PULLARM_STRING, "identity", "identity|absolute|power|exponential|shift|product",
     "Turns the value q into the reward: q, |q|, q^β, α·exp(βq), q + β or βq."},
    {"alpha", PULLARM_REAL, "1", "(0, inf)", "The transform's α."},
    {"beta", PULLARM_REAL, "1", NULL, "The transform's β."},
    {0},
};

static const pa_component *const builtin[] = {
    &pa_hypergrid_reward.component, &pa_corners_reward.component,
    &pa_scrabble_reward.component,  &pa_tetris_reward.component,
    &pa_uniform_reward.component,   &pa_weights_reward.component,
    &pa_sum_reward.component,       &pa_product_reward.component,
    &pa_function_reward.component,  NULL,
};

pa_registry pa_flow_rewards = {.kind = "reward", .builtin = builtin, .common = common_options};

pullarm_status pullarm_flow_reward_register(const char *name, const char *summary,
                                            const pullarm_option *options,
                                            pullarm_flow_reward function) {
    PA_REQUIRE(name && function);
    pa_reward_type *type;
    PA_TRY(PA_ALLOC(type, 1));
    *type = pa_function_reward;
    type->component = (pa_component){name, summary ? summary : "", options, NULL};
    type->function = function;
    const pullarm_status status = pa_registry_add(&pa_flow_rewards, &type->component);
    if (status)
        free(type);
    return status;
}

static pullarm_status find_leaves(pa_reward *reward) {
    const pa_env_type *const *reads = reward->type->reads;
    const pa_stage *stage = reward->stage;
    PA_TRY(PA_ALLOC(reward->leaves, stage->leaf_count));
    for (size_t i = 0; i < stage->leaf_count; i++) {
        const pa_stage *leaf = reward->env->leaves[stage->first_leaf + i];
        if (leaf->type == reads[0] || leaf->type == reads[1])
            reward->leaves[reward->leaf_count++] = leaf;
    }
    if (reward->leaf_count > 0 || !reads[0])
        return PULLARM_OK;
    return PA_INVALID("it reads a built-in %s%s%s, and %s has none", reads[0]->component.name,
                      reads[1] ? " or " : "", reads[1] ? reads[1]->component.name : "",
                      stage->name);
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
    PA_FREE_ALL(reward->terms, reward->leaves, reward->numbers);
    pa_set_free(&reward->words);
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
    bool costly = reward->type->values == pa_function_reward.values;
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

pullarm_status pa_reward_logs(pa_reward *reward, size_t count, const double *states, double *logs) {
    PA_TRY(raw_values(reward, count, states, logs));
    for (size_t i = 0; i < count; i++) {
        const double q = logs[i];
        logs[i] = log_transformed(reward, q);
        if (logs[i] < INFINITY)
            continue;
        const double r = transformed(reward, q);
        const pullarm_status status =
            isnan(r) ? PA_INVALID("the reward is NaN")
                     : PA_INVALID("the reward is %g; it must be finite and at least 0. For scores "
                                  "or log-rewards, use transform: exponential",
                                  r);
        return pa_flow_blame(reward->env, states + i * reward->env->shape.state_dim, status);
    }
    return PULLARM_OK;
}
