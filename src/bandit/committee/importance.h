/* Which features a committee's forecasts depend on. */
#ifndef PA_BANDIT_COMMITTEE_IMPORTANCE_H
#define PA_BANDIT_COMMITTEE_IMPORTANCE_H

#include "bandit/committee/committee.h"

/* Adds to zeroed shares[shared_width + per_arm_width]. They sum to 1, unless no feature matters.
 *
 * A share is in proportion to the feature's total effect (Jansen 1999): the mean squared change in
 * the forecast for a remembered row, when that feature takes another row's value. */
pullarm_status pa_committee_importances(pa_committee *committee, double *shares);

#endif
