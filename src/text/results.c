#include "text/results.h"

#include "base/memory.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

static pa_card *baseline_cards(const pullarm_llm_results *results) {
    return results->cards + results->contest.tournament.model_count;
}

static pullarm_status play_baseline(void *user, size_t index, pa_pool *pool) {
    const pullarm_llm_results *results = user;
    return pa_baseline_play(&results->contest.baselines[index], baseline_cards(results) + index,
                            pool);
}

static void announce(const pa_contest *contest, const pullarm_observer *observer) {
    const pa_tournament *tournament = &contest->tournament;
    const double left = (double)pa_tournament_turns_left(tournament);
    const double kept = (double)tournament->match_count * (double)contest->game->turns - left;
    char number[PA_NUMBER_SIZE];
    pa_notice(observer, "%s requests to %s, for %zu episode%s of %zu turns%s",
              pa_format_grouped(number, left, 0), tournament->endpoint.shown,
              tournament->match_count, tournament->match_count == 1 ? "" : "s",
              contest->game->turns, kept > 0 ? ", less the turns that are resumed" : "");
    if (tournament->transcript.file)
        pa_notice(observer, "transcripts go to %s", tournament->transcript.path);
    else
        pa_notice(observer, "nothing is kept; with --out DIR a stopped run can resume");
}

static pullarm_status play_models(pullarm_llm_results *results, const pullarm_observer *observer) {
    pa_tournament *tournament = &results->contest.tournament;
    announce(&results->contest, observer);
    PA_TRY(pa_tournament_play(tournament, results->contest.settings));
    for (size_t i = 0; i < tournament->match_count; i++)
        pa_card_add(&results->cards[i % tournament->model_count],
                    &tournament->matches[i].episode->board);
    for (size_t i = 0; i < tournament->model_count; i++) {
        const pa_model *model = &tournament->models[i];
        results->cards[i].seconds_per_turn =
            model->turns ? model->seconds / (double)model->turns : NAN;
    }
    return PULLARM_OK;
}

/* The baseline that the others are compared with: the strong one if it plays, or else the first. */
static size_t reference_of(const pa_contest *contest) {
    const char *strong = contest->dataset ? "auto" : "horizon_bonus";
    for (size_t i = 0; i < contest->baseline_count; i++)
        if (strcmp(contest->baselines[i].type->component.name, strong) == 0)
            return i;
    return 0;
}

static void describe_baseline(const pa_baseline *baseline, pullarm_value *map) {
    pa_put_string(map, "name", baseline->label);
    pa_put_bool(map, "is_model", false);
    pa_put_string(map, "type", baseline->type->component.name);
    pa_put_copy(map, "options", baseline->resolved);
}

static void describe_agent(const pullarm_llm_results *results, size_t index, pullarm_value *map) {
    const pa_contest *contest = &results->contest;
    const pa_tournament *tournament = &contest->tournament;
    const pa_card *reference =
        contest->baseline_count ? baseline_cards(results) + reference_of(contest) : NULL;
    if (index < tournament->model_count)
        pa_model_describe(tournament, &tournament->models[index], map);
    else
        describe_baseline(&contest->baselines[index - tournament->model_count], map);
    pa_card_describe(&results->cards[index], reference, map);
}

static pullarm_status summarise(pullarm_llm_results *results, double seconds) {
    const pa_contest *contest = &results->contest;
    pullarm_value *game;
    PA_TRY(pullarm_text_game_describe(contest->game, &game));
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_put_integer(map, "format", 1);
    pa_put_string(map, "kind", "llm");
    pa_put_string(map, "version", PULLARM_VERSION);
    pa_put(map, "game", game);
    pa_put_copy(map, "arm_names",
                contest->game->arm_names->count ? contest->game->arm_names : NULL);
    pa_put_integer(map, "seed", (int64_t)contest->game->seed);
    pa_put_integer(map, "num_examples", (int64_t)contest->examples);
    pa_put_integer(map, "rollouts_per_example", (int64_t)contest->rollouts);
    pa_put_string(map, "reference",
                  contest->baseline_count ? contest->baselines[reference_of(contest)].label : NULL);
    pa_put_real(map, "seconds", seconds);
    pullarm_value *agents = pa_put_new(map, "agents", PULLARM_LIST);
    for (size_t i = 0; i < results->card_count; i++)
        describe_agent(results, i, pa_put_new(agents, NULL, PULLARM_MAP));
    return pa_value_finish(map, &results->summary);
}

