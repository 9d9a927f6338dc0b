/* The user's own reward: a callback among the options, or a registered type. */
#include "flow/rewards/reward.h"

#include <math.h>
#include <string.h>

typedef struct custom_reward_type {
    pa_reward_type type;
    pullarm_flow_reward_type theirs;
} custom_reward_type;

/* Narrows the states to the reward's stage, and fills the values with NaN, so that one left
 * unwritten is reported. */
static pullarm_status prepare(pa_reward *reward, size_t count, const double **states,
                              double *values) {
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    const pa_stage *stage = reward->stage;
    if (!stage->parent)
        return PULLARM_OK;
    const size_t width = stage->shape.state_dim;
    PA_TRY(PA_RESERVE(reward->numbers, reward->capacity, count * width));
    for (size_t i = 0; i < count; i++)
        memcpy(reward->numbers + i * width,
               *states + i * reward->env->shape.state_dim + stage->state_at,
               width * sizeof **states);
    *states = reward->numbers;
    return PULLARM_OK;
}

static pullarm_status ask_type(pa_reward *reward, size_t count, const double *states,
                               double *values) {
    const pullarm_flow_reward_type *theirs = &((const custom_reward_type *)reward->type)->theirs;
    PA_TRY(prepare(reward, count, &states, values));
    return theirs->compute(theirs->user, reward->options, count, states, values);
}

pullarm_status pullarm_flow_reward_register(const pullarm_flow_reward_type *type) {
    pullarm_flow_reward_type theirs;
    PA_TRY(PA_STRUCT_READ(theirs, type));
    PA_REQUIRE(theirs.compute);
    const custom_reward_type dressed = {
        {{theirs.name, theirs.summary, theirs.options, NULL}, .costly = true, .values = ask_type},
        theirs};
    return pa_registry_add(&pa_flow_rewards, &dressed.type.component, sizeof dressed);
}

static pullarm_status ask_callback(pa_reward *reward, size_t count, const double *states,
                                   double *values) {
    const pullarm_value *callback = pa_member(reward->options, "function");
    PA_TRY(prepare(reward, count, &states, values));
    return ((pullarm_flow_reward)callback->function)(callback->user, count, states, values);
}

static const pullarm_option options[] = {
    {"function", PULLARM_CALLBACK, NULL, NULL,
     "A pullarm_flow_reward; or a Python function, whose `input` is proxy, state or text."},
    {0},
};

const pa_reward_type pa_function_reward = {
    {"function", "A function of yours, called on batches and cached.", options, NULL},
    .costly = true,
    .values = ask_callback,
};
