/* Off-policy estimators, in one pass and constant memory.
 *
 * Each is a function of the means of six terms, so a ledger keeps those means and their
 * covariances, and every value, interval and comparison with the logger follows from it. */
#ifndef PA_OFFLINE_ESTIMATORS_H
#define PA_OFFLINE_ESTIMATORS_H

#include "base/memory.h"
#include "base/stats.h"

#include <stdbool.h>

typedef enum pa_estimator {
    PA_REPLAY, /* Li, Chu, Langford and Wang 2011; it has a ledger of its own */
    PA_IPS,    /* Horvitz and Thompson 1952 */
    PA_SNIPS,  /* Swaminathan and Joachims 2015 */
    PA_DM,
    PA_DR,     /* Dudík, Langford and Li 2011 */
    PA_SWITCH, /* Wang, Agarwal and Dudík 2017 */
    PA_ESTIMATORS
} pa_estimator;

extern const char *const pa_estimator_names[PA_ESTIMATORS];

/* One decision, as one target policy π sees it. q is the reward model. */
typedef struct pa_scored {
    double reward;
    double weight;          /* π(a|x) / p, for the logged action a and its propensity p */
    double possible_weight; /* the same, had a been π's favourite */
    double predicted;       /* q(x, a) */
    double expected;        /* Σ π(b|x) q(x, b), over all actions */
} pa_scored;

enum { PA_TERMS = 6 };

/* Start from {.threshold = τ}: `switch` trusts the model alone where a weight is above τ. */
typedef struct pa_ledger {
    double threshold;
    double rows, means[PA_TERMS], products[PA_TERMS][PA_TERMS]; /* of deviations; lower triangle */
    size_t matches, switched;      /* rows with a weight above 0, and above τ */
    double kept_sum, kept_squares; /* of the weights up to τ */
    double largest_weight, possible_weight;
} pa_ledger;

void pa_ledger_add(pa_ledger *ledger, const pa_scored *row);
/* Adds rows of one weight and no predictions, which need only their rewards' moments. */
void pa_ledger_add_alike(pa_ledger *ledger, const pa_moments *rewards, double weight);

typedef struct pa_range {
    double least, most;
} pa_range;

static inline void pa_range_add(pa_range *range, double x) {
    range->least = PA_MIN(range->least, x);
    range->most = PA_MAX(range->most, x);
}

static inline double pa_range_end(pa_range range, double side) {
    return side > 0 ? range.most : range.least;
}

/* What an interval assumes. */
typedef struct pa_bounds {
    double confidence;
    pa_range rewards, predictions;
    /* What the target is expected to gain by learning from the rows that score it. The interval is
     * longer by this much, on that side. */
    double training_gain;
} pa_bounds;

typedef struct pa_interval {
    double value, low, high;
} pa_interval;

typedef struct pa_estimate {
    pa_interval value;      /* NaN where nothing matched and the estimator needs a match */
    pa_interval difference; /* from the logger, on the same rows */
    double standard_error;  /* the textbook's, for those who want the plain normal interval */
    double ess;
} pa_estimate;

pa_estimate pa_ledger_estimate(const pa_ledger *ledger, pa_estimator estimator,
                               const pa_bounds *bounds);

/* The mean weight is 1 if the propensities are right and the logger takes every action that the
 * target does. */
double pa_mean_weight(const pa_ledger *ledger);
/* True if it is further from 1 than chance explains. */
bool pa_weights_are_off(const pa_ledger *ledger);

#endif
