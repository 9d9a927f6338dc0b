/* A policy that plays the episodes that the models play. */
#ifndef PA_LLM_BASELINES_BASELINE_H
#define PA_LLM_BASELINES_BASELINE_H

#include "bandit/policy_type.h"
#include "base/pool.h"
#include "llm/baselines/gittins.h"

typedef struct pa_baseline {
    const pa_policy_type *type; /* NULL for the Gittins index, which needs to know the game */
    pa_gittins gittins;
    char *label;
    pullarm_value *options;  /* those that were set */
    pullarm_value *resolved; /* all but the seed, once it has been briefed */
} pa_baseline;

/* `item` is spelt out, and names a policy, "tuned_ucb" or "gittins". Call pa_baseline_free
 * afterwards, whether or not this succeeded. */
pullarm_status pa_baseline_init(pa_baseline *baseline, const pullarm_value *item);
void pa_baseline_free(pa_baseline *baseline);

/* Tells it what the prompt tells a model, and tries its options out. */
pullarm_status pa_baseline_brief(pa_baseline *baseline, const pullarm_text_game *game);

static inline const char *pa_baseline_type(const pa_baseline *baseline) {
    return baseline->type ? baseline->type->component.name : "gittins";
}

/* The first episodes of a split: by example, then by rollout. */
typedef struct pa_deals {
    const pullarm_text_game *game;
    bool train;
    size_t examples, rollouts;
} pa_deals;

typedef pullarm_status pa_board_visitor(void *user, pa_deal deal, const pa_board *board);

/* Shows `visit` each episode once it is over. `pool` may be NULL. */
pullarm_status pa_baseline_play(const pa_baseline *baseline, pa_deals deals, pa_pool *pool,
                                pa_board_visitor *visit, void *user);

#endif
