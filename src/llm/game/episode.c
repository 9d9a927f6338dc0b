#include "llm/game/episode.h"

#include "base/memory.h"
#include "llm/game/prompt.h"

static void write_message(pa_text *json, const char *role, const char *content) {
    pa_text_printf(json, "{\"role\": \"%s\", \"content\": ", role);
    pa_json_string(json, content, strlen(content));
}

void pa_episode_write_latest(const pullarm_text_episode *episode, pa_text *json) {
    const pa_text *id = &episode->call_id;
    write_message(json, id->length ? "tool" : "user", episode->message.data);
    if (id->length) {
        pa_text_add(json, ", \"tool_call_id\": ");
        pa_json_string(json, id->data, id->length);
    }
    pa_text_add(json, "}");
}

static pullarm_status status_of_words(const pullarm_text_episode *episode) {
    PA_TRY(pa_text_status(&episode->earlier));
    PA_TRY(pa_text_status(&episode->call_id));
    return pa_text_status(&episode->message);
}

/* Writes the message that follows `move`, or the first one if that is NULL. */
static pullarm_status compose(pullarm_text_episode *episode, const pa_move *move) {
    const pa_board *board = &episode->board;
    const pullarm_text_game *game = board->game;
    pa_text *message = &episode->message;
    message->length = 0;
    if (!move || game->summarise) {
        pa_text_append(message, game->rules.data, game->rules.length);
        pa_text_add(message, "\n\n");
    }
    if (move && game->summarise) {
        pa_prompt_summary(board, &episode->recap, message);
        pa_text_add(message, "\nLast turn: ");
    }
    if (move) {
        pa_prompt_feedback(board, move, message);
        pa_text_add(message, "\n");
    }
    pa_prompt_turn(board, message);
    return status_of_words(episode);
}

static pullarm_status start(pullarm_text_episode *episode, const pullarm_text_game *game,
                            pa_deal deal) {
    PA_TRY(pa_board_init(&episode->board, game));
    PA_TRY(pa_board_deal(&episode->board, deal));
    const char *system = pa_get_string(game->options, "system_prompt");
    if (system) {
        write_message(&episode->earlier, "system", system);
        pa_text_add(&episode->earlier, "}, ");
    }
    return compose(episode, NULL);
}

pullarm_status pullarm_text_episode_create(const pullarm_text_game *game, const char *split,
                                           uint64_t index, uint64_t rollout,
                                           pullarm_text_episode **episode) {
    PA_REQUIRE(game);
    PA_REQUIRE(split);
    PA_REQUIRE(episode);
    *episode = NULL;
    const bool train = strcmp(split, "train") == 0;
    if (!train && strcmp(split, "eval") != 0)
        return PA_INVALID("split is '%.80s'; it must be train or eval", split);
    PA_TRY(PA_ALLOC(*episode, 1));
    const pullarm_status status = start(*episode, game, (pa_deal){train, index, rollout});
    if (status) {
        pullarm_text_episode_destroy(*episode);
        *episode = NULL;
    }
    return status;
}

void pa_episode_forget_words(pullarm_text_episode *episode) {
    pa_text_free(&episode->message);
    pa_text_free(&episode->call_id);
    pa_text_free(&episode->earlier);
    pa_text_free(&episode->recap);
}

void pullarm_text_episode_destroy(pullarm_text_episode *episode) {
    if (!episode)
        return;
    pa_episode_forget_words(episode);
    pa_board_free(&episode->board);
    free(episode);
}

pullarm_status pullarm_text_episode_messages(const pullarm_text_episode *episode,
                                             pullarm_value **messages) {
    PA_REQUIRE(episode);
    PA_REQUIRE(messages);
    PA_TRY(status_of_words(episode));
    pa_text json = {0};
    pa_text_add(&json, "[");
    pa_text_append(&json, episode->earlier.data, episode->earlier.length);
    pa_episode_write_latest(episode, &json);
    pa_text_add(&json, "]");
    pullarm_status status = pa_text_status(&json);
    if (!status)
        status = pa_value_parse(json.data, json.length, messages);
    pa_text_free(&json);
    return status;
}

