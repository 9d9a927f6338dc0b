#include "llm/episode.h"

#include "base/memory.h"
#include "llm/prompt.h"

#include <string.h>

/* Of a longer reply only the end is sent back, or one runaway would swell every later request. */
enum { MAX_REPLAYED_BYTES = 1 << 16 };

/* Broken bytes become U+FFFD, and so does NUL, at which C callers would stop reading. */
static void remember(pullarm_text_episode *episode, const char *role, pa_span content) {
    pa_text *earlier = &episode->earlier;
    pa_text_append(earlier, role, strlen(role) + 1);
    for (const char *at = content.begin;; at++) {
        const size_t sound = pa_sound_length(at, (size_t)(content.end - at));
        pa_text_append(earlier, at, sound);
        at += sound;
        if (at == content.end)
            break;
        pa_text_add_utf8(earlier, 0xFFFD);
    }
    pa_text_append(earlier, "", 1);
}

static pa_span span_of(const char *string) { return (pa_span){string, string + strlen(string)}; }

bool pa_episode_next_earlier(const pullarm_text_episode *episode, size_t *cursor,
                             pa_chat_message *message) {
    if (*cursor == episode->earlier.length)
        return false;
    message->role = episode->earlier.data + *cursor;
    message->content = span_of(message->role).end + 1;
    *cursor = (size_t)(span_of(message->content).end + 1 - episode->earlier.data);
    return true;
}

static pullarm_status status_of_words(const pullarm_text_episode *episode) {
    PA_TRY(pa_text_status(&episode->earlier));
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
    if (system)
        remember(episode, "system", span_of(system));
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

static void put_message(pullarm_value *list, pa_chat_message message) {
    pullarm_value *map = pa_put_new(list, NULL, PULLARM_MAP);
    pa_put_string(map, "role", message.role);
    pa_put_string(map, "content", message.content);
}

pullarm_status pullarm_text_episode_messages(const pullarm_text_episode *episode,
                                             pullarm_value **messages) {
    PA_REQUIRE(episode);
    PA_REQUIRE(messages);
    PA_TRY(status_of_words(episode));
    pullarm_value *list = pa_value_new(PULLARM_LIST);
    pa_chat_message message;
    for (size_t cursor = 0; pa_episode_next_earlier(episode, &cursor, &message);)
        put_message(list, message);
    put_message(list, pa_episode_latest(episode));
    return pa_value_finish(list, messages);
}

static void remember_exchange(pullarm_text_episode *episode, pa_span reply) {
    if (reply.end - reply.begin > MAX_REPLAYED_BYTES)
        reply.begin = reply.end - MAX_REPLAYED_BYTES;
    remember(episode, "user", span_of(episode->message.data));
    remember(episode, "assistant", reply);
}

/* Plays an arm, and keeps what later messages will need of this turn. */
static const pa_move *play(pullarm_text_episode *episode, pa_span reply, uint32_t arm) {
    pa_board *board = &episode->board;
    const bool recap = board->game->summarise && board->dataset && arm != PA_NO_ARM;
    if (!board->game->summarise)
        remember_exchange(episode, reply);
    if (recap)
        pa_prompt_row(board, &episode->recap);
    const pa_move *move = pa_board_play(board, arm);
    if (recap) {
        pa_text_add(&episode->recap, " -> ");
        pa_prompt_feedback(board, move, &episode->recap);
        pa_text_add(&episode->recap, "\n");
    }
    return move;
}

static pullarm_status describe_move(const pullarm_text_episode *episode, const pa_move *move,
                                    bool ambiguous, pullarm_value **description) {
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_move_describe(move, map);
    pa_put_bool(map, "ambiguous", ambiguous);
    pa_put_bool(map, "done", pa_board_is_over(&episode->board));
    pa_put_string(map, "message", episode->message.data);
    return pa_value_finish(map, description);
}

static pa_reading_rule rule_for(const pullarm_text_game *game, bool cut_off) {
    if (game->strict)
        return PA_READ_BARE;
    return cut_off ? PA_READ_OWN_LINE : PA_READ_ANYWHERE;
}

pullarm_status pullarm_text_episode_step(pullarm_text_episode *episode, const char *reply,
                                         size_t length, bool cut_off, pullarm_value **move) {
    PA_REQUIRE(episode);
    pa_board *board = &episode->board;
    const pullarm_text_game *game = board->game;
    if (pa_board_is_over(board))
        return PA_INVALID("this episode is over: it has had its %zu turns", game->turns);
    PA_TRY(status_of_words(episode));
    const pa_span visible = pa_reply_visible(reply ? reply : "", reply ? length : 0);
    const pa_reading reading = pa_reply_read(visible, game->arms, rule_for(game, cut_off));
    const pa_move *played = play(episode, visible, reading.arm);
    board->totals.ambiguous += reading.ambiguous;
    board->totals.cut_off += cut_off && reading.arm == PA_NO_ARM;
    PA_TRY(pa_board_advance(board));
    PA_TRY(compose(episode, played));
    return move ? describe_move(episode, played, reading.ambiguous, move) : PULLARM_OK;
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
