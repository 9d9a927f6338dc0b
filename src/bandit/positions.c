#include "bandit/positions.h"

#include "base/memory.h"

#include <math.h>

enum { ARM_GROUPS = 32, LEVELS = 32, STRATA = ARM_GROUPS * LEVELS };

/* Rewards are like clicks if at least this share of them are the least. */
static const double failure_share = 0.1;
/* Keep single rows from deciding, and every slot's failures from counting for nothing. */
static const double least_propensity = 0.01;
static const double least_factor = 0.05;

typedef struct stratum {
    double weight, sum;
} stratum;

/* The rewards of two slots, each as if it had had the rows that both have in common. */
typedef struct comparison {
    double weight, upper, lower;
} comparison;

struct pa_slot_tally {
    stratum strata[STRATA];
    comparison above; /* with the slot before it */
};

void pa_positions_free(pa_positions *positions) { free(positions->tallies); }

void pa_positions_transfer(pa_positions *positions, pa_store *store) {
    pa_store_size(store, &positions->slots, PA_MODELLED_SLOTS);
    if (!pa_store_try(store, PA_RESERVE(positions->tallies, positions->capacity, positions->slots)))
        return;
    PA_STORE_ARRAY(store, positions->tallies, positions->slots);
    PA_STORE(store, positions->seen);
}

static bool is_like_clicks(const pa_positions *self) {
    return self->seen.at_least >= failure_share * self->seen.rewards.count;
}

static double variance_of(const pa_positions *self) {
    return self->seen.rewards.squares / self->seen.rewards.count;
}

static size_t stratum_of(const pa_positions *self, const pa_observation *seen, double forecast) {
    const double mean = self->seen.rewards.mean;
    const double level = is_like_clicks(self)
                             ? 3 * log2((forecast - self->seen.least) / (mean - self->seen.least))
                             : 6 * (forecast - mean) / sqrt(variance_of(self));
    const size_t arm = seen->row.count ? pa_vector_hash(seen->row, 0) : seen->arm;
    return arm % ARM_GROUPS * LEVELS + (size_t)fmin(fmax(level + LEVELS / 2.0, 0), LEVELS - 1);
}

/* Adds a stratum's part to the comparisons of a slot with its neighbours, or takes it off. */
static void compare(pa_positions *self, size_t slot, size_t index, double sign) {
    for (size_t lower = PA_MAX(slot, 1); lower < PA_MIN(slot + 2, self->slots); lower++) {
        const stratum a = self->tallies[lower - 1].strata[index];
        const stratum b = self->tallies[lower].strata[index];
        if (!(a.weight > 0 && b.weight > 0))
            continue;
        const double share = sign / (a.weight + b.weight);
        comparison *pair = &self->tallies[lower].above;
        pair->weight += share * a.weight * b.weight;
        pair->upper += share * a.sum * b.weight;
        pair->lower += share * b.sum * a.weight;
    }
}

static void note_reward(pa_positions *self, const pa_observation *seen) {
    const bool first = self->seen.rewards.count == 0;
    if (first || seen->reward < self->seen.least) {
        self->seen.least = seen->reward;
        self->seen.at_least = 0;
    }
    self->seen.most = first ? seen->reward : fmax(self->seen.most, seen->reward);
    self->seen.at_least += seen->reward == self->seen.least ? seen->weight : 0;
    pa_moments_add_weighted(&self->seen.rewards, seen->reward, seen->weight);
}

static size_t slot_of(const pa_observation *seen) {
    return PA_MIN(seen->slot, PA_MODELLED_SLOTS) - 1;
}

pullarm_status pa_positions_add(pa_positions *positions, const pa_observation *seen,
                                double forecast) {
    const size_t slot = slot_of(seen);
    PA_TRY(PA_RESERVE(positions->tallies, positions->capacity, slot + 1));
    positions->slots = PA_MAX(positions->slots, slot + 1);
    note_reward(positions, seen);
    const double weight =
        seen->weight / (seen->propensity > 0 ? fmax(seen->propensity, least_propensity) : 1);
    const size_t index = stratum_of(positions, seen, forecast);
    compare(positions, slot, index, -1);
    positions->tallies[slot].strata[index].weight += weight;
    positions->tallies[slot].strata[index].sum += weight * seen->reward;
    compare(positions, slot, index, 1);
    positions->seen.weights += weight;
    positions->seen.squares += weight * weight;
    return PULLARM_OK;
}

/* The difference between the two means, less as much of it as may be chance. */
static double believed_gap(const pa_positions *self, comparison pair) {
    const double gap = (pair.lower - pair.upper) / pair.weight;
    const double rows = pair.weight * self->seen.weights / self->seen.squares;
    const double evidence = gap * gap * rows / variance_of(self);
    return evidence > 4 ? gap * (1 - 4 / evidence) : 0;
}

void pa_positions_effects(const pa_positions *positions, double effects[PA_MODELLED_SLOTS]) {
    const bool clicks = is_like_clicks(positions);
    double best = effects[0] = 0; /* for clicks, logarithms at first */
    for (size_t slot = 1; slot < positions->slots; slot++) {
        const comparison pair = positions->tallies[slot].above;
        const double gap = believed_gap(positions, pair);
        const double middle = (pair.upper + pair.lower) / pair.weight / 2 - positions->seen.least;
        const double ratio =
            fmax(middle + gap / 2, 1e-9 * middle) / fmax(middle - gap / 2, 1e-9 * middle);
        const double step = !clicks ? gap : gap != 0 && middle > 0 ? log(ratio) : 0;
        effects[slot] = effects[slot - 1] + step;
        best = fmax(best, effects[slot]);
    }
    for (size_t slot = 0; slot < positions->slots; slot++)
        effects[slot] =
            clicks ? fmax(exp(effects[slot] - best), least_factor) : effects[slot] - best;
}

void pa_positions_discount(const pa_positions *positions, const double *effects,
                           pa_observation *seen, double forecast) {
    const double effect = effects[slot_of(seen)];
    const double least = positions->seen.least;
    if (!is_like_clicks(positions)) {
        seen->reward = fmin(seen->reward - effect, positions->seen.most);
    } else if (seen->reward == least && effect < 1) {
        const pa_moments *rewards = &positions->seen.rewards;
        const double usual = 1 - positions->seen.at_least / rewards->count;
        const double lift = forecast > least ? (forecast - least) / (rewards->mean - least) : 1;
        const double chance = fmin(usual * lift, 0.95);
        seen->weight *= effect * (1 - chance) / (1 - effect * chance);
    }
}
