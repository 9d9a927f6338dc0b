/* A policy plays the episodes that the models play. */
#include "bandit/policy.h"
#include "text/contest.h"

#include <string.h>

uint64_t pa_baseline_seed(const pullarm_text_game *game, pa_deal deal) {
    const uint64_t first = pa_deal_seed(game, deal);
    return deal.rollout ? pa_rng_at(pa_rng_from(first, "rollouts"), deal.rollout).state >> 11
                        : first;
}

/* Makes *policy one that has learned nothing. Reading options costs more than a short episode, so
 * a policy that allows it is reused. */
static pullarm_status renew(const pa_baseline *baseline, const pa_shape *shape, uint64_t seed,
                            pullarm_policy **policy) {
    if (*policy && baseline->type->context_free) {
        (*policy)->draws = pa_rng_from(seed, "choices");
        (*policy)->choices = 0;
        return pa_policy_restart(*policy);
    }
    pullarm_policy_destroy(*policy);
    *policy = NULL;
    pullarm_value *options;
    PA_TRY(pa_value_copy(baseline->options, &options));
    pa_put_integer(options, "seed", (int64_t)seed);
    pullarm_status status = pa_value_status(options);
    if (!status)
        status = pullarm_policy_create(baseline->type->component.name, options, policy);
    pullarm_value_destroy(options);
    return status ? status : pa_policy_bind(*policy, shape);
}

static pullarm_status play_episode(pullarm_policy *policy, pa_board *board) {
    const pa_context bare = {.arms = board->game->arms};
    const pa_context *context = board->dataset ? &board->row.context : &bare;
    uint32_t arm = 0;
    const pullarm_choices choice = {.arms = &arm, .k = 1};
    while (!pa_board_is_over(board)) {
        PA_TRY(pa_policy_choose(policy, context, &choice));
        const pa_observation seen = pa_observe(context, arm, pa_board_play(board, arm)->reward);
        PA_TRY(pa_policy_learn(policy, &seen, 1, 1));
        PA_TRY(pa_board_advance(board));
    }
    return PULLARM_OK;
}

static bool is_gaussian_thompson(const pullarm_policy *policy) {
    return strcmp(policy->type->component.name, "thompson") == 0 &&
           pa_is(policy->options, "likelihood", "gaussian") && policy->selector.epsilon == 0;
}

static pullarm_status play_all(const pa_baseline *baseline, pa_card *card, pa_pool *pool,
                               pa_board *board, pullarm_policy **policy) {
    const pullarm_text_game *game = card->game;
    const pa_shape shape = game->dataset ? game->dataset->shape : (pa_shape){.arms = game->arms};
    PA_TRY(pa_board_init(board, game));
    PA_TRY(renew(baseline, &shape, 0, policy));
    if (!game->dataset && is_gaussian_thompson(*policy))
        return pa_lockstep_play((*policy)->options, card, pool);
    for (pa_deal deal = {0}; deal.index < card->examples; deal.index++)
        for (deal.rollout = 0; deal.rollout < card->rollouts; deal.rollout++) {
            PA_TRY(pa_board_deal(board, deal));
            PA_TRY(renew(baseline, &shape, pa_baseline_seed(game, deal), policy));
            PA_TRY(play_episode(*policy, board));
            pa_card_add(card, board);
            PA_TRY(pa_pool_advance(pool, 1));
        }
    return PULLARM_OK;
}

pullarm_status pa_baseline_play(const pa_baseline *baseline, pa_card *card, pa_pool *pool) {
    pa_board board;
    pullarm_policy *policy = NULL;
    const pullarm_status status = play_all(baseline, card, pool, &board, &policy);
    pullarm_policy_destroy(policy);
    pa_board_free(&board);
    return PA_WITHIN(status, "%s", baseline->label);
}
