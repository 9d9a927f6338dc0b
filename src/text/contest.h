/* What `pullarm llm` plays: a game, and the models and policies that meet it. */
#ifndef PA_TEXT_CONTEST_H
#define PA_TEXT_CONTEST_H

#include "bandit/policy_type.h"
#include "base/pool.h"
#include "text/match.h"
#include "text/scores.h"

extern const pa_component pa_llm_settings;

typedef struct pa_baseline {
    const pa_policy_type *type;
    char *label;
    pullarm_value *options;
} pa_baseline;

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

/* Fills an empty card with a policy's episodes. `pool` may be NULL. */
pullarm_status pa_baseline_play(const pa_baseline *baseline, pa_card *card, pa_pool *pool);
/* The same, faster, for Gaussian `thompson` with these resolved options and no dataset. */
pullarm_status pa_lockstep_play(const pullarm_value *options, pa_card *card, pa_pool *pool);
/* The first rollout's policy has the seed that `pullarm run` would give it on the same rows. */
uint64_t pa_baseline_seed(const pullarm_text_game *game, pa_deal deal);

struct pullarm_llm_results {
    pa_contest contest;
    pa_card *cards; /* the models', then the baselines' */
    size_t card_count;
    pullarm_value *summary; /* what --json prints, without the agents' episodes */
};

/* pullarm_llm, apart from writing the results down. */
pullarm_status pa_llm_play(const pullarm_value *settings, const pullarm_observer *observer,
                           pullarm_llm_results *results);
void pa_llm_write(const pullarm_llm_results *results, pa_text *json);

#endif
