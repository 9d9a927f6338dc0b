#include "llm/results.h"

#include "base/memory.h"
#include "llm/baselines/export.h"
#include "llm/chat/client.h"
#include "llm/comparisons.h"
#include "llm/forecast.h"
#include "llm/function.h"

#include <math.h>

static pa_deals deals_of(const pa_contest *contest) {
    return (pa_deals){contest->game, false, contest->examples, contest->rollouts};
}

static pullarm_status add_to_card(void *card, pa_deal deal, const pa_board *board) {
    (void)deal;
    return pa_card_add(card, board, true);
}

static pullarm_status play_baseline(void *user, size_t index, pa_pool *pool) {
    const pullarm_llm_results *results = user;
    const pa_contest *contest = &results->contest;
    pa_card *card = &results->cards[contest->tournament.model_count + index];
    const double start = pa_seconds();
    PA_TRY(
        pa_baseline_play(&contest->baselines[index], deals_of(contest), pool, add_to_card, card));
    card->seconds_per_turn = (pa_seconds() - start) / (double)(card->filled * card->game->turns);
    return PULLARM_OK;
}

static pullarm_status play_models(pullarm_llm_results *results, const pullarm_observer *observer) {
    pa_tournament *tournament = &results->contest.tournament;
    pa_forecast_announce(tournament, observer);
    for (size_t i = tournament->named_count;
         i < tournament->model_count && !tournament->donor_count; i++)
        pa_notice(observer, "%s is in the folder too, and is shown as it stands",
                  tournament->models[i].name);
    PA_TRY(pa_functions_play(tournament));
    if (pa_tournament_turns_left(tournament))
        PA_TRY(pa_client_play(tournament, results->contest.settings));
    for (size_t i = 0; i < tournament->model_count; i++) {
        const pa_model *model = &tournament->models[i];
        pa_card *card = &results->cards[i];
        for (size_t episode = 0; episode < pa_tournament_episodes(tournament); episode++) {
            const pa_match *match = pa_tournament_match(tournament, model, episode);
            PA_TRY(pa_card_add(card, &match->episode->board, !match->unasked));
        }
        card->seconds_per_turn = model->turns ? model->seconds / (double)model->turns : NAN;
    }
    return PULLARM_OK;
}

static void describe_baseline(const pa_baseline *baseline, pullarm_value *map) {
    pa_put_string(map, "name", baseline->label);
    pa_put_bool(map, "is_model", false);
    pa_put_string(map, "type", pa_baseline_type(baseline));
    pa_put_copy(map, "options", baseline->resolved);
}

/* `index` runs through the episodes of each agent in turn. */
static pullarm_value *describe_episode(const void *source, size_t index) {
    const pullarm_llm_results *results = source;
    const pa_tournament *tournament = &results->contest.tournament;
    const size_t episodes = results->contest.examples * results->contest.rollouts;
    const size_t agent = index / episodes;
    const size_t episode = index % episodes;
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_card_describe_episode(&results->cards[agent], episode, map);
    if (agent < tournament->model_count) {
        const pa_match *match =
            pa_tournament_match(tournament, &tournament->models[agent], episode);
        pa_put_string(map, "error", match->problem);
        pa_put_bool(map, "history_dropped", match->history_dropped);
    }
    return map;
}

static void describe_model(const pa_tournament *tournament, const pa_model *model,
                           pullarm_value *map) {
    int64_t dropped = 0;
    for (size_t episode = 0; episode < pa_tournament_episodes(tournament); episode++)
        dropped += pa_tournament_match(tournament, model, episode)->history_dropped;
    pa_model_describe(model, map);
    pa_put_integer(map, "history_dropped_count", dropped);
    pa_put_new(map, "better", PULLARM_NULL);
    pa_put_new(map, "p_value", PULLARM_NULL);
}

static void describe_agent(const pullarm_llm_results *results, size_t index, pullarm_value *map) {
    const pa_contest *contest = &results->contest;
    const pa_tournament *tournament = &contest->tournament;
    if (index < tournament->model_count)
        describe_model(tournament, &tournament->models[index], map);
    else
        describe_baseline(&contest->baselines[index - tournament->model_count], map);
    pa_card_describe(&results->cards[index], &results->cards[contest->reference], map);
    const size_t first = index * contest->examples * contest->rollouts;
    pa_put_lazy(
        map, "episodes",
        (pa_lazy_items){describe_episode, results, first, first + results->cards[index].filled});
}

