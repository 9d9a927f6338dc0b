#include "llm/tournament.h"

#include "base/item.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

/* With the full history, every request is longer than the last. */
static void watch_history(pa_match *match, int64_t prompt_tokens) {
    match->history_dropped |= !match->episode->board.game->summarise && prompt_tokens > 0 &&
                              prompt_tokens <= match->prompt_tokens;
    match->prompt_tokens = prompt_tokens;
}

static pullarm_status step(pa_match *match, const pullarm_value *turn, const pa_move **move) {
    const pullarm_value *reply = pa_member(turn, "reply");
    const pa_board *board = &match->episode->board;
    PA_TRY(pullarm_text_episode_step(match->episode, reply->text, reply->length,
                                     pa_is(turn, "finish_reason", "length"), NULL));
    pa_model_count(match->model, turn);
    watch_history(match, pa_find_integer(turn, "prompt_tokens"));
    *move = &board->moves[board->totals.turns - 1];
    if (pa_board_is_over(board))
        pa_episode_forget_words(match->episode);
    return PULLARM_OK;
}

/* True the first time alone. */
static bool first_time(bool *seen) {
    const bool first = !*seen;
    *seen = true;
    return first;
}

static void warn(const pullarm_observer *observer, const pa_match *match, const pullarm_value *turn,
                 const pa_move *move) {
    enum { QUOTED = 80 };
    pa_model *model = match->model;
    const pullarm_value *reply = pa_member(turn, "reply");
    const size_t skipped = reply->length - PA_MIN(reply->length, QUOTED);
    const bool cut_off = pa_is(turn, "finish_reason", "length");
    if (move->arm == PA_NO_ARM && cut_off && first_time(&model->warned_of_cap))
        pa_notice(
            observer,
            "%s ran out of tokens before its move, which makes the turn invalid; allow more with "
            "`max_tokens=N`",
            model->name);
    if (move->arm == PA_NO_ARM && !cut_off && first_time(&model->warned_of_format))
        pa_notice(observer, "%s made no valid pull in '%s%s'; such turns count against it",
                  model->name, skipped ? "..." : "", reply->text + skipped);
    if (match->history_dropped && first_time(&model->warned_of_dropping))
        pa_notice(observer,
                  "%s: prompt_tokens has stopped growing, so the server may be dropping old "
                  "messages; give it a longer context, or `history=summary`",
                  model->name);
}

static pullarm_status renew_setup(const pa_tournament *tournament, pa_model *model) {
    pullarm_value *setup = pa_value_new(PULLARM_MAP);
    pa_put_string(setup, "model_id", model->id);
    pa_put_string(setup, "endpoint", tournament->endpoint.shown);
    const bool moved = !pa_is(model->setup, "endpoint", tournament->endpoint.shown);
    pa_put_string(setup, "earlier_endpoint",
                  pa_find_string(model->setup, moved ? "endpoint" : "earlier_endpoint"));
    pullarm_value *sent = pa_put_new(setup, "sampling_args", PULLARM_MAP);
    for (size_t i = 0; i < tournament->sampling->count; i++) {
        const pullarm_value *item = tournament->sampling->items[i];
        const char *name = pa_dialect_name(model->dialect, item->key);
        if (name)
            pa_put_copy(sent, name, item);
    }
    pa_put_integer(setup, "num_examples", (int64_t)tournament->examples);
    pa_put_integer(setup, "rollouts_per_example", (int64_t)tournament->rollouts);
    pullarm_value_destroy(model->setup);
    return pa_value_finish(setup, &model->setup);
}

static pullarm_status play_into(pa_tournament *tournament, pa_match *match,
                                const pullarm_value *turn, pullarm_value *line) {
    pa_model *model = match->model;
    pa_put_string(line, "model", model->name);
    pa_put_integer(line, "example_id", (int64_t)match->example);
    pa_put_integer(line, "rollout", (int64_t)match->rollout);
    pa_put_integer(line, "turn", match->episode->board.totals.turns + 1);
    pa_put_string(line, "prompt", match->episode->message.data);
    pa_put_all(line, turn);
    const pa_move *move;
    PA_TRY(step(match, turn, &move));
    pa_move_describe(move, line);
    if (!model->has_answered) {
        PA_TRY(renew_setup(tournament, model));
        pa_put_copy(line, "setup", model->setup);
    }
    PA_TRY(pa_value_status(line));
    PA_TRY(pa_transcript_add(&tournament->transcript, line));
    model->has_answered = true;
    warn(tournament->observer, match, turn, move);
    return PULLARM_OK;
}

