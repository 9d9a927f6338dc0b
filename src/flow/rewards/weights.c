#include "flow/rewards/reward.h"

static pullarm_status init(pa_reward *reward) {
    const pa_stage *leaf = reward->leaves[0];
    const size_t count = pa_member(reward->options, "values")->count;
    if (reward->leaf_count > 1)
        return PA_INVALID("%s has several Choices; name one as its stage", reward->stage->name);
    if (count != leaf->shape.action_count - 1)
        return PA_INVALID("values has %zu numbers, and %s has %zu options", count, leaf->name,
                          leaf->shape.action_count - 1);
    return PULLARM_OK;
}

static double value(const pa_reward *reward, const double *state) {
    const size_t option = (size_t)state[reward->leaves[0]->state_at];
    return option ? pullarm_value_real(pa_member(reward->options, "values")->items[option - 1]) : 1;
}

static const pullarm_option options[] = {
    {"values", PULLARM_LIST, NULL, "(-inf, inf)", "A number for each option, in order."},
    {0},
};

const pa_reward_type pa_weights_reward = {
    {"weights", "A value for each option of a Choice.", options, NULL},
    .reads = {"Choice"},
    .init = init,
    .value = value,
};
