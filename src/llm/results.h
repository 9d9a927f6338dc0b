/* Plays a contest, and tells how it went. */
#ifndef PA_LLM_RESULTS_H
#define PA_LLM_RESULTS_H

#include "llm/contest.h"

struct pullarm_llm_results {
    pa_contest contest;
    pa_card *cards; /* the models', then the baselines' */
    size_t card_count;
    pullarm_value *summary; /* what --json prints, without the agents' episodes */
};

/* pullarm_llm, apart from writing the results down. `results` starts out zeroed. */
pullarm_status pa_llm_play(const pullarm_value *settings, const pullarm_observer *observer,
                           pullarm_llm_results *results);

/* Appends what --json prints. */
void pa_llm_write(const pullarm_llm_results *results, pa_text *json);

#endif
