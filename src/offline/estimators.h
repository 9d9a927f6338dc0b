/* Off-policy estimates and their intervals, from a ledger. */
#ifndef PA_OFFLINE_ESTIMATORS_H
#define PA_OFFLINE_ESTIMATORS_H

#include "offline/ledger.h"

typedef enum pa_estimator {
    PA_REPLAY, /* Li, Chu, Langford and Wang 2011 */
    PA_IPS,    /* Horvitz and Thompson 1952 */
    PA_SNIPS,  /* Swaminathan and Joachims 2015 */
    PA_DM,
    PA_DR,     /* Dudík, Langford and Li 2011 */
    PA_SWITCH, /* Wang, Agarwal and Dudík 2017 */
    PA_MIPS,   /* Saito and Joachims 2022, with the model's correction of Saito et al. 2023 */
    PA_PSEUDO_INVERSE, /* the pseudo-inverse estimator of Swaminathan et al. 2017 */
    PA_ESTIMATORS
} pa_estimator;

extern const char *const pa_estimator_names[PA_ESTIMATORS];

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

/* What an interval assumes, and how sure it is to be. */
typedef struct pa_bounds {
    double confidence;
    size_t comparisons; /* differences whose intervals are to hold together */
    bool anytime;       /* they are to hold at every length of the log together */

    pa_range rewards, predictions;
    bool independent; /* each row is a unit */
    /* The most mass that one draw of an arm carries, with a low reward and with a high one. */
    pa_range heft;
    /* What the target is expected to gain by learning from the rows that score it. The interval is
     * longer by this much, on that side. */
    double training_gain;
    double fold_covariance; /* the variance that it adds, as a share of the rows' own */
} pa_bounds;

typedef struct pa_interval {
    double value, low, high;
} pa_interval;

typedef struct pa_estimate {
    pa_interval value;       /* NaN where nothing matched and the estimator needs a match */
    pa_interval difference;  /* from the logger, on the same rows */
    double logger;           /* its value on them */
    double standard_error;   /* the textbook's, for those who want the plain normal interval */
    double difference_error; /* likewise */
    double ess;
} pa_estimate;

/* replay, mips and pi each take a ledger of their own weights. */
pa_estimate pa_ledger_estimate(const pa_ledger *ledger, pa_estimator estimator,
                               const pa_bounds *bounds);

/* The logger's own mean reward. */
pa_interval pa_ledger_logger(const pa_ledger *ledger, const pa_bounds *bounds);

/* The deviations from its value to the limits of a difference, in a large log. */
double pa_critical_value(const pa_ledger *ledger, const pa_bounds *bounds);

/* The mean weight is 1 if the propensities are right and the logger takes every action that the
 * target does. */
double pa_mean_weight(const pa_ledger *ledger);
/* True if it is further from 1 than chance explains. */
bool pa_weights_are_off(const pa_ledger *ledger, const pa_bounds *bounds);
/* The groups that have rows: the units, unless there are more than PA_MAX_GROUPS. */
size_t pa_ledger_units(const pa_ledger *ledger);

#endif
