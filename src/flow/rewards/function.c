/* The user's own reward: a callback among the options, or the function of a registered type. */
#include "flow/reward.h"

#include <math.h>
#include <string.h>

static pullarm_status call(pa_reward *reward, size_t count, const double *states, double *values) {
    const pa_stage *stage = reward->stage;
    if (stage->parent) {
        const size_t width = stage->shape.state_dim;
        PA_TRY(PA_RESERVE(reward->numbers, reward->capacity, count * width));
        for (size_t i = 0; i < count; i++)
            memcpy(reward->numbers + i * width,
                   states + i * reward->env->shape.state_dim + stage->state_at,
                   width * sizeof *states);
        states = reward->numbers;
    }
    for (size_t i = 0; i < count; i++)
        values[i] = NAN; /* so that one left unwritten is reported */
    if (reward->type->function)
        return reward->type->function(reward->options, count, states, values);
    const pullarm_value *callback = pa_member(reward->options, "function");
    return ((pullarm_flow_reward)callback->function)(callback->user, count, states, values);
}

static const pullarm_option options[] = {
    {"function", PULLARM_CALLBACK, NULL, NULL, "A pullarm_flow_reward, or a Python function."},
    {0},
};

const pa_reward_type pa_function_reward = {
    {"function", "A function of yours, called on batches and cached.", options, NULL},
    .values = call,
};