pullarm_status pa_llm_play(const pullarm_value *settings, const pullarm_observer *observer,
                           pullarm_llm_results *results) {
    pa_contest *contest = &results->contest;
    PA_TRY(pa_contest_prepare(contest, settings, observer));
    if (pa_has(contest->settings, "out"))
        PA_TRY(pa_make_folders(pa_get_string(contest->settings, "out")));
    const double start = pa_seconds();
    const size_t count = contest->tournament.model_count + contest->baseline_count;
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
    if (contest->tournament.model_count)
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
    for (size_t i = 0; i < tournament->model_count; i++)
        if (results->cards[i].complete == 0)
            return PA_FAIL(PULLARM_FAILED, "%s finished no episode; the first ended with: %s",
                           tournament->models[i].name, tournament->matches[i].problem);
    return PULLARM_OK;
}

static pullarm_value *describe_episode(const pullarm_llm_results *results, size_t agent,
                                       size_t episode) {
    const pa_tournament *tournament = &results->contest.tournament;
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_card_describe_episode(&results->cards[agent], episode, map);
    if (agent < tournament->model_count) {
        const pa_match *match = &tournament->matches[episode * tournament->model_count + agent];
        pa_put_string(map, "error", match->problem);
        pa_put_bool(map, "history_dropped", match->history_dropped);
    }
    return map;
}

pullarm_status pullarm_llm_results_describe(const pullarm_llm_results *results,
                                            pullarm_value **description) {
    PA_REQUIRE(results);
    PA_REQUIRE(description);
    pullarm_value *map;
    PA_TRY(pa_value_copy(results->summary, &map));
    for (size_t agent = 0; agent < results->card_count; agent++) {
        pullarm_value *episodes =
            pa_put_new(pa_member(map, "agents")->items[agent], "episodes", PULLARM_LIST);
        for (size_t episode = 0; episode < results->cards[agent].filled; episode++)
            pa_put(episodes, NULL, describe_episode(results, agent, episode));
    }
    return pa_value_finish(map, description);
}

static void write_episodes(const pullarm_llm_results *results, size_t agent, pa_text *json) {
    for (size_t episode = 0; episode < results->cards[agent].filled; episode++) {
        pullarm_value *map = describe_episode(results, agent, episode);
        json->failed |= !map;
        pa_text_add(json, episode ? ", " : "");
        pa_value_write(json, map);
        pullarm_value_destroy(map);
    }
}

/* Writes a map up to the opening of the list `last`; the items and "]}" are left to the caller. */
static void write_opening(const pullarm_value *map, const char *last, pa_text *json) {
    pa_text_add(json, "{");
    for (size_t i = 0; i < map->count && strcmp(map->items[i]->key, last) != 0; i++) {
        pa_text_printf(json, "\"%s\": ", map->items[i]->key);
        pa_value_write(json, map->items[i]);
        pa_text_add(json, ", ");
    }
    pa_text_printf(json, "\"%s\": [", last);
}

/* Episodes are written one by one: as a tree, a million of them would take gigabytes. */
void pa_llm_write(const pullarm_llm_results *results, pa_text *json) {
    write_opening(results->summary, "agents", json);
    for (size_t agent = 0; agent < results->card_count; agent++) {
        pa_text_add(json, agent ? ", " : "");
        write_opening(pa_member(results->summary, "agents")->items[agent], "episodes", json);
        write_episodes(results, agent, json);
        pa_text_add(json, "]}");
    }
    pa_text_add(json, "]}");
}

pullarm_status pullarm_llm_results_json(const pullarm_llm_results *results, char **json) {
    PA_REQUIRE(results);
    PA_REQUIRE(json);
    pa_text text = {0};
    pa_llm_write(results, &text);
    return pa_text_finish(&text, json);
}
