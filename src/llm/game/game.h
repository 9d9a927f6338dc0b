/* A text game's settings, shared by all its episodes. */
#ifndef PA_LLM_GAME_GAME_H
#define PA_LLM_GAME_GAME_H

#include "datasets/dataset.h"
#include "llm/game/command.h"
#include "pullarm/text.h"

enum { PA_MAX_PROMPT_BYTES = 1 << 20 };

/* Two entries: the game without a dataset, then the game with one. */
extern pa_registry pa_text_games;

static inline pa_schema pa_text_game_schema(bool contextual) {
    return pa_registry_schema(&pa_text_games, pa_registry_at(&pa_text_games, contextual));
}

/* Whether a name stands for the game without a dataset, with a preset's options. */
bool pa_is_game_preset(const char *name);

/* Whether an option only changes how the game is told and a reply read. Games that differ in such
 * options alone have the same instances and luck, so their episodes can be paired. */
bool pa_is_wording_option(const char *name);

struct pullarm_text_game {
    pullarm_value *options;         /* resolved, with a seed */
    const pullarm_dataset *dataset; /* NULL for the multi-armed bandit */
    pullarm_value *arm_names;       /* a list, empty unless a dataset names its arms */
    size_t arms, turns;
    uint64_t seed;

    /* Without a dataset: */
    bool bernoulli;
    double sigma;  /* for Bernoulli rewards the most that it can be */
    double *means; /* [arms], which each instance shuffles; NULL if it draws its own */

    bool strict, summarise, chain_of_thought;
    pa_syntax syntax;
    char verb[16];        /* and a blank: what a command starts with, unless there is a pattern */
    pullarm_value *tools; /* a list for the requests, or NULL if moves are made in text */
    pa_text rules;        /* what the first message opens with */
};

#endif