static void remember_exchange(pullarm_text_episode *episode, const pa_reply *reply) {
    pa_episode_write_latest(episode, &episode->earlier);
    pa_text_add(&episode->earlier, ", ");
    pa_reply_write(episode->board.game, reply, &episode->earlier);
    pa_text_add(&episode->earlier, ", ");
    episode->call_id.length = 0;
    if (reply->call)
        pa_text_add(&episode->call_id, pa_find_string(reply->call, "id"));
}

pullarm_status pa_episode_play(pullarm_text_episode *episode, const pa_reply *reply) {
    pa_board *board = &episode->board;
    const bool valid = reply->reading.arm != PA_NO_ARM;
    const bool recap = board->game->summarise && board->dataset && valid;
    PA_TRY(status_of_words(episode));
    if (!board->game->summarise)
        remember_exchange(episode, reply);
    if (recap)
        pa_prompt_row(board, &episode->recap);
    const pa_move *move = pa_board_play(board, reply->reading.arm);
    if (recap) {
        pa_text_add(&episode->recap, " -> ");
        pa_prompt_feedback(board, move, &episode->recap);
        pa_text_add(&episode->recap, "\n");
    }
    board->totals.ambiguous += reply->reading.ambiguous;
    board->totals.cut_off += reply->cut_off && !valid;
    PA_TRY(pa_board_advance(board));
    return compose(episode, move);
}

static pullarm_status step(pullarm_text_episode *episode, pa_span text, const pullarm_value *calls,
                           bool cut_off, pullarm_value **move) {
    PA_REQUIRE(episode);
    const pullarm_text_game *game = episode->board.game;
    if (pa_board_is_over(&episode->board))
        return PA_INVALID("this episode is over: it has had its %zu turns", game->turns);
    pa_reply reply;
    PA_TRY(pa_reply_read(game, text, calls, cut_off, &reply));
    PA_TRY(pa_episode_play(episode, &reply));
    if (!move)
        return PULLARM_OK;
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_move_describe(pa_episode_last_move(episode), map);
    pa_put_bool(map, "ambiguous", reply.reading.ambiguous);
    pa_put_bool(map, "done", pa_board_is_over(&episode->board));
    pa_put_string(map, "message", episode->message.data);
    return pa_value_finish(map, move);
}

pullarm_status pullarm_text_episode_step(pullarm_text_episode *episode, const char *reply,
                                         size_t length, bool cut_off, pullarm_value **move) {
    return step(episode, reply ? (pa_span){reply, reply + length} : pa_span_of(""), NULL, cut_off,
                move);
}

pullarm_status pullarm_text_episode_answer(pullarm_text_episode *episode,
                                           const pullarm_value *message, bool cut_off,
                                           pullarm_value **move) {
    PA_REQUIRE(message);
    pa_text words = {0};
    pa_content_words(pa_member(message, "content"), &words);
    pullarm_status status = pa_text_status(&words);
    if (!status)
        status =
            step(episode,
                 words.length ? (pa_span){words.data, words.data + words.length} : pa_span_of(""),
                 pa_member(message, "tool_calls"), cut_off, move);
    pa_text_free(&words);
    return status;
}

pullarm_status pullarm_text_episode_describe(const pullarm_text_episode *episode,
                                             pullarm_value **description) {
    PA_REQUIRE(episode);
    PA_REQUIRE(description);
    const pa_board *board = &episode->board;
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_totals_describe(board->game, &board->totals, board->counts, board->sums, map);
    pullarm_value *means = board->means ? pa_put_new(map, "arm_means", PULLARM_LIST) : NULL;
    for (size_t arm = 0; means && arm < board->game->arms; arm++)
        pa_put_real(means, NULL, board->means[arm]);
    return pa_value_finish(map, description);
}
