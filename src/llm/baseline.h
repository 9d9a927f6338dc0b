/* A policy that plays the episodes that the models play. */
#ifndef PA_LLM_BASELINE_H
#define PA_LLM_BASELINE_H

#include "bandit/policy_type.h"
#include "base/pool.h"
#include "llm/scores.h"

typedef struct pa_baseline {
    const pa_policy_type *type;
    char *label;
    pullarm_value *options;  /* those that were set */
    pullarm_value *resolved; /* all but the seed, once it has been briefed */
} pa_baseline;

/* `item` is spelt out, and names a policy or "tuned_ucb". Call pa_baseline_free afterwards,
 * whether or not this succeeded. */
pullarm_status pa_baseline_init(pa_baseline *baseline, const pullarm_value *item);
void pa_baseline_free(pa_baseline *baseline);

/* Tells it what the prompt tells a model, and tries its options out. */
pullarm_status pa_baseline_brief(pa_baseline *baseline, const pullarm_text_game *game);

/* Fills an empty card with its episodes. `pool` may be NULL. */
pullarm_status pa_baseline_play(const pa_baseline *baseline, pa_card *card, pa_pool *pool);

#endif
