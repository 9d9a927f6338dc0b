/* Minus the energy of an Ising lattice: Σ sᵢsⱼ over each site and its next along every dimension,
 * plus the field times Σ sᵢ. Its transform makes exp(β·that) of it. */
#include "flow/rewards/reward.h"

static double value(const pa_reward *reward, const double *state) {
    const bool periodic = pa_get_bool(reward->options, "periodic");
    const double field = pa_get_real(reward->options, "field");
    double total = 0;
    for (size_t l = 0; l < reward->leaf_count; l++) {
        const pa_stage *leaf = reward->leaves[l];
        const double *spins = state + leaf->state_at;
        const size_t length = pa_get_size(leaf->options, "length");
        for (size_t i = 0; i < leaf->shape.state_dim; i++) {
            total += field * spins[i];
            for (size_t stride = 1; stride < leaf->shape.state_dim; stride *= length) {
                const bool wraps = i / stride % length == length - 1;
                if (periodic || !wraps)
                    total += spins[i] * spins[wraps ? i - (length - 1) * stride : i + stride];
            }
        }
    }
    return total;
}

static const pullarm_option options[] = {
    {"beta", PULLARM_REAL, "0.44", NULL, "The inverse temperature, times the coupling."},
    {"field", PULLARM_REAL, "0", NULL, "The external field, as a multiple of the coupling."},
    {"periodic", PULLARM_BOOL, "true", NULL, "Whether the lattice wraps around."},
    {"transform", PULLARM_STRING, "exponential", "exponential", "The reward is α·exp(βq)."},
    {0},
};

const pa_reward_type pa_ising_reward = {
    {"ising", "The Boltzmann weight of Spins that would agree with their neighbours.", options,
     NULL},
    .reads = {"Spins"},
    .value = value,
};
