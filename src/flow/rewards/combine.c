/* Sums and products of other rewards, each of which may read a stage of its own. */
#include "flow/rewards/reward.h"

static pullarm_status combine(pa_reward *reward, size_t count, const double *states, bool adds,
                              double *values) {
    PA_TRY(PA_RESERVE(reward->numbers, reward->capacity, count));
    PA_TRY(pa_reward_values(reward->terms, count, states, values));
    for (size_t t = 1; t < reward->term_count; t++) {
        const double *term = reward->numbers;
        PA_TRY(pa_reward_values(&reward->terms[t], count, states, reward->numbers));
        for (size_t i = 0; i < count; i++)
            values[i] = adds ? values[i] + term[i] : values[i] * term[i];
    }
    return PULLARM_OK;
}

static pullarm_status add(pa_reward *reward, size_t count, const double *states, double *values) {
    return combine(reward, count, states, true, values);
}

static pullarm_status multiply(pa_reward *reward, size_t count, const double *states,
                               double *values) {
    return combine(reward, count, states, false, values);
}

static const pullarm_option options[] = {
    {"terms", PULLARM_LIST, NULL, NULL, "The rewards, each a map with a type."},
    {0},
};

const pa_reward_type pa_sum_reward = {
    {"sum", "The sum of other rewards.", options, NULL},
    .init = pa_reward_init_terms,
    .values = add,
};

const pa_reward_type pa_product_reward = {
    {"product", "The product of other rewards.", options, NULL},
    .init = pa_reward_init_terms,
    .values = multiply,
};