pullarm_status pa_match_play(pa_tournament *tournament, pa_match *match,
                             const pullarm_value *turn) {
    PA_TRY(pa_value_status(turn));
    pullarm_value *line = pa_value_new(PULLARM_MAP);
    const pullarm_status status = play_into(tournament, match, turn, line);
    pullarm_value_destroy(line);
    return status;
}

pullarm_status pa_match_give_up(pa_match *match, const char *problem) {
    pa_episode_forget_words(match->episode);
    match->problem = pa_copy_text(problem, strlen(problem));
    return match->problem ? PULLARM_OK : PULLARM_NO_MEMORY;
}

/* NULL for a turn of some model or episode that this run leaves out. */
static pa_match *match_of(const pa_tournament *tournament, const pullarm_value *turn) {
    const size_t example = pa_find_size(turn, "example_id");
    const size_t rollout = pa_find_size(turn, "rollout");
    if (example >= tournament->examples || rollout >= tournament->rollouts)
        return NULL;
    pa_match *first =
        tournament->matches + (example * tournament->rollouts + rollout) * tournament->model_count;
    for (pa_match *match = first; match < first + tournament->model_count; match++)
        if (pa_is(turn, "model", match->model->name))
            return match;
    return NULL;
}

static pullarm_status replay(void *user, const pullarm_value *turn) {
    if (!pa_find_string(turn, "model") || !pa_find_string(turn, "reply"))
        return PA_INVALID("this is not a turn: it needs a model and a reply");
    pa_match *match = match_of(user, turn);
    if (!match)
        return PULLARM_OK;
    if (!pa_match_is_on(match) ||
        pa_find_size(turn, "turn") != match->episode->board.totals.turns + 1)
        return PA_INVALID("this turn does not follow the one before it");
    const bool same_prompt = pa_is(turn, "prompt", match->episode->message.data);
    const pa_move *move;
    PA_TRY(step(match, turn, &move));
    /* Another machine's libm may differ in the last place. */
    if (!same_prompt ||
        !(fabs(move->reward - pa_find_real(turn, "reward")) <= 1e-9 * (1 + fabs(move->reward))))
        return PA_INVALID("this turn plays differently now, so the data or the file has changed");
    const pullarm_value *retries = pa_member(turn, "retries");
    const uint64_t failed = pa_is_count(retries) ? (uint64_t)retries->integer : 0;
    match->model->retries += failed;
    match->model->requests += failed + 1;
    return PULLARM_OK;
}

static pullarm_status add_model(pa_tournament *tournament, const char *name, const char *id) {
    pa_model *model = &tournament->models[tournament->model_count++];
    *model = (pa_model){.name = pa_copy_text(name, strlen(name)),
                        .id = id,
                        .dialect = pa_dialect_guess(&tournament->endpoint)};
    if (!model->name)
        return PULLARM_NO_MEMORY;
    const pullarm_value *setup = pa_member(tournament->transcript.setups, model->name);
    return setup ? pa_value_copy(setup, &model->setup) : PULLARM_OK;
}

/* A server may have moved, or the same name may stand for other weights: only the user knows. */
static pullarm_status check_same_model(const pa_tournament *tournament, const pa_model *model) {
    if (!model->setup)
        return PULLARM_OK;
    if (!pa_is(model->setup, "model_id", model->id))
        return PA_INVALID("in %s, '%.80s' stands for %.80s; give %.80s another label",
                          tournament->transcript.path, model->name,
                          pa_find_string(model->setup, "model_id"), model->id);
    if (!pa_is(model->setup, "endpoint", tournament->endpoint.shown))
        pa_notice(tournament->observer,
                  "the folder's turns of %s came from %s, and still count; if this server's is "
                  "another model, name it as LABEL=%s",
                  model->name, pa_find_string(model->setup, "endpoint"), model->id);
    return PULLARM_OK;
}

/* Each is spelt out, and has the model's name at the endpoint. */
static pullarm_status add_named_models(pa_tournament *tournament, const pullarm_value *names) {
    for (size_t i = 0; i < names->count; i++) {
        const pullarm_value *item = names->items[i];
        PA_TRY(add_model(tournament, pa_item_label(item), pa_get_string(item, "name")));
        PA_TRY(check_same_model(tournament, &tournament->models[i]));
    }
    tournament->named_count = names->count;
    return PULLARM_OK;
}

static bool is_named(const pa_tournament *tournament, const char *name) {
    for (size_t i = 0; i < tournament->named_count; i++)
        if (strcmp(tournament->models[i].name, name) == 0)
            return true;
    return false;
}

