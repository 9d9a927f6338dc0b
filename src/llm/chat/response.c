#include "llm/chat/response.h"

#include "base/memory.h"

#include <string.h>

const char *const pa_token_kinds[PA_TOKEN_KINDS] = {"prompt_tokens", "completion_tokens",
                                                    "reasoning_tokens", "cached_tokens"};

bool pa_is_count(const pullarm_value *value) {
    return pullarm_value_type(value) == PULLARM_INTEGER && value->integer >= 0 &&
           value->integer <= INT32_MAX;
}

static void put_usage(pullarm_value *turn, const pullarm_value *usage) {
    const pullarm_value *places[PA_TOKEN_KINDS] = {usage, usage,
                                                   pa_member(usage, "completion_tokens_details"),
                                                   pa_member(usage, "prompt_tokens_details")};
    for (size_t i = 0; i < PA_TOKEN_KINDS; i++) {
        const pullarm_value *count = pa_member(places[i], pa_token_kinds[i]);
        if (pa_is_count(count))
            pa_put_copy(turn, pa_token_kinds[i], count);
    }
}

static void add_string(pa_text *text, const pullarm_value *value) {
    if (value && value->type == PULLARM_STRING)
        pa_text_append(text, value->text, value->length);
}

/* Content is a string, null, or a list of parts of which only the text is said aloud. */
static void put_words(const pa_endpoint *endpoint, pullarm_value *turn, const char *key,
                      const pullarm_value *content) {
    pa_text words = {0};
    add_string(&words, content);
    for (size_t i = 0; pullarm_value_type(content) == PULLARM_LIST && i < content->count; i++) {
        const pullarm_value *part = content->items[i];
        add_string(&words, part);
        if (!pa_has(part, "type") || pa_is(part, "type", "text") ||
            pa_is(part, "type", "output_text"))
            add_string(&words, pa_member(part, "text"));
    }
    pa_endpoint_redact(endpoint, words.data, words.length);
    if (words.length || words.failed)
        pa_put(turn, key, words.failed ? NULL : pa_value_new_string(words.data, words.length));
    pa_text_free(&words);
}

static pullarm_status read_turn(const pa_endpoint *endpoint, const pullarm_value *choice,
                                const pullarm_value *usage, pullarm_value **made) {
    const pullarm_value *message = pa_member(choice, "message");
    const char *reasoning = pa_has(message, "reasoning") ? "reasoning" : "reasoning_content";
    pullarm_value *turn = pa_value_new(PULLARM_MAP);
    put_words(endpoint, turn, "reply", pa_member(message, "content"));
    if (!pa_has(turn, "reply"))
        pa_put_string(turn, "reply", "");
    put_words(endpoint, turn, "refusal", pa_member(message, "refusal"));
    put_words(endpoint, turn, "reasoning", pa_member(message, reasoning));
    put_words(endpoint, turn, "finish_reason", pa_member(choice, "finish_reason"));
    put_usage(turn, usage);
    return pa_value_finish(turn, made);
}

/* `phrases` are separated by '|'. */
static bool mentions(const char *text, const char *phrases) {
    for (size_t length; *phrases; phrases += length + (phrases[length] == '|')) {
        char phrase[48];
        length = strcspn(phrases, "|");
        pa_format(phrase, sizeof phrase, "%.*s", (int)length, phrases);
        if (strstr(text, phrase))
            return true;
    }
    return false;
}

/* Servers agree on neither codes nor wording, so the whole error is searched, in lower case. */
static pa_response_kind judge(long status, bool may_wait, const char *error) {
    static const char too_long[] = "context_length_exceeded|exceed_context_size|context length|"
                                   "context window|context size|maximum model length|"
                                   "prompt is too long";
    static const char not_taken[] =
        "support|unknown|unrecognized|unexpected|not permitted|not allowed|instead";
    if (mentions(error, "insufficient_quota") || (status == 402 && !may_wait))
        return PA_OUT_OF_CREDIT;
    if (status == 401 || status == 404 || status == 405 || status / 100 == 3)
        return PA_MISDIRECTED;
    if (status == 413 || (status != 429 && mentions(error, too_long)))
        return PA_OVERFLOW;
    if (status / 100 != 4 || status == 402 || status == 408 || status == 409 || status == 429)
        return PA_TRY_AGAIN;
    if (!mentions(error, not_taken))
        return PA_REJECTED;
    if (mentions(error, "max_tokens|max_completion_tokens"))
        return PA_OTHER_CAP;
    return mentions(error, "temperature") ? PA_NO_TEMPERATURE : PA_REJECTED;
}

/* The server's own message if it has one, or else all that it said. JSON is written again, since
 * its escapes could hide a secret from the redaction. */
static void quote_server(const pa_text *body, const pullarm_value *root, const pullarm_value *error,
                         pa_text *words) {
    const pullarm_value *const places[] = {pa_member(error, "message"), error,
                                           pa_member(root, "message"), pa_member(root, "detail"),
                                           root};
    for (size_t i = 0; i < PA_COUNT(places) && !words->length; i++)
        add_string(words, places[i]);
    if (words->length)
        return;
    if (root)
        pa_value_write(words, root);
    else
        pa_text_append(words, body->data, body->length);
}

static pullarm_status read_failure(const pa_endpoint *endpoint, const pa_response *response,
                                   const pullarm_value *root, const pullarm_value *error,
                                   pa_answer *answer) {
    const pa_text *body = &response->body;
    /* A failure in mid-generation arrives under a 200, with its real status inside. */
    const int64_t code = pa_find_integer(error, "code");
    const long status =
        response->status == 200 && code >= 400 && code < 600 ? code : response->status;
    const bool admitted = error || status != 200;
    char lower[4096];
    pa_format(lower, sizeof lower, "%s", admitted && body->length ? body->data : "");
    for (char *at = lower; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at);
    answer->verdict = judge(status, response->retry_after >= 0, lower);

    pa_text words = {0};
    char shown[300];
    quote_server(body, root, error, &words);
    pa_endpoint_redact(endpoint, words.data, words.length);
    pa_printable(shown, sizeof shown, words.data, words.length);
    pa_format(answer->problem, sizeof answer->problem, "HTTP %ld%s%s%s", status,
              admitted ? "" : " without a chat completion", shown[0] ? ": " : "", shown);
    const pullarm_status written = pa_text_status(&words);
    pa_text_free(&words);
    return written;
}

pullarm_status pa_response_read(const pa_endpoint *endpoint, const pa_response *response,
                                pa_answer *answer) {
    *answer = (pa_answer){.verdict = PA_ANSWERED};
    pullarm_value *root = NULL;
    const pa_text *body = &response->body;
    if (body->length && pa_value_parse(body->data, body->length, &root) == PULLARM_NO_MEMORY)
        return PULLARM_NO_MEMORY;
    const pullarm_value *choice = pullarm_value_at(pa_member(root, "choices"), 0);
    const pullarm_value *blamed = pa_has(root, "error") ? root : choice;
    const pullarm_value *error = pa_has(blamed, "error") ? pa_member(blamed, "error") : NULL;
    const bool answered = response->status / 100 == 2 && !error &&
                          !pa_is(choice, "finish_reason", "error") &&
                          pullarm_value_type(pa_member(choice, "message")) == PULLARM_MAP;
    const pullarm_status status =
        answered ? read_turn(endpoint, choice, pa_member(root, "usage"), &answer->turn)
                 : read_failure(endpoint, response, root, error, answer);
    pullarm_value_destroy(root);
    return status;
}
