/* What can be said of log Z where the objects are not all listed, and of what the sampler has lost.
 *
 * A trajectory's R P_B / P_F is an importance weight, whose mean is Z. A sampler that has lost a
 * mode never shows the weights that it would give, so they bound Z from below only. Trajectories
 * drawn backward from draws of the target have reciprocal weights of mean 1 / Z at most, and bound
 * it from above. */
#ifndef PA_FLOW_TRAIN_ESTIMATE_H
#define PA_FLOW_TRAIN_ESTIMATE_H

#include "flow/train/sampler.h"

/* For one condition. NaN stands for what is not known. */
typedef struct pa_flow_estimate {
    size_t trajectories;
    double log_z, low, high;
    double seen; /* the log of the sum of the rewards seen, for discrete objects */
    double elbo, ess, trajectory_tv;
} pa_flow_estimate;

/* Fills one for each condition. */
pullarm_status pa_sampler_estimate(pullarm_flow_sampler *sampler, const pullarm_observer *observer,
                                   pa_flow_estimate *estimates);

/* bound.c */

/* The log of a number that the mean of independent draws' distribution is below with a chance of at
 * most `risk`, whatever its tail. It takes the draws' logarithms, of which any may be -inf. */
double pa_log_mean_at_least(const double *logs, size_t count, double risk);

/* coverage.c */

/* Puts into a map how many good objects seen are now drawn far too seldom, given each condition's
 * log Z, and says so if they matter. */
pullarm_status pa_sampler_check_coverage(pullarm_flow_sampler *sampler, const double *log_zs,
                                         const pullarm_observer *observer, pullarm_value *map);

#endif
