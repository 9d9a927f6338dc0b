#include "flow/rewards/reward.h"

static double value(const pa_reward *reward, const double *state) {
    (void)reward, (void)state;
    return 1;
}

const pa_reward_type pa_uniform_reward = {
    {"uniform", "1 for every object.", NULL, NULL},
    .value = value,
};