static pullarm_status summarise(pullarm_llm_results *results, double seconds) {
    const pa_contest *contest = &results->contest;
    pullarm_value *game;
    PA_TRY(pullarm_text_game_describe(contest->game, &game));
    pullarm_value *map = results->summary = pa_value_new(PULLARM_MAP);
    pa_put_integer(map, "format", 1);
    pa_put_string(map, "kind", "llm");
    pa_put_string(map, "version", PULLARM_VERSION);
    pa_put_new(map, "notes", PULLARM_LIST);
    pa_put(map, "game", game);
    pa_put_copy(map, "arm_names",
                contest->game->arm_names->count ? contest->game->arm_names : NULL);
    pa_put_integer(map, "seed", (int64_t)contest->game->seed);
    pa_put_integer(map, "num_examples", (int64_t)contest->examples);
    pa_put_integer(map, "rollouts_per_example", (int64_t)contest->rollouts);
    pa_put_string(map, "reference", pa_agent_name(contest, contest->reference));
    pa_put_real(map, "seconds", seconds);
    pa_put_string(map, "stopped",
                  contest->tournament.stop_status ? contest->tournament.stop_reason : NULL);
    pullarm_value *pairs = pa_put_new(map, "comparisons", PULLARM_LIST);
    pullarm_value *agents = pa_put_new(map, "agents", PULLARM_LIST);
    for (size_t i = 0; i < results->card_count; i++)
        describe_agent(results, i, pa_put_new(agents, NULL, PULLARM_MAP));
    PA_TRY(results->cards
               ? pa_compare_models(results, pairs, agents)
               : pa_forecast_describe(&contest->tournament, pa_put_new(map, "plan", PULLARM_MAP)));
    return pa_value_status(map);
}

pullarm_status pa_llm_play(pullarm_llm_results *results, const pullarm_observer *observer) {
    const pa_contest *contest = &results->contest;
    const double start = pa_seconds();
    const size_t count = pa_agent_count(contest);
    if (pa_get_bool(contest->settings, "dry_run"))
        return summarise(results, 0);
    PA_TRY(PA_ALLOC(results->cards, count));
    while (results->card_count < count)
        PA_TRY(pa_card_init(&results->cards[results->card_count++], contest->game,
                            contest->examples, contest->rollouts));
    /* The policies go first: if one fails, no request has been paid for. */
    PA_TRY(pa_pool_run(
        &(pa_work){.count = contest->baseline_count,
                   .jobs = pa_get_size(contest->settings, "jobs"),
                   .task = play_baseline,
                   .user = results,
                   .observer = observer,
                   .name = "episodes",
                   .units = contest->baseline_count * contest->examples * contest->rollouts}));
    PA_TRY(play_models(results, observer));
    if (pa_has(contest->settings, "export"))
        PA_TRY(pa_export(&contest->baselines[contest->reference - contest->tournament.model_count],
                         deals_of(contest), pa_get_string(contest->settings, "export"), observer));
    return summarise(results, pa_seconds() - start);
}

void pullarm_llm_results_destroy(pullarm_llm_results *results) {
    if (!results)
        return;
    for (size_t i = 0; i < results->card_count; i++)
        pa_card_free(&results->cards[i]);
    free(results->cards);
    pullarm_value_destroy(results->summary);
    pa_contest_free(&results->contest);
    free(results);
}

static const char *first_problem(const pa_tournament *tournament, const pa_model *model) {
    const pa_match *match = pa_tournament_match(tournament, model, 0);
    while (!match->problem || match->unasked)
        match += tournament->model_count;
    return match->problem;
}

pullarm_status pullarm_llm_results_status(const pullarm_llm_results *results) {
    PA_REQUIRE(results);
    const pa_tournament *tournament = &results->contest.tournament;
    if (tournament->stop_status)
        return PA_FAIL(tournament->stop_status, "%s%s", tournament->stop_reason,
                       pa_tournament_way_on(tournament));
    for (size_t i = 0; i < PA_MIN(tournament->model_count, results->card_count); i++) {
        const pa_model *model = &tournament->models[i];
        const pa_card *card = &results->cards[i];
        if (card->unfinished)
            return PA_FAIL(PULLARM_FAILED,
                           "%s finished %zu of %zu episodes, so it has bounds and no score; the "
                           "first that it lacks ended with: %s%s",
                           model->name, card->complete, card->complete + card->unfinished,
                           first_problem(tournament, model),
                           model->named ? pa_tournament_way_on(tournament) : "");
    }
    return PULLARM_OK;
}

pullarm_status pullarm_llm_results_describe(const pullarm_llm_results *results,
                                            pullarm_value **description) {
    PA_REQUIRE(results);
    PA_REQUIRE(description);
    pullarm_value *map;
    PA_TRY(pa_value_copy(results->summary, &map));
    return pa_value_finish(map, description);
}

pullarm_status pullarm_llm_results_json(const pullarm_llm_results *results, char **json) {
    PA_REQUIRE(results);
    return pullarm_value_format(results->summary, json);
}
