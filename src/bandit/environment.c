#include "bandit/environment.h"

#include "bandit/selector.h"
#include "base/memory.h"

#include <math.h>

pa_payoff pa_payoff_of(const double *rewards, const uint8_t *eligible, size_t arms,
                       const uint32_t *played, size_t k, uint32_t *room) {
    double total = 0;
    double best = -INFINITY;
    size_t offered = 0;
    for (size_t arm = 0; arm < arms; arm++) {
        if (eligible && !eligible[arm])
            continue;
        total += rewards[arm];
        best = PA_MAX(best, rewards[arm]);
        offered++;
    }
    double earned = rewards[played[0]];
    if (k > 1)
        pa_top_k(rewards, eligible, arms, k, room);
    for (size_t i = 1; i < k; i++) {
        best += rewards[room[i]];
        earned += rewards[played[i]];
    }
    return (pa_payoff){pa_shortfall(best, earned),
                       pa_shortfall(best, total * (double)k / (double)offered), best};
}
