#include "models/rewards.h"

#include "models/tuning.h"

#include <math.h>

/* A count as an index into `largest`, whatever a saved file held. */
static size_t index_of(double count) {
    return count > 0 ? (size_t)PA_MIN(count, PA_TAIL_LENGTH - 1) : 0;
}

static void add_to_tail(pa_tail *tail, double value, double weight) {
    const size_t copies = 1 + index_of(weight - 1);
    for (size_t copy = 0; copy < copies; copy++) {
        if (tail->listed >= PA_TAIL_LENGTH && value <= tail->largest[PA_TAIL_LENGTH - 1])
            return;
        size_t at = index_of(tail->listed++);
        for (; at > 0 && tail->largest[at - 1] < value; at--)
            tail->largest[at] = tail->largest[at - 1];
        tail->largest[at] = value;
    }
}

/* How many of the largest are in doubt. Never most of their side, or the first click would be. */
static size_t doubted(const pa_tail *tail) {
    const double most = PA_MIN(tail->weight, tail->listed) / 2;
    return index_of(PA_MIN(
        most, PA_MAX(pa_tuned.outlier_rank * sqrt(tail->weight), pa_tuned.outlier_rank > 0)));
}

/* Rewards that end at one repeated value, as clicks do at 1, get no margin beyond it. */
static double limit(const pa_tail *tail, size_t rank, double range) {
    const bool repeated =
        rank + 1 < PA_TAIL_LENGTH && tail->largest[rank + 1] == tail->largest[rank];
    return tail->largest[rank] + (repeated ? 0 : pa_tuned.outlier_margin * range);
}

void pa_rewards_add(pa_rewards *rewards, double reward, double weight) {
    add_to_tail(&rewards->upper, reward, weight);
    add_to_tail(&rewards->lower, -reward, weight);
    if (rewards->weight > 0) {
        rewards->upper.weight += reward > rewards->least ? weight : 0;
        rewards->lower.weight += reward < rewards->most ? weight : 0;
    }
    const size_t upper = doubted(&rewards->upper);
    const size_t lower = doubted(&rewards->lower);
    rewards->most = rewards->upper.largest[upper];
    rewards->least = -rewards->lower.largest[lower];
    rewards->ceiling = limit(&rewards->upper, upper, pa_rewards_range(rewards));
    rewards->floor = -limit(&rewards->lower, lower, pa_rewards_range(rewards));
    rewards->weight += weight;
}
