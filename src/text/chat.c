#include "text/chat.h"

#include "base/memory.h"

#include <string.h>

static pullarm_status add_sampling(pullarm_value *sampling, const pullarm_value *given) {
    for (size_t i = 0; i < pullarm_value_count(given); i++) {
        const pullarm_value *item = given->items[i];
        const char *key =
            strcmp(item->key, "max_completion_tokens") == 0 ? "max_tokens" : item->key;
        if (strcmp(key, "model") == 0 || strcmp(key, "messages") == 0 ||
            (strcmp(key, "stream") == 0 && item->integer))
            return PA_INVALID("the sampling arguments may not set '%s'", key);
        if (strcmp(key, "extra_body") == 0 &&
            item->type == PULLARM_MAP) /* as OpenAI's client does */
            PA_TRY(add_sampling(sampling, item));
        else if (item->type == PULLARM_NULL)
            pa_remove(sampling, key);
        else
            pa_put_copy(sampling, key, item);
    }
    return PULLARM_OK;
}

pullarm_status pa_chat_sampling(const pullarm_value *settings, pullarm_value **sampling) {
    static const char *const flags[] = {"max_tokens", "temperature"};
    PA_TRY(pullarm_value_parse("{}", sampling));
    for (size_t i = 0; i < PA_COUNT(flags); i++)
        if (pa_has(settings, flags[i]))
            pa_put_copy(*sampling, flags[i], pa_member(settings, flags[i]));
    PA_TRY(add_sampling(*sampling, pa_member(settings, "sampling_args")));
    return pa_value_status(*sampling);
}

/* OpenAI's reasoning models refuse the older name, and Ollama ignores the newer one. */
pa_dialect pa_dialect_guess(const pa_endpoint *endpoint) {
    return (pa_dialect){.newer_cap = strstr(endpoint->shown, "api.openai.com/") != NULL};
}

const char *pa_dialect_name(pa_dialect dialect, const char *key) {
    if (dialect.newer_cap && strcmp(key, "max_tokens") == 0)
        return "max_completion_tokens";
    return dialect.no_temperature && strcmp(key, "temperature") == 0 ? NULL : key;
}

void pa_chat_write_request(pa_text *body, const char *model, const pullarm_value *sampling,
                           pa_dialect dialect, const pullarm_text_episode *episode) {
    pa_text_add(body, "{\"model\": ");
    pa_json_string(body, model, strlen(model));
    for (size_t i = 0; i < sampling->count; i++) {
        const char *name = pa_dialect_name(dialect, sampling->items[i]->key);
        if (!name)
            continue;
        pa_text_add(body, ", ");
        pa_json_string(body, name, strlen(name));
        pa_text_add(body, ": ");
        pa_value_write(body, sampling->items[i]);
    }
    pa_text_add(body, ", \"messages\": ");
    pa_episode_write_messages(episode, body);
    pa_text_add(body, "}");
}

const char *const pa_token_kinds[PA_TOKEN_KINDS] = {"prompt_tokens", "completion_tokens",
                                                    "reasoning_tokens", "cached_tokens"};

static void put_usage(pullarm_value *turn, const pullarm_value *usage) {
    const pullarm_value *places[PA_TOKEN_KINDS] = {usage, usage,
                                                   pa_member(usage, "completion_tokens_details"),
                                                   pa_member(usage, "prompt_tokens_details")};
    for (size_t i = 0; i < PA_TOKEN_KINDS; i++) {
        const pullarm_value *count = pa_member(places[i], pa_token_kinds[i]);
        if (pullarm_value_type(count) == PULLARM_INTEGER && count->integer >= 0)
            pa_put_copy(turn, pa_token_kinds[i], count);
    }
}

static void add_string(pa_text *text, const pullarm_value *value) {
    if (pullarm_value_string(value))
        pa_text_append(text, value->text, value->length);
}

/* Content is a string, null, or a list of parts of which only the text is said aloud. */
static void add_content(pa_text *text, const pullarm_value *content) {
    add_string(text, content);
    for (size_t i = 0; pullarm_value_type(content) == PULLARM_LIST && i < content->count; i++) {
        const pullarm_value *part = content->items[i];
        add_string(text, part);
        if (!pa_has(part, "type") || pa_is(part, "type", "text") ||
            pa_is(part, "type", "output_text"))
            add_string(text, pa_member(part, "text"));
    }
}

/* Moves `text` into the turn, unless it is empty and need not be there. */
static void put_text(const pa_endpoint *endpoint, pullarm_value *turn, const char *key,
                     pa_text *text, bool always) {
    pa_endpoint_redact(endpoint, text->data, text->length);
    if (text->length || always || text->failed)
        pa_put(turn, key, text->failed ? NULL : pa_value_new_string(text->data, text->length));
    pa_text_free(text);
}

