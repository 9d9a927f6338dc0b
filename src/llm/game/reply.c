#include "llm/game/reply.h"

#include "base/memory.h"
#include "llm/game/prompt.h"
#include "llm/game/thinking.h"

/* Of a longer reply only the end is sent back, or one runaway would swell every later request. */
enum { MAX_REPLAYED_BYTES = 1 << 16 };

static void add_string(pa_text *text, const pullarm_value *value) {
    if (pullarm_value_type(value) == PULLARM_STRING)
        pa_text_append(text, value->text, value->length);
}

void pa_content_words(const pullarm_value *content, pa_text *words) {
    add_string(words, content);
    for (size_t i = 0; pullarm_value_type(content) == PULLARM_LIST && i < content->count; i++) {
        const pullarm_value *part = content->items[i];
        add_string(words, part);
        if (!pa_has(part, "type") || pa_is(part, "type", "text") ||
            pa_is(part, "type", "output_text"))
            add_string(words, pa_member(part, "text"));
    }
}

/* The only argument, or the one that is named for the arm: a user's own tool may take others. */
static uint32_t arm_among(const pa_syntax *syntax, const pullarm_value *arguments) {
    const pa_syntax alone = {pa_span_of(""), pa_span_of(""), syntax->framing, syntax->arms};
    for (size_t i = 0; pullarm_value_type(arguments) == PULLARM_MAP && i < arguments->count; i++) {
        const pullarm_value *item = arguments->items[i];
        if (arguments->count > 1 && !strstr(item->key, "arm") &&
            !strstr(item->key, syntax->framing->noun))
            continue;
        char number[32];
        pa_format(number, sizeof number, "%g", pullarm_value_real(item));
        if (item->type & (PULLARM_INTEGER | PULLARM_REAL))
            return pa_command_read(&alone, pa_span_of(number), PA_READ_BARE).arm;
        if (item->type == PULLARM_STRING)
            return pa_command_read(&alone, pa_span_trimmed(pa_span_of(item->text)), PA_READ_BARE)
                .arm;
    }
    return PA_NO_ARM;
}

/* The arguments are a map, or that as JSON in a string, which some servers have quoted twice. */
static pullarm_status read_arguments(const pa_syntax *syntax, const pullarm_value *arguments,
                                     size_t quotings, uint32_t *arm) {
    *arm = arm_among(syntax, arguments);
    if (!pullarm_value_string(arguments) || quotings == 0)
        return PULLARM_OK;
    pullarm_value *parsed = NULL;
    pullarm_status status = pa_value_parse(arguments->text, arguments->length, &parsed);
    if (!status)
        status = read_arguments(syntax, parsed, quotings - 1, arm);
    pullarm_value_destroy(parsed);
    return status == PULLARM_NO_MEMORY ? status : PULLARM_OK;
}

/* A server that lacks the model's tool parser passes its call on as text. */
static pa_reading read_unparsed_call(const pa_syntax *syntax, pa_span text) {
    char key[32];
    pa_format(key, sizeof key, "\"%s\":", syntax->framing->noun);
    const pa_syntax in_json = {pa_span_of(key), pa_span_of(""), syntax->framing, syntax->arms};
    return pa_command_read(&in_json, text, PA_READ_ANYWHERE);
}

static pa_reading read_words(const pullarm_text_game *game, pa_span visible, bool cut_off) {
    if (game->strict)
        return pa_command_read(&game->syntax, visible, PA_READ_BARE);
    if (cut_off)
        return pa_command_read(&game->syntax, visible, PA_READ_OWN_LINE);
    const pa_reading unparsed =
        game->tools ? read_unparsed_call(&game->syntax, visible) : (pa_reading){.arm = PA_NO_ARM};
    return unparsed.arm != PA_NO_ARM ? unparsed
                                     : pa_command_read(&game->syntax, visible, PA_READ_ANYWHERE);
}

static bool can_send_back(const pullarm_value *call) {
    const pullarm_value *id = pa_member(call, "id");
    const pullarm_value *arguments = pa_member(pa_member(call, "function"), "arguments");
    return pullarm_value_string(id) && id->length && id->length == strlen(id->text) &&
           arguments->length <= MAX_REPLAYED_BYTES;
}

pullarm_status pa_reply_read(const pullarm_text_game *game, pa_span text,
                             const pullarm_value *calls, bool cut_off, pa_reply *reply) {
    *reply = (pa_reply){.cut_off = cut_off, .visible = pa_without_thinking(text)};
    const size_t count = pullarm_value_type(calls) == PULLARM_LIST ? calls->count : 0;
    if (count == 0) {
        reply->reading = read_words(game, reply->visible, cut_off);
        return PULLARM_OK;
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t before = reply->reading.arm;
        const pullarm_value *function = pa_member(calls->items[i], "function");
        PA_TRY(read_arguments(&game->syntax, pa_member(function, "arguments"), 2,
                              &reply->reading.arm));
        reply->reading.ambiguous |= i > 0 && reply->reading.arm != before;
    }
    reply->called = reply->reading.arm != PA_NO_ARM;
    if (reply->called && game->tools && can_send_back(calls->items[count - 1]))
        reply->call = calls->items[count - 1];
    return PULLARM_OK;
}

