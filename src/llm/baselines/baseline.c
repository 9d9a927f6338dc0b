#include "llm/baselines/baseline.h"

#include "bandit/policy.h"
#include "base/item.h"
#include "base/memory.h"

#include <string.h>

pullarm_status pa_baseline_init(pa_baseline *baseline, const pullarm_value *item) {
    const char *type = pa_get_string(item, "name");
    const char *label = pa_item_label(item);
    const bool tuned = strcmp(type, "tuned_ucb") == 0;
    *baseline = (pa_baseline){.label = pa_copy_text(label, strlen(label))};
    if (!baseline->label)
        return PULLARM_NO_MEMORY;
    PA_TRY(pullarm_value_parse(tuned ? "{exploration_rate: 0.1}" : "{}", &baseline->options));
    if (strcmp(type, "gittins") == 0)
        return PULLARM_OK;
    return pa_registry_find(&pa_policies, tuned ? "ucb1" : type,
                            (const pa_component **)&baseline->type);
}

void pa_baseline_free(pa_baseline *baseline) {
    PA_FREE_ALL(baseline->label, baseline->gittins.table);
    pullarm_value_destroy(baseline->options);
    pullarm_value_destroy(baseline->resolved);
}

static pullarm_status suggest_options(const pa_baseline *baseline, const pullarm_text_game *game) {
    const pa_policy_type *type = baseline->type;
    const pullarm_value *defaults = game->dataset ? game->dataset->policy_defaults : NULL;
    const pullarm_value turns = {.type = PULLARM_INTEGER, .integer = (int64_t)game->turns};
    const pullarm_value noise = {.type = PULLARM_REAL, .real = game->sigma};
    for (size_t i = 0; defaults && i < defaults->count; i++)
        PA_TRY(pa_policy_suggest(type, baseline->options, defaults->items[i]->key,
                                 defaults->items[i]));
    if (!game->dataset)
        PA_TRY(pa_policy_suggest(type, baseline->options, "noise_std", &noise));
    if (game->bernoulli)
        PA_TRY(pa_policy_suggest(type, baseline->options, "likelihood",
                                 pa_member(game->options, "distribution")));
    return pa_policy_suggest(type, baseline->options, "horizon", &turns);
}

pullarm_status pa_baseline_brief(pa_baseline *baseline, const pullarm_text_game *game) {
    if (!baseline->type) {
        PA_TRY(pullarm_value_parse("{}", &baseline->resolved));
        return pa_gittins_init(&baseline->gittins, game);
    }
    PA_TRY(suggest_options(baseline, game));
    if (pa_find_real(baseline->options, "k") > 1 || pa_has(baseline->options, "seed"))
        return PA_INVALID("%s: the game sets k, which is 1, and the seed, which `seed=S` names",
                          baseline->label);
    pullarm_policy *policy = NULL;
    PA_TRY(pullarm_policy_create(baseline->type->component.name, baseline->options, &policy));
    const pullarm_status status = pa_value_copy(policy->options, &baseline->resolved);
    pa_remove(baseline->resolved, "seed");
    pullarm_policy_destroy(policy);
    return status;
}

/* The first rollout's policy has the seed that `pullarm run` would give it on the same rows. */
static uint64_t seed_of(const pullarm_text_game *game, pa_deal deal) {
    const uint64_t first = pa_deal_seed(game, deal);
    return deal.rollout ? pa_rng_at(pa_rng_from(first, "rollouts"), deal.rollout).state >> 11
                        : first;
}

/* Makes *policy one that has learned nothing. Reading options costs more than a short episode, so
 * a policy that allows it is reused. */
static pullarm_status renew(const pa_baseline *baseline, const pa_shape *shape, uint64_t seed,
                            pullarm_policy **policy) {
    if (*policy && baseline->type->context_free) {
        pa_draws_init(&(*policy)->draws, seed);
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

static pullarm_status play_by_policy(pullarm_policy *policy, pa_board *board, pa_pool *pool) {
    const pa_context bare = {.arms = board->game->arms};
    const pa_context *context = board->dataset ? &board->row.context : &bare;
    uint32_t arm = 0;
    const pullarm_choices choice = {.arms = &arm, .k = 1};
    while (!pa_board_is_over(board)) {
        PA_TRY(pa_policy_choose(policy, context, &choice));
        const pa_observation seen = pa_observe(context, arm, pa_board_play(board, arm)->reward);
        PA_TRY(pa_policy_learn(policy, &seen, 1, 1));
        PA_TRY(pa_board_advance(board));
        if (board->totals.turns % 256 == 0) /* so that a long episode can be interrupted */
            PA_TRY(pa_pool_advance(pool, 0));
    }
    return PULLARM_OK;
}

static pullarm_status play_episode(const pa_baseline *baseline, uint64_t seed, pa_board *board,
                                   pa_pool *pool, pullarm_policy **policy) {
    const pullarm_text_game *game = board->game;
    if (baseline->type) {
        const pa_shape shape =
            game->dataset ? game->dataset->shape : (pa_shape){.arms = game->arms};
        PA_TRY(renew(baseline, &shape, seed, policy));
        return play_by_policy(*policy, board, pool);
    }
    for (pa_rng ties = pa_rng_from(seed, "ties"); !pa_board_is_over(board);)
        pa_board_play(board, pa_gittins_choose(&baseline->gittins, board, &ties));
    return PULLARM_OK;
}

pullarm_status pa_baseline_play(const pa_baseline *baseline, pa_deals deals, pa_pool *pool,
                                pa_board_visitor *visit, void *user) {
    pa_board board;
    pullarm_policy *policy = NULL;
    pullarm_status status = pa_board_init(&board, deals.game);
    for (size_t i = 0; !status && i < deals.examples * deals.rollouts; i++) {
        const pa_deal deal = {deals.train, i / deals.rollouts, i % deals.rollouts};
        status = pa_board_deal(&board, deal);
        if (!status)
            status = play_episode(baseline, seed_of(deals.game, deal), &board, pool, &policy);
        if (!status)
            status = visit(user, deal, &board);
        if (!status)
            status = pa_pool_advance(pool, 1);
    }
    pullarm_policy_destroy(policy);
    pa_board_free(&board);
    return PA_WITHIN(status, "%s", baseline->label);
}