static pullarm_status read_turn(const pa_endpoint *endpoint, const pullarm_value *choice,
                                const pullarm_value *usage, pullarm_value **made) {
    const pullarm_value *message = pa_member(choice, "message");
    pullarm_value *turn = pa_value_new(PULLARM_MAP);
    pa_text text = {0};
    add_content(&text, pa_member(message, "content"));
    put_text(endpoint, turn, "reply", &text, true);
    add_string(&text, pa_member(message, "refusal"));
    put_text(endpoint, turn, "refusal", &text, false);
    add_string(&text, pa_member(message,
                                pa_has(message, "reasoning") ? "reasoning" : "reasoning_content"));
    put_text(endpoint, turn, "reasoning", &text, false);
    add_string(&text, pa_member(choice, "finish_reason"));
    put_text(endpoint, turn, "finish_reason", &text, false);
    put_usage(turn, usage);
    return pa_value_finish(turn, made);
}

/* `words` are separated by '|'. */
static bool mentions(const char *text, const char *words) {
    for (size_t length; *words; words += length + (words[length] == '|')) {
        char word[48];
        length = strcspn(words, "|");
        pa_format(word, sizeof word, "%.*s", (int)length, words);
        if (strstr(text, word))
            return true;
    }
    return false;
}

/* Servers agree on neither codes nor wording, so the whole error is searched, in lower case. */
static pa_verdict judge(long status, bool may_wait, const char *error) {
    if (mentions(error, "insufficient_quota") || (status == 402 && !may_wait))
        return PA_OUT_OF_CREDIT;
    if (status == 401 || status == 404 || status == 405 || (status >= 300 && status < 400))
        return PA_MISDIRECTED;
    if (status == 413 ||
        (status != 429 &&
         mentions(error, "context_length_exceeded|exceed_context_size|context length|"
                         "context window|context size|maximum model length|"
                         "prompt is too long")))
        return PA_OVERFLOW;
    if (status == 402 || status == 408 || status == 409 || status == 429 || status < 400 ||
        status >= 500)
        return PA_TRY_AGAIN;
    if (!mentions(error,
                  "support|unknown|unrecognized|unexpected|not permitted|not allowed|instead"))
        return PA_REJECTED;
    if (mentions(error, "max_tokens|max_completion_tokens"))
        return PA_OTHER_CAP;
    return mentions(error, "temperature") ? PA_NO_TEMPERATURE : PA_REJECTED;
}

static pullarm_value *message_of(const pullarm_value *root, pullarm_value *error) {
    pullarm_value *const places[] = {pa_member(error, "message"), error, pa_member(root, "message"),
                                     pa_member(root, "detail")};
    for (size_t i = 0; i < PA_COUNT(places); i++)
        if (pullarm_value_string(places[i]))
            return places[i];
    return NULL;
}

static void read_failure(const pa_endpoint *endpoint, pa_response *response,
                         const pullarm_value *root, pullarm_value *error, pa_answer *answer) {
    pa_text *body = &response->body;
    /* A failure in mid-generation arrives under a 200, with its real status inside. */
    const int64_t code = pa_get_integer(error, "code");
    const long status =
        response->status == 200 && code >= 400 && code < 600 ? code : response->status;
    char lower[4096];
    pa_format(lower, sizeof lower, "%s",
              body->length && (error || status != 200) ? body->data : "");
    for (char *at = lower; *at; at++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at | 0x20 : *at);
    answer->verdict = judge(status, response->retry_after >= 0, lower);

    pullarm_value *message = message_of(root, error);
    char *words = message ? message->text : body->data;
    pa_endpoint_redact(endpoint, words, message ? message->length : body->length);
    pa_format(answer->problem, sizeof answer->problem, "HTTP %ld%s%s%.300s", status,
              status == 200 && !error ? " without a chat completion" : "",
              words && *words ? ": " : "", words ? words : "");
}

pullarm_status pa_chat_read_response(const pa_endpoint *endpoint, pa_response *response,
                                     pa_answer *answer) {
    *answer = (pa_answer){.verdict = PA_ANSWERED};
    pullarm_value *root = NULL;
    const pa_text *body = &response->body;
    if (body->length && pa_value_parse(body->data, body->length, &root) == PULLARM_NO_MEMORY)
        return PULLARM_NO_MEMORY;
    const pullarm_value *choice = pullarm_value_at(pa_member(root, "choices"), 0);
    const pullarm_value *blamed = pa_has(root, "error") ? root : choice;
    pullarm_value *error = pa_has(blamed, "error") ? pa_member(blamed, "error") : NULL;
    pullarm_status status = PULLARM_OK;
    if (response->status / 100 == 2 && !error && !pa_is(choice, "finish_reason", "error") &&
        pullarm_value_type(pa_member(choice, "message")) == PULLARM_MAP)
        status = read_turn(endpoint, choice, pa_member(root, "usage"), &answer->turn);
    else
        read_failure(endpoint, response, root, error, answer);
    pullarm_value_destroy(root);
    return status;
}
