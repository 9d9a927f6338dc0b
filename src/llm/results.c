#include "llm/results.h"

#include "base/memory.h"
#include "base/number.h"
#include "llm/prompt.h"

#include <math.h>
#include <string.h>

enum { MAX_COMPARED = 10 };

static pa_card *baseline_cards(const pullarm_llm_results *results) {
    return results->cards + results->contest.tournament.model_count;
}

static pullarm_status play_baseline(void *user, size_t index, pa_pool *pool) {
    const pullarm_llm_results *results = user;
    return pa_baseline_play(&results->contest.baselines[index], baseline_cards(results) + index,
                            pool);
}

/* What the turns that are left will send. Every row is taken to be as long as the first. */
static double estimate_tokens(const pa_tournament *tournament) {
    const pullarm_text_game *game = tournament->game;
    pa_text row = {0};
    double tokens = 0;
    for (size_t i = 0; i < tournament->match_count; i++) {
        const pa_board *board = &tournament->matches[i].episode->board;
        if (!pa_match_is_on(&tournament->matches[i]))
            continue;
        if (game->dataset && !row.data)
            pa_prompt_row(board, &row);
        const size_t ends = pa_prompt_tokens(game, row.length, board->totals.turns + 1) +
                            pa_prompt_tokens(game, row.length, game->turns);
        tokens += (double)ends / 2 * (double)(game->turns - board->totals.turns);
    }
    pa_text_free(&row);
    return tokens;
}

static double two_figures(double x) {
    const double unit = pow(10, floor(log10(x)) - 1);
    return round(x / unit) * unit;
}

static void announce(const pa_tournament *tournament, const pullarm_observer *observer) {
    const pullarm_text_game *game = tournament->game;
    const uint64_t left = pa_tournament_turns_left(tournament);
    const size_t episodes = tournament->examples * tournament->rollouts * tournament->named_count;
    char number[PA_NUMBER_SIZE];
    pa_notice(observer, "%s request%s to %s, for %zu episode%s of %zu turns%s",
              pa_format_grouped(number, (double)left, 0), left == 1 ? "" : "s",
              tournament->endpoint.shown, episodes, episodes == 1 ? "" : "s", game->turns,
              left < episodes * game->turns ? ", less the turns that are resumed" : "");
    if (!left)
        return;
    pa_notice(observer, "they send roughly %s tokens if replies are short%s",
              pa_format_grouped(number, two_figures(estimate_tokens(tournament)), 0),
              game->summarise || game->dataset
                  ? ""
                  : "; in a long game `history=summary` sends far fewer");
    if (tournament->transcript.file)
        pa_notice(observer, "transcripts go to %s", tournament->transcript.path);
    else
        pa_notice(observer, "nothing is kept; with a folder, `out=DIR`, a stopped run can resume");
}

static pullarm_status play_models(pullarm_llm_results *results, const pullarm_observer *observer) {
    pa_tournament *tournament = &results->contest.tournament;
    if (tournament->named_count)
        announce(tournament, observer);
    for (size_t i = tournament->named_count; i < tournament->model_count; i++)
        pa_notice(tournament->observer, "%s is in the folder too, and is shown as it stands",
                  tournament->models[i].name);
    if (pa_tournament_turns_left(tournament))
        PA_TRY(pa_tournament_play(tournament, results->contest.settings));
    for (size_t i = 0; i < tournament->model_count; i++) {
        const pa_model *model = &tournament->models[i];
        pa_card *card = &results->cards[i];
        for (size_t at = i; at < tournament->match_count; at += tournament->model_count)
            pa_card_add(card, &tournament->matches[at].episode->board);
        card->seconds_per_turn = model->turns ? model->seconds / (double)model->turns : NAN;
    }
    return PULLARM_OK;
}

static void describe_baseline(const pa_baseline *baseline, pullarm_value *map) {
    pa_put_string(map, "name", baseline->label);
    pa_put_bool(map, "is_model", false);
    pa_put_string(map, "type", baseline->type->component.name);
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
        const pa_match *match = &tournament->matches[episode * tournament->model_count + agent];
        pa_put_string(map, "error", match->problem);
        pa_put_bool(map, "history_dropped", match->history_dropped);
    }
    return map;
}

static void describe_agent(const pullarm_llm_results *results, size_t index, pullarm_value *map) {
    const pa_contest *contest = &results->contest;
    const pa_tournament *tournament = &contest->tournament;
    if (index < tournament->model_count)
        pa_model_describe(&tournament->models[index], map);
    else
        describe_baseline(&contest->baselines[index - tournament->model_count], map);
    pa_card_describe(&results->cards[index], &results->cards[contest->reference], map);
    const size_t first = index * contest->examples * contest->rollouts;
    pa_put_lazy(
        map, "episodes",
        (pa_lazy_items){describe_episode, results, first, first + results->cards[index].filled});
}

/* Every pair among the first models. */
static void compare_models(const pullarm_llm_results *results, pullarm_value *list) {
    const pa_contest *contest = &results->contest;
    for (size_t i = 1; i < PA_MIN(contest->tournament.model_count, MAX_COMPARED); i++)
        for (size_t j = 0; j < i; j++) {
            pullarm_value *map = pa_put_new(list, NULL, PULLARM_MAP);
            pa_put_string(map, "name", pa_agent_name(contest, i));
            pa_put_string(map, "reference", pa_agent_name(contest, j));
            pa_card_compare(&results->cards[i], &results->cards[j], map);
            const bool wins = pa_get_real(map, "extra_regret_high") < 0;
            const bool loses = pa_get_real(map, "extra_regret_low") > 0;
            pa_put_string(map, "better",
                          wins || loses ? pa_agent_name(contest, wins ? i : j) : NULL);
        }
}

static pullarm_status summarise(pullarm_llm_results *results, double seconds) {
    const pa_contest *contest = &results->contest;
    pullarm_value *game;
    PA_TRY(pullarm_text_game_describe(contest->game, &game));
    pullarm_value *map = pa_value_new(PULLARM_MAP);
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
    compare_models(results, pa_put_new(map, "comparisons", PULLARM_LIST));
    pullarm_value *agents = pa_put_new(map, "agents", PULLARM_LIST);
    for (size_t i = 0; i < results->card_count; i++)
        describe_agent(results, i, pa_put_new(agents, NULL, PULLARM_MAP));
    return pa_value_finish(map, &results->summary);
}

pullarm_status pa_llm_play(pullarm_llm_results *results, const pullarm_observer *observer) {
    const pa_contest *contest = &results->contest;
    const double start = pa_seconds();
    const size_t count = pa_agent_count(contest);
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

pullarm_status pullarm_llm_results_status(const pullarm_llm_results *results) {
    PA_REQUIRE(results);
    const pa_tournament *tournament = &results->contest.tournament;
    for (size_t i = 0; i < tournament->named_count; i++)
        if (results->cards[i].complete == 0)
            return PA_FAIL(PULLARM_FAILED, "%s finished no episode; the first ended with: %s",
                           tournament->models[i].name, tournament->matches[i].problem);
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
