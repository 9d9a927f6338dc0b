/* Replies: the parser, an episode's steps, and the messages and requests that follow from them.
 * The first byte picks the game's options, and the byte 0x1E parts one reply from the next. */
#include "fuzzing.h"
#include "llm/chat/request.h"
#include "llm/game/thinking.h"

enum {
    ARMS = 10,
    TURNS = 4,
    STRICT = 1,
    SUMMARY = 2,
    SYSTEM = 4,
    CUT_OFF = 8,
    BUTTONS = 16,
    PATTERN = 32,
    TOOL = 64,
    GAMES = 128
};

static pullarm_text_game *make_game(unsigned choices) {
    pullarm_value *options = pa_value_new(PULLARM_MAP);
    pullarm_text_game *game = NULL;
    pa_put_integer(options, "seed", 0);
    pa_put_integer(options, "num_arms", ARMS);
    pa_put_integer(options, "max_turns", TURNS);
    pa_put_bool(options, "strict", choices & STRICT);
    pa_put_string(options, "history", choices & SUMMARY ? "summary" : "full");
    pa_put_string(options, "system_prompt", choices & SYSTEM ? "Be \"brief\"." : NULL);
    pa_put_string(options, "framing", choices & BUTTONS ? "buttons" : "slots");
    if (choices & TOOL)
        pa_put_string(options, "moves", "tool");
    else if (choices & PATTERN)
        pa_put_string(options, "pattern", "<answer>{arm}</answer>");
    fuzz_assert(accepted(pullarm_text_game_create(options, NULL, &game)));
    pullarm_value_destroy(options);
    return game;
}

/* Making a game takes longer than playing it. */
static const pullarm_text_game *game_for(unsigned choices) {
    static pullarm_text_game *games[GAMES];
    pullarm_text_game **game = &games[choices % GAMES];
    if (!*game)
        *game = make_game(choices);
    return *game;
}

static pa_reading read_reply(const pa_syntax *syntax, const char *reply, size_t length,
                             pa_reading_rule rule) {
    return pa_command_read(syntax, pa_without_thinking((pa_span){reply, reply + length}), rule);
}

/* A stricter rule finds the same arm or none. So does the reply as a transcript gives it back. */
static void check_readings(const pa_syntax *syntax, const char *reply, size_t length) {
    const pa_reading loose = read_reply(syntax, reply, length, PA_READ_ANYWHERE);
    const uint32_t alone = read_reply(syntax, reply, length, PA_READ_OWN_LINE).arm;
    const uint32_t bare = read_reply(syntax, reply, length, PA_READ_BARE).arm;
    fuzz_assert(loose.arm < ARMS || loose.arm == PA_NO_ARM);
    fuzz_assert(alone == loose.arm || alone == PA_NO_ARM);
    fuzz_assert(bare == alone || bare == PA_NO_ARM);

    pa_text json = {0};
    pullarm_value *stored = NULL;
    pa_json_string(&json, reply, length);
    fuzz_assert(accepted(pa_value_parse(json.data, json.length, &stored)));
    const pa_reading again = read_reply(syntax, stored->text, stored->length, PA_READ_ANYWHERE);
    fuzz_assert(again.arm == loose.arm && again.ambiguous == loose.ambiguous);
    pullarm_value_destroy(stored);
    pa_text_free(&json);
}

/* The request is JSON in UTF-8, and holds the very messages that the episode hands out. */
static void check_request(const pullarm_text_episode *episode, pa_chat_request *request) {
    pullarm_value *messages = NULL;
    pullarm_value *sent = NULL;
    const pullarm_value sampling = {.type = PULLARM_MAP};
    fuzz_assert(accepted(pullarm_text_episode_messages(episode, &messages)));
    fuzz_assert(
        accepted(pa_chat_request_write(request, "model", &sampling, (pa_dialect){0}, episode)));
    const pa_text *body = &request->body;
    fuzz_assert(pa_sound_length(body->data, body->length) == body->length);
    for (size_t i = 0; i < body->length; i++)
        fuzz_assert((uint8_t)body->data[i] >= ' ');
    fuzz_assert(accepted(pa_value_parse(body->data, body->length, &sent)));
    fuzz_assert(pa_value_hash(pa_member(sent, "messages"), 0) == pa_value_hash(messages, 0));
    fuzz_assert(pa_is(messages->items[messages->count - 1], "role", "user"));
    pullarm_value_destroy(sent);
    pullarm_value_destroy(messages);
}

/* The copy ends where its allocation does, so that ASan sees any read beyond it. */
static void play(pullarm_text_episode *episode, const char *reply, size_t length, bool cut_off) {
    char *exact = malloc(PA_MAX(length, 1));
    pullarm_value *move = NULL;
    fuzz_assert(exact);
    memcpy(exact, reply, length);
    check_readings(&episode->board.game->syntax, exact, length);
    const bool over = pa_board_is_over(&episode->board);
    fuzz_assert(accepted(pullarm_text_episode_step(episode, exact, length, cut_off, &move)) !=
                over);
    fuzz_assert(over || pa_has(move, "arm") || pa_get_real(move, "reward") == -1);
    pullarm_value_destroy(move);
    free(exact);
}

void fuzz(const char *bytes, size_t length) {
    const unsigned choices = (uint8_t)bytes[0];
    const char *end = bytes + length;
    const pullarm_text_game *game = game_for(choices);
    pullarm_text_episode *episode = NULL;
    pa_chat_request request = {0};
    fuzz_assert(accepted(pullarm_text_episode_create(game, "eval", 0, 0, &episode)));
    const char *reply = length ? bytes + 1 : NULL;
    for (size_t turn = 0; turn <= TURNS && reply; turn++) {
        const char *mark = memchr(reply, 0x1E, (size_t)(end - reply));
        const size_t size = (size_t)((mark ? mark : end) - reply);
        play(episode, reply, size, choices & CUT_OFF);
        check_request(episode, &request);
        reply = mark ? mark + 1 : NULL;
    }
    pa_text_free(&request.body);
    pullarm_text_episode_destroy(episode);
}
