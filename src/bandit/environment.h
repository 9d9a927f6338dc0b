/* Scoring a choice against every arm's reward. */
#ifndef PA_BANDIT_ENVIRONMENT_H
#define PA_BANDIT_ENVIRONMENT_H

#include "base/error.h"

#include <math.h>

typedef struct pa_payoff {
    double regret;        /* the k largest rewards minus those that were played */
    double random_regret; /* what a uniform choice would be expected to lose */
    double possible;      /* the k largest rewards */
} pa_payoff;

/* Sums of the same rewards in two orders differ by their rounding. That is no regret, and must not
 * decide a ranking. */
static inline double pa_shortfall(double best, double earned) {
    return best - earned > 1e-14 * fabs(best) ? best - earned : 0;
}

/* `eligible` may be NULL. `room` holds k entries. */
pa_payoff pa_payoff_of(const double *rewards, const uint8_t *eligible, size_t arms,
                       const uint32_t *played, size_t k, uint32_t *room);

#endif
