/* Plays a contest, and tells how it went. */
#ifndef PA_LLM_RESULTS_H
#define PA_LLM_RESULTS_H

#include "llm/contest.h"
#include "llm/scores.h"

struct pullarm_llm_results {
    pa_contest contest;
    pa_card *cards; /* the models', then the baselines'; NULL after a dry run */
    size_t card_count;
    pullarm_value *summary; /* what --json prints; the agents' episodes are lazy */
};

/* Plays the contest, which has been prepared. The rest of `results` starts out zeroed. `observer`
 * hears what is about to be sent; what is noticed in play goes to the contest's. */
pullarm_status pa_llm_play(pullarm_llm_results *results, const pullarm_observer *observer);

#endif
