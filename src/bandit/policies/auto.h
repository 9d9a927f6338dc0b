/* The state of auto, glm, forest and kernel. */
#ifndef PA_BANDIT_POLICIES_AUTO_H
#define PA_BANDIT_POLICIES_AUTO_H

#include "bandit/committee/shortlist.h"
#include "bandit/payouts.h"

typedef struct pa_auto {
    pa_committee committee;
    pa_shortlist shortlist;
    pa_payouts payouts;
    double exploration_rate;
    uint64_t first_time; /* the observations that it was loaded with */
    bool linear;         /* its generalised linear model sees the features */
} pa_auto;

pullarm_status pa_auto_learn(void *state, const pa_observation *seen);

/* Loads a state of format 1 into one fresh from `init`. */
void pa_auto_migrate(pa_auto *self, pa_store *store);

#endif