/* Broken bytes become U+FFFD, and so does NUL, at which C callers would stop reading. */
static void add_sound_words(pa_span words, pa_text *out) {
    if (words.end - words.begin > MAX_REPLAYED_BYTES)
        words.begin = words.end - MAX_REPLAYED_BYTES;
    for (const char *at = words.begin;; at++) {
        const size_t sound = pa_sound_length(at, (size_t)(words.end - at));
        pa_text_append(out, at, sound);
        at += sound;
        if (at == words.end)
            break;
        pa_text_add_utf8(out, 0xFFFD);
    }
}

/* A call goes back whole, since some servers sign their model's reasoning into it. One that the
 * game offered no tool for goes back as a command. */
void pa_reply_write(const pullarm_text_game *game, const pa_reply *reply, pa_text *json) {
    pa_text words = {0};
    add_sound_words(reply->visible, &words);
    if (reply->called && !reply->call) {
        pa_text_add(&words, words.length ? "\n" : "");
        pa_command_write(&game->syntax, reply->reading.arm, &words);
    }
    if (!words.length && !reply->call)
        pa_text_add(&words, PA_EMPTY_REPLY);
    pa_text_add(json, "{\"role\": \"assistant\", \"content\": ");
    if (words.length)
        pa_json_string(json, words.data, words.length);
    else
        pa_text_add(json, "null");
    if (reply->call) {
        pa_text_add(json, ", \"tool_calls\": [");
        pa_value_write(json, reply->call);
        pa_text_add(json, "]");
    }
    pa_text_add(json, "}");
    json->failed |= words.failed;
    pa_text_free(&words);
}

/* Puts a tool or a call of it into a list, and returns its `function`. */
static pullarm_value *put_function(pullarm_value *list, const pa_framing *framing, const char *id) {
    pullarm_value *map = pa_put_new(list, NULL, PULLARM_MAP);
    if (id)
        pa_put_string(map, "id", id);
    pa_put_string(map, "type", "function");
    pullarm_value *function = pa_put_new(map, "function", PULLARM_MAP);
    pa_put_string(function, "name", framing->verb);
    return function;
}

pullarm_status pa_tools_make(const pa_syntax *syntax, pullarm_value **tools) {
    const pa_framing *framing = syntax->framing;
    pullarm_value *list = pa_value_new(PULLARM_LIST);
    pullarm_value *function = put_function(list, framing, NULL);
    pa_put_string(function, "description", "Makes this turn's move, and tells what it paid.");
    pullarm_value *parameters = pa_put_new(function, "parameters", PULLARM_MAP);
    pa_put_string(parameters, "type", "object");
    pullarm_value *arm =
        pa_put_new(pa_put_new(parameters, "properties", PULLARM_MAP), framing->noun, PULLARM_MAP);
    pa_put_string(arm, "type", framing->names ? "string" : "integer");
    pa_put_string(arm, "description", framing->meaning);
    if (framing->names) {
        pullarm_value *names = pa_put_new(arm, "enum", PULLARM_LIST);
        for (size_t i = 0; i < syntax->arms; i++)
            pa_put_string(names, NULL, framing->names[i]);
    } else {
        pa_put_integer(arm, "minimum", 0);
        pa_put_integer(arm, "maximum", (int64_t)syntax->arms - 1);
    }
    pa_put_string(pa_put_new(parameters, "required", PULLARM_LIST), NULL, framing->noun);
    return pa_value_finish(list, tools);
}

pullarm_status pa_calls_make(const pa_syntax *syntax, uint32_t arm, size_t turn,
                             pullarm_value **calls) {
    const pa_framing *framing = syntax->framing;
    char id[16];
    char arguments[64];
    pa_format(id, sizeof id, "c%08zu", turn); /* Mistral takes nine letters and digits */
    if (framing->names)
        pa_format(arguments, sizeof arguments, "{\"%s\": \"%s\"}", framing->noun,
                  framing->names[arm]);
    else
        pa_format(arguments, sizeof arguments, "{\"%s\": %u}", framing->noun, arm);
    pullarm_value *list = pa_value_new(PULLARM_LIST);
    pa_put_string(put_function(list, framing, id), "arguments", arguments);
    return pa_value_finish(list, calls);
}
