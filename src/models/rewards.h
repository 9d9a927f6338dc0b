/* What rewards can be believed. A few rewards far beyond all others may be prizes or typing errors,
 * and only repetition tells which. So each is drawn in towards the rest (winsorised) until enough
 * others confirm it. "Enough" grows as the root of the rewards seen, so whatever keeps happening
 * counts in full in the end. */
#ifndef PA_MODELS_REWARDS_H
#define PA_MODELS_REWARDS_H

#include "base/memory.h"

#include <math.h>

enum { PA_TAIL_LENGTH = 64 };

/* One end of the rewards. Those of the lower end are negated. */
typedef struct pa_tail {
    double weight; /* of the rewards that were not at the other end */
    double listed, largest[PA_TAIL_LENGTH];
} pa_tail;

/* Numbers only, so it can be stored as it is. Start from {0}. */
typedef struct pa_rewards {
    pa_tail upper, lower;
    double weight;
    double least, most; /* the extremes that are confirmed */
    double floor, ceiling;
} pa_rewards;

void pa_rewards_add(pa_rewards *rewards, double reward, double weight);

static inline double pa_believed(const pa_rewards *rewards, double reward) {
    return PA_MAX(rewards->floor, PA_MIN(reward, rewards->ceiling));
}

static inline double pa_rewards_range(const pa_rewards *rewards) {
    return rewards->most - rewards->least;
}

/* Adds `weight` to *seen, and returns the newcomer's share of a mean in which each observation
 * counts as the square of its rank in time. That suits errors, of which the early ones are stale.
 */
static inline double pa_fading_share(double *seen, double weight) {
    *seen += weight;
    return 3 * weight / (*seen + 2 * weight);
}

/* The mean square of a model's recent errors. Numbers only; start from {0}. */
typedef struct pa_errors {
    double squares, weight;
} pa_errors;

static inline void pa_errors_add(pa_errors *errors, double error, double weight) {
    errors->squares += pa_fading_share(&errors->weight, weight) * (error * error - errors->squares);
}

/* Their root mean square, which is taken to be 1 until there has been one. */
static inline double pa_errors_size(const pa_errors *errors) {
    return errors->squares > 0 ? sqrt(errors->squares) : 1;
}

#endif
