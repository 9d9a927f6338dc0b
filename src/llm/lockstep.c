/* Gaussian Thompson sampling, sixteen episodes at a time. Alone, an episode spends most of each
 * turn drawing a score for every arm; side by side, those draws fill vectors. The beliefs are the
 * policy's own, and an episode's draws depend on its seed alone. */
#include "bandit/policies/tally.h"
#include "base/memory.h"
#include "kernels/draws.h"
#include "llm/baseline.h"

#include <math.h>

typedef struct lockstep {
    pa_prior prior;
    pa_board boards[PA_DRAW_LANES];
    pa_lane_rngs rngs;
    pa_lane_beliefs *beliefs; /* [arms + 1] */
    float *deviations;        /* [turns + 1]: of the belief about an arm, by its pulls */
} lockstep;

static inline void believe(lockstep *self, size_t lane, size_t arm) {
    const pa_board *board = &self->boards[lane];
    const pa_posterior belief =
        pa_posterior_of(&self->prior, (pa_arm_tally){board->counts[arm], board->sums[arm]});
    self->beliefs[arm].means[lane] = (float)belief.mean;
    self->beliefs[arm].deviations[lane] = self->deviations[board->counts[arm]];
}

static pullarm_status deal_lane(lockstep *self, size_t lane, pa_deal deal) {
    const pullarm_text_game *game = self->boards[lane].game;
    PA_TRY(pa_board_deal(&self->boards[lane], deal));
    pa_rng rng = pa_rng_from(pa_baseline_seed(game, deal), "choices");
    for (size_t word = 0; word < 4; word++)
        self->rngs.state[word][lane] = (uint32_t)pa_rng_bits(&rng) | (word == 0);
    for (size_t arm = 0; arm < game->arms; arm++)
        believe(self, lane, arm);
    self->beliefs[game->arms].means[lane] = -INFINITY;
    return PULLARM_OK;
}

static pullarm_status play_next(lockstep *self, pa_card *card, size_t lanes, pa_pool *pool) {
    const pullarm_text_game *game = card->game;
    const pa_draws_kernels *kernels = pa_draws_kernels_for(pa_isa());
    for (size_t lane = 0, episode = card->filled; lane < lanes; lane++, episode++)
        PA_TRY(deal_lane(self, lane,
                         (pa_deal){false, episode / card->rollouts, episode % card->rollouts}));
    for (size_t turn = 0; turn < game->turns; turn++) {
        uint32_t best[PA_DRAW_LANES];
        kernels->best_draws(&self->rngs, self->beliefs, (game->arms + 1) / 2, best);
        for (size_t lane = 0; lane < lanes; lane++)
            pa_board_play(&self->boards[lane], best[lane]);
        for (size_t lane = 0; lane < lanes; lane++)
            believe(self, lane, best[lane]);
        PA_TRY(pa_check_in(pool, turn));
    }
    for (size_t lane = 0; lane < lanes; lane++)
        pa_card_add(card, &self->boards[lane]);
    return PULLARM_OK;
}

static pullarm_status play_all(lockstep *self, pa_card *card, pa_pool *pool) {
    const size_t episodes = card->examples * card->rollouts;
    PA_TRY(PA_ALLOC(self->beliefs, card->game->arms + 1));
    PA_TRY(PA_ALLOC(self->deviations, card->game->turns + 1));
    for (size_t pulls = 0; pulls <= card->game->turns; pulls++) {
        const pa_posterior belief = pa_posterior_of(&self->prior, (pa_arm_tally){(double)pulls, 0});
        self->deviations[pulls] = (float)self->prior.noise * sqrtf((float)belief.share);
    }
    for (size_t lane = 0; lane < PA_DRAW_LANES; lane++)
        PA_TRY(pa_board_init(&self->boards[lane], card->game));
    while (card->filled < episodes) {
        const size_t lanes = PA_MIN(episodes - card->filled, PA_DRAW_LANES);
        PA_TRY(play_next(self, card, lanes, pool));
        PA_TRY(pa_pool_advance(pool, lanes));
    }
    return PULLARM_OK;
}

pullarm_status pa_lockstep_play(const pa_baseline *baseline, pa_card *card, pa_pool *pool) {
    lockstep self = {.prior = pa_prior_read(baseline->resolved)};
    const pullarm_status status = play_all(&self, card, pool);
    for (size_t lane = 0; lane < PA_DRAW_LANES; lane++)
        pa_board_free(&self.boards[lane]);
    PA_FREE_ALL(self.beliefs, self.deviations);
    return status;
}