/* Without models to play, a folder gets no transcripts, but keeps those that it has. */
static pullarm_status open_folder(pa_transcript *transcript, const char *folder, bool will_play) {
    char path[PA_PATH_SIZE];
    PA_TRY(pa_path_join(path, folder, PA_TRANSCRIPT_NAME));
    return will_play || pa_is_file(path) ? pa_transcript_open(transcript, folder) : PULLARM_OK;
}

pullarm_status pa_tournament_init(pa_tournament *tournament, const pullarm_value *settings) {
    *tournament = (pa_tournament){0};
    if (pa_member(settings, "models")->count == 0)
        return PULLARM_OK;
    PA_TRY(pa_endpoint_init(&tournament->endpoint, settings));
    return pa_sampling_make(settings, &tournament->sampling);
}

pullarm_status pa_tournament_open(pa_tournament *tournament, const pullarm_value *settings,
                                  const pullarm_observer *observer) {
    const pullarm_value *names = pa_member(settings, "models");
    const char *folder = pa_get_string(settings, "out");
    tournament->observer = observer;
    if (folder)
        PA_TRY(open_folder(&tournament->transcript, folder, names->count > 0));
    const pullarm_value *setups = tournament->transcript.setups;
    PA_TRY(PA_ALLOC(tournament->models, names->count + pullarm_value_count(setups)));
    PA_TRY(add_named_models(tournament, names));
    for (size_t i = 0; i < pullarm_value_count(setups); i++) {
        const char *name = setups->items[i]->key;
        if (!is_named(tournament, name))
            PA_TRY(add_model(tournament, name, pa_find_string(setups->items[i], "model_id")));
    }
    return PULLARM_OK;
}

size_t pa_tournament_size_so_far(const pa_tournament *tournament, const char *key) {
    size_t most = 0;
    for (size_t i = 0; i < tournament->model_count; i++) {
        const pullarm_value *size = pa_member(tournament->models[i].setup, key);
        if (pa_is_count(size))
            most = PA_MAX(most, (size_t)size->integer);
    }
    return most;
}

static pullarm_status make_matches(pa_tournament *tournament) {
    PA_TRY(PA_ALLOC(tournament->matches,
                    tournament->examples * tournament->rollouts * tournament->model_count));
    for (size_t example = 0; example < tournament->examples; example++)
        for (size_t rollout = 0; rollout < tournament->rollouts; rollout++)
            for (size_t i = 0; i < tournament->model_count; i++) {
                pa_match *match = &tournament->matches[tournament->match_count++];
                *match = (pa_match){
                    .model = &tournament->models[i], .example = example, .rollout = rollout};
                PA_TRY(pullarm_text_episode_create(tournament->game, "eval", example, rollout,
                                                   &match->episode));
            }
    return PULLARM_OK;
}

pullarm_status pa_tournament_begin(pa_tournament *tournament, const pullarm_text_game *game,
                                   size_t examples, size_t rollouts) {
    tournament->game = game;
    tournament->examples = examples;
    tournament->rollouts = rollouts;
    if (tournament->model_count)
        PA_TRY(make_matches(tournament));
    PA_TRY(pa_transcript_begin(&tournament->transcript, game, tournament->sampling, replay,
                               tournament));
    for (size_t i = 0; i < tournament->match_count; i++) {
        pa_match *match = &tournament->matches[i];
        if (match->model >= tournament->models + tournament->named_count && pa_match_is_on(match))
            PA_TRY(pa_match_give_up(match, "unfinished, and this run did not name its model"));
    }
    return PULLARM_OK;
}

void pa_tournament_free(pa_tournament *tournament) {
    for (size_t i = 0; i < tournament->match_count; i++) {
        pullarm_text_episode_destroy(tournament->matches[i].episode);
        free(tournament->matches[i].problem);
    }
    for (size_t i = 0; i < tournament->model_count; i++)
        pa_model_free(&tournament->models[i]);
    PA_FREE_ALL(tournament->matches, tournament->models);
    pa_endpoint_free(&tournament->endpoint);
    pullarm_value_destroy(tournament->sampling);
    pa_transcript_close(&tournament->transcript);
}

uint64_t pa_tournament_turns_left(const pa_tournament *tournament) {
    uint64_t turns = 0;
    for (size_t i = 0; i < tournament->match_count; i++) {
        const pa_match *match = &tournament->matches[i];
        if (pa_match_is_on(match))
            turns += tournament->game->turns - match->episode->board.totals.turns;
    }
    return turns;
}
