#include "bandit/sketch.h"

#include "base/memory.h"
#include "base/random.h"

#include <math.h>
#include <string.h>

/* Every row that is learned or scored is hashed, so this spends one product on a feature. Zeros add
 * nothing, which makes a dense vector's hash that of its sparse form. */
static uint32_t context_of(pa_vector x) {
    uint64_t hash = 0;
    for (size_t i = 0; i < x.count; i++) {
        const float value = x.values[i] + 0.0F;
        uint32_t bits;
        memcpy(&bits, &value, sizeof bits);
        const uint64_t column = pa_vector_column(x, i) + 0x9E3779B97F4A7C15U;
        hash += bits * (column * column * column);
    }
    return (uint32_t)pa_mix(hash);
}

static uint32_t outcome_of(const pa_observation *seen) {
    const float reward = (float)seen->reward + 0.0F; /* as a log would write it */
    uint32_t bits;
    memcpy(&bits, &reward, sizeof bits);
    return (uint32_t)pa_mix((uint64_t)(seen->arm + 1) << 32 | bits);
}

/* The first entry whose context is not below this one. */
static size_t place_of(const pa_sketch *sketch, uint32_t context) {
    size_t low = 0;
    size_t high = sketch->count;
    if (high && sketch->entries[high - 1].context < context)
        return high;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (sketch->entries[middle].context < context)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add(pa_sketch *sketch, struct pa_sketched entry) {
    const size_t at = place_of(sketch, entry.context);
    if (at < sketch->count && sketch->entries[at].context == entry.context) {
        sketch->entries[at].outcomes += entry.outcomes;
    } else if (at < PA_SKETCH_SIZE) {
        sketch->count += sketch->count < PA_SKETCH_SIZE;
        memmove(sketch->entries + at + 1, sketch->entries + at,
                (sketch->count - 1 - at) * sizeof entry);
        sketch->entries[at] = entry;
    }
}

void pa_sketch_add(pa_sketch *sketch, const pa_observation *seen) {
    add(sketch, (struct pa_sketched){context_of(seen->shared), outcome_of(seen)});
}

void pa_sketch_describe(const pa_sketch *sketch, pullarm_value *list) {
    for (size_t i = 0; i < sketch->count; i++)
        pa_put_integer(
            list, NULL,
            (int64_t)((uint64_t)sketch->entries[i].context << 32 | sketch->entries[i].outcomes));
}

void pa_sketch_restore(pa_sketch *sketch, const pullarm_value *list) {
    for (size_t i = 0; i < pullarm_value_count(list); i++) {
        const uint64_t bits = (uint64_t)pullarm_value_integer(pullarm_value_at(list, i));
        add(sketch, (struct pa_sketched){(uint32_t)(bits >> 32), (uint32_t)bits});
    }
}

void pa_likeness_add(pa_likeness *likeness, const pa_sketch *sketch, const pa_observation *row) {
    const uint32_t context = context_of(row->shared);
    const size_t at = place_of(sketch, context);
    likeness->sampled += at < sketch->count;
    if (at == sketch->count || sketch->entries[at].context != context)
        return;
    likeness->entries[at].outcomes += outcome_of(row);
    likeness->entries[at].rows++;
    likeness->entries[at].log_chance += log(row->propensity > 0 ? row->propensity : 0.5);
}

/* At most the chance that fresh draws in one context give the same arms and rewards. Several rows
 * may do so in any order, and their counts by arm vary by the root of their number. */
static double chance_of_agreeing(double rows, double log_chance) {
    if (rows == 1)
        return exp(log_chance);
    const double variance = rows * (1 - exp(log_chance / rows));
    return fmin(exp(log_chance + rows * log(rows)), 1 / sqrt(fmax(2 * variance, 1)));
}

/* A bet on each context that its sum agrees. Three stakes are tried, since any share of the log may
 * be the policy's own. */
bool pa_likeness_holds(const pa_likeness *likeness, const pa_sketch *sketch) {
    static const double stakes[] = {0.05, 0.5, 0.99};
    for (size_t s = 0; s < PA_COUNT(stakes); s++) {
        double log_wealth = 0;
        for (size_t i = 0; i < sketch->count; i++) {
            const double rows = likeness->entries[i].rows;
            if (rows == 0)
                continue;
            const bool agrees = likeness->entries[i].outcomes == sketch->entries[i].outcomes;
            const double odds = 1 / chance_of_agreeing(rows, likeness->entries[i].log_chance);
            log_wealth += log1p(stakes[s] * ((agrees ? odds : 0) - 1));
        }
        if (log_wealth > log(3e4))
            return true;
    }
    return false;
}

double pa_likeness_familiar(const pa_likeness *likeness, const pa_sketch *sketch,
                            uint64_t observations) {
    if (sketch->count < PA_SKETCH_SIZE)
        return 0;
    const double contexts = PA_SKETCH_SIZE * 0x1p32 / sketch->entries[PA_SKETCH_SIZE - 1].context;
    double met = 0;
    for (size_t i = 0; i < PA_SKETCH_SIZE; i++)
        met += likeness->entries[i].rows;
    return met >= 10 && (double)observations < 5 * contexts ? met / likeness->sampled : 0;
}
