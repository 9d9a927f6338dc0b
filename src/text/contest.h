/* What `pullarm llm` plays: a game, and the models and policies that meet it. */
#ifndef PA_TEXT_CONTEST_H
#define PA_TEXT_CONTEST_H

#include "text/baseline.h"
#include "text/tournament.h"

extern const pa_component pa_llm_settings;

typedef struct pa_contest {
    pullarm_value *settings; /* resolved */
    pullarm_dataset *dataset;
    pullarm_text_game *game;
    size_t examples, rollouts;
    pa_baseline *baselines;
    size_t baseline_count;
    pa_tournament tournament; /* without models, it stays empty */
} pa_contest;

/* Checks all that can be checked without a request, and resumes what was played before. Call
 * pa_contest_free afterwards, whether or not this succeeded. */
pullarm_status pa_contest_prepare(pa_contest *contest, const pullarm_value *settings,
                                  const pullarm_observer *observer);
void pa_contest_free(pa_contest *contest);

#endif
