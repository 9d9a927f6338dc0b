/* A text game's settings, shared by all its episodes. */
#ifndef PA_LLM_GAME_H
#define PA_LLM_GAME_H

#include "datasets/dataset.h"
#include "pullarm/text.h"

enum { PA_MAX_PROMPT_BYTES = 1 << 20 };

/* Two entries: the game without a dataset, then the game with one. */
extern pa_registry pa_text_games;

static inline pa_schema pa_text_game_schema(bool contextual) {
    return pa_registry_schema(&pa_text_games, pa_registry_at(&pa_text_games, contextual));
}

struct pullarm_text_game {
    pullarm_value *options;         /* resolved, with a seed */
    const pullarm_dataset *dataset; /* NULL for the multi-armed bandit */
    pullarm_value *arm_names;       /* a list, empty unless a dataset names its arms */
    size_t arms, turns;
    double sigma;
    uint64_t seed;
    bool strict, summarise;
    pa_text rules; /* what the first message opens with */
};

#endif
