/* The finite-horizon Gittins index (Gittins 1979; Niño-Mora 2011): the highest fee for each pull at
 * which it is worth pulling an arm once, and then for as long as that pays, in the turns that are
 * left. Its prior is U(0, 1) for Bernoulli rewards, and for Gaussian ones the normal with the same
 * mean and variance. */
#ifndef PA_LLM_BASELINES_GITTINS_H
#define PA_LLM_BASELINES_GITTINS_H

#include "llm/game/board.h"

/* The table of Bernoulli indices grows with the cube of the turns. */
enum { PA_GITTINS_USUAL_TURNS = 200, PA_GITTINS_MAX_TURNS = 500 };

typedef struct pa_gittins {
    const pullarm_text_game *game;
    double prior_pulls; /* what a Gaussian prior is worth */
    /* By an arm's pulls and the turns left: its bonus over its mean; or by its wins too: its index.
     */
    float *table;
} pa_gittins;

/* Free `table` afterwards, whether or not this succeeded. */
pullarm_status pa_gittins_init(pa_gittins *gittins, const pullarm_text_game *game);

/* `pulls` + `left` is at most the game's turns, and `left` at least 1. */
double pa_gittins_index(const pa_gittins *gittins, size_t pulls, double sum, size_t left);

/* The arm with the highest index; among equals, any. */
uint32_t pa_gittins_choose(const pa_gittins *gittins, const pa_board *board, pa_rng *rng);

#endif
