/* History that was summed into counts has few rows, each of which stands for many alike. Had those
 * come one by one, a model would have met each context often before most of them. Judged once, on a
 * first meeting, the models that tell contexts apart would get no credit for that. */
#ifndef PA_BANDIT_COMMITTEE_REPEATS_H
#define PA_BANDIT_COMMITTEE_REPEATS_H

#include "bandit/committee/committee.h"

/* If most of the history's weight is such counts, sets the blend by how well the fitted models know
 * each repeated context. Heavy rows whose contexts all differ, as in a sample, change nothing. */
pullarm_status pa_blend_by_repeats(pa_committee *committee);

#endif
