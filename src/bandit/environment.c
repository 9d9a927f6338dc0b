#include "bandit/environment.h"

#include "bandit/selector.h"
#include "base/memory.h"
#include "pullarm/environment.h"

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
    return (pa_payoff){earned, PA_MAX(best - earned, 0),
                       best - total * (double)k / (double)offered};
}

pullarm_status pullarm_environment_check(size_t context_count, size_t context_arms, size_t count,
                                         size_t arms) {
    if (context_count != count)
        return PA_INVALID("the batch has %zu rows of contexts but %zu of rewards", context_count,
                          count);
    if (context_arms != arms && context_arms != 1)
        return PA_INVALID("the batch has rewards for %zu arms but contexts for %zu; give a context "
                          "for each arm, or one for all",
                          arms, context_arms);
    return PULLARM_OK;
}

static pullarm_status count_chosen(const double *rewards, const double *chosen, size_t count,
                                   size_t arms, size_t *k) {
    for (size_t row = 0; row < count; row++) {
        size_t ones = 0;
        for (size_t at = row * arms; at < (row + 1) * arms; at++) {
            if (chosen[at] != 0 && chosen[at] != 1)
                return PA_INVALID("chosen: row %zu holds %g; it must hold 0 and 1", row,
                                  chosen[at]);
            if (!isfinite(rewards[at]))
                return PA_INVALID("rewards: row %zu holds %g; they must be finite", row,
                                  rewards[at]);
            ones += chosen[at] == 1;
        }
        if (ones == 0)
            return PA_INVALID("chosen: row %zu chooses no arm", row);
        if (row > 0 && ones != *k)
            return PA_INVALID("chosen: row %zu chooses %zu arms, but row 0 chooses %zu", row, ones,
                              *k);
        *k = ones;
    }
    return PULLARM_OK;
}

pullarm_status pullarm_environment_play(const double *rewards, const double *chosen, size_t count,
                                        size_t arms, size_t *k, const pullarm_outcome *outcome) {
    pullarm_outcome out;
    PA_REQUIRE(rewards);
    PA_REQUIRE(chosen);
    PA_REQUIRE(k);
    PA_TRY(PA_STRUCT_READ(out, outcome));
    *k = 0;
    PA_TRY(count_chosen(rewards, chosen, count, arms, k));
    uint32_t *played;
    PA_TRY(PA_ALLOC(played, 2 * *k));
    for (size_t row = 0; row < count; row++, rewards += arms, chosen += arms) {
        for (size_t arm = 0, i = 0; arm < arms; arm++) {
            if (chosen[arm] == 0)
                continue;
            if (out.arms)
                out.arms[row * *k + i] = (uint32_t)arm;
            if (out.rewards)
                out.rewards[row * *k + i] = rewards[arm];
            played[i++] = (uint32_t)arm;
        }
        if (out.regrets)
            out.regrets[row] = pa_payoff_of(rewards, NULL, arms, played, *k, played + *k).regret;
    }
    free(played);
    return PULLARM_OK;
}
