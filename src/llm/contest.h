/* What `pullarm llm` plays: a game, and the models and policies that meet it. */
#ifndef PA_LLM_CONTEST_H
#define PA_LLM_CONTEST_H

#include "llm/baselines/baseline.h"
#include "llm/tournament.h"

typedef struct pa_contest {
    pullarm_value *settings;             /* resolved */
    const pa_dataset_type *dataset_type; /* NULL for the game without a dataset */
    pullarm_dataset *dataset;
    pullarm_text_game *game;
    size_t examples, rollouts;
    pa_baseline *baselines;
    size_t baseline_count;
    bool usual_baselines;
    pa_tournament tournament;
    size_t reference; /* the agent that the others are compared with */
} pa_contest;

/* The agents are the models, then the baselines. */
static inline size_t pa_agent_count(const pa_contest *contest) {
    return contest->tournament.model_count + contest->baseline_count;
}
const char *pa_agent_name(const pa_contest *contest, size_t agent);

/* Checks what needs neither the dataset nor the folder. Call pa_contest_free afterwards, whether or
 * not this succeeded. */
pullarm_status pa_contest_read(pa_contest *contest, const pullarm_value *settings);
/* Given the same settings, checks all else that needs no request, and resumes what was played. */
pullarm_status pa_contest_prepare(pa_contest *contest, const pullarm_value *settings,
                                  const pullarm_observer *observer);
void pa_contest_free(pa_contest *contest);

#endif
