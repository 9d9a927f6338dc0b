#include "text/tournament.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

static void count_costs(pa_match *match, const pullarm_value *turn) {
    pa_model *model = match->model;
    model->turns++;
    model->seconds += fmax(pa_get_real(turn, "seconds"), 0);
    for (size_t i = 0; i < PA_TOKEN_KINDS; i++) {
        const pullarm_value *count = pa_member(turn, pa_token_kinds[i]);
        if (pa_is_token_count(count)) {
            model->tokens[i] += (uint64_t)count->integer;
            model->tokens_known[i] = true;
        }
    }
    const int64_t prompt_tokens = pa_get_integer(turn, "prompt_tokens");
    match->history_dropped |= !match->episode->board.game->summarise && prompt_tokens > 0 &&
                              prompt_tokens <= match->prompt_tokens;
    match->prompt_tokens = prompt_tokens;
}

static pullarm_status step(pa_match *match, const pullarm_value *turn, const pa_move **move) {
    const pullarm_value *reply = pa_member(turn, "reply");
    const pa_board *board = &match->episode->board;
    PA_TRY(pullarm_text_episode_step(match->episode, reply->text, reply->length,
                                     pa_is(turn, "finish_reason", "length"), NULL));
    count_costs(match, turn);
    *move = &board->moves[board->totals.turns - 1];
    if (pa_board_is_over(board))
        pa_episode_forget_words(match->episode);
    return PULLARM_OK;
}

static void warn(const pa_tournament *tournament, const pa_match *match) {
    pa_model *model = match->model;
    if (match->episode->board.totals.cut_off && !model->warned_of_cap) {
        model->warned_of_cap = true;
        pa_notice(tournament->observer,
                  "%s ran out of tokens before its move, which makes the turn invalid; raise -t",
                  model->name);
    }
    if (match->history_dropped && !model->warned_of_dropping) {
        model->warned_of_dropping = true;
        pa_notice(tournament->observer,
                  "%s: prompt_tokens has stopped growing, so the server may be dropping old "
                  "messages; give it a longer context, or --set history=summary",
                  model->name);
    }
}

static void describe_turn(const pa_match *match, const pullarm_value *turn, pullarm_value *line) {
    pa_put_string(line, "model", match->model->name);
    pa_put_integer(line, "example_id", (int64_t)match->example);
    pa_put_integer(line, "rollout", (int64_t)match->rollout);
    pa_put_integer(line, "turn", match->episode->board.totals.turns + 1);
    pa_put_string(line, "prompt", match->episode->message.data);
    pa_put_all(line, turn);
}

pullarm_status pa_match_play(pa_tournament *tournament, pa_match *match,
                             const pullarm_value *turn) {
    PA_TRY(pa_value_status(turn));
    pullarm_value *line = pa_value_new(PULLARM_MAP);
    describe_turn(match, turn, line);
    const pa_move *move = NULL;
    pullarm_status status = pa_value_status(line);
    if (!status)
        status = step(match, turn, &move);
    if (!status) {
        pa_move_describe(move, line);
        warn(tournament, match);
        status = pa_transcript_add(&tournament->transcript, line);
    }
    pullarm_value_destroy(line);
    return status;
}

/* NULL for a turn of some model or episode that this run leaves out. */
static pa_match *match_of(const pa_tournament *tournament, const pullarm_value *turn) {
    const size_t example = pa_get_size(turn, "example_id");
    const size_t rollout = pa_get_size(turn, "rollout");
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
    if (!pa_get_string(turn, "model") || !pa_get_string(turn, "reply"))
        return PA_INVALID("this is not a turn: it needs a model and a reply");
    pa_match *match = match_of(user, turn);
    if (!match)
        return PULLARM_OK;
    if (!pa_match_is_on(match) ||
        pa_get_size(turn, "turn") != match->episode->board.totals.turns + 1)
        return PA_INVALID("this turn does not follow the one before it");
    const bool same_prompt = pa_is(turn, "prompt", match->episode->message.data);
    const pa_move *move;
    PA_TRY(step(match, turn, &move));
    /* Another machine's libm may differ in the last place. */
    if (!same_prompt ||
        !(fabs(move->reward - pa_get_real(turn, "reward")) <= 1e-9 * (1 + fabs(move->reward))))
        return PA_INVALID("this turn plays differently now, so the data or the file has changed");
    return PULLARM_OK;
}

static pullarm_status seat_models(pa_tournament *tournament, const pullarm_value *names) {
    const size_t count = tournament->examples * tournament->rollouts * names->count;
    PA_TRY(PA_ALLOC(tournament->models, names->count));
    PA_TRY(PA_ALLOC(tournament->matches, count));
    tournament->model_count = names->count;
    for (size_t i = 0; i < names->count; i++)
        tournament->models[i] = (pa_model){.name = names->items[i]->text,
                                           .dialect = pa_dialect_guess(&tournament->endpoint)};
    for (size_t i = 0; names->count && i < count; i++) {
        const size_t episode = i / names->count;
        pa_match *match = &tournament->matches[tournament->match_count++];
        *match = (pa_match){.model = &tournament->models[i % names->count],
                            .example = episode / tournament->rollouts,
                            .rollout = episode % tournament->rollouts};
        PA_TRY(pullarm_text_episode_create(tournament->game, "eval", match->example, match->rollout,
                                           &match->episode));
    }
    return PULLARM_OK;
}

pullarm_status pa_tournament_begin(pa_tournament *tournament, const pullarm_value *names) {
    PA_TRY(seat_models(tournament, names));
    return pa_transcript_begin(&tournament->transcript, tournament->game, tournament->sampling,
                               replay, tournament);
}

void pa_tournament_free(pa_tournament *tournament) {
    for (size_t i = 0; i < tournament->match_count; i++) {
        pullarm_text_episode_destroy(tournament->matches[i].episode);
        free(tournament->matches[i].problem);
    }
    free(tournament->matches);
    free(tournament->models);
    pa_endpoint_free(&tournament->endpoint);
    pullarm_value_destroy(tournament->sampling);
    pa_transcript_close(&tournament->transcript);
}

uint64_t pa_tournament_turns_left(const pa_tournament *tournament) {
    uint64_t turns = 0;
    for (size_t i = 0; i < tournament->match_count; i++)
        turns += tournament->game->turns - tournament->matches[i].episode->board.totals.turns;
    return turns;
}

void pa_model_describe(const pa_tournament *tournament, const pa_model *model, pullarm_value *map) {
    pa_put_string(map, "name", model->name);
    pa_put_bool(map, "is_model", true);
    pa_put_string(map, "endpoint", tournament->endpoint.shown);
    pullarm_value *sent = pa_put_new(map, "sampling_args", PULLARM_MAP);
    for (size_t i = 0; i < tournament->sampling->count; i++) {
        const pullarm_value *item = tournament->sampling->items[i];
        const char *name = pa_dialect_name(model->dialect, item->key);
        if (name)
            pa_put_copy(sent, name, item);
    }
    pullarm_value *usage = pa_put_new(map, "usage", PULLARM_MAP);
    pa_put_integer(usage, "turns", (int64_t)model->turns);
    pa_put_integer(usage, "requests", (int64_t)model->requests);
    pa_put_integer(usage, "retries", (int64_t)model->retries);
    for (size_t i = 0; i < PA_TOKEN_KINDS; i++)
        if (model->tokens_known[i])
            pa_put_integer(usage, pa_token_kinds[i], (int64_t)model->tokens[i]);
        else
            pa_put_new(usage, pa_token_kinds[i], PULLARM_NULL);
}
