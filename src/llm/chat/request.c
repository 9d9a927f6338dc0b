#include "llm/chat/request.h"

#include "base/memory.h"

#include <string.h>

static pullarm_status add_sampling(pullarm_value *sampling, const pullarm_value *given) {
    for (size_t i = 0; i < pullarm_value_count(given); i++) {
        const pullarm_value *item = given->items[i];
        const char *key =
            strcmp(item->key, "max_completion_tokens") == 0 ? "max_tokens" : item->key;
        if (strcmp(key, "model") == 0 || strcmp(key, "messages") == 0 ||
            (strcmp(key, "stream") == 0 && (item->integer || item->type == PULLARM_STRING)))
            return PA_INVALID("the sampling arguments may not set '%s'", key);
        /* OpenAI's client, and so vf-eval, lifts the members of extra_body into the request. */
        if (strcmp(key, "extra_body") == 0 && item->type == PULLARM_MAP)
            PA_TRY(add_sampling(sampling, item));
        else if (item->type == PULLARM_NULL)
            pa_remove(sampling, key);
        else
            pa_put_copy(sampling, key, item);
    }
    return PULLARM_OK;
}

pullarm_status pa_sampling_make(const pullarm_value *settings, pullarm_value **sampling) {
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

static void write_string(pa_text *body, const char *before, const char *string) {
    pa_text_add(body, before);
    pa_json_string(body, string, strlen(string));
}

static void write_message(pa_text *body, pa_chat_message message, const char *after) {
    write_string(body, "{\"role\": ", message.role);
    write_string(body, ", \"content\": ", message.content);
    pa_text_add(body, after);
}

pullarm_status pa_chat_request_write(pa_chat_request *request, const char *model,
                                     const pullarm_value *sampling, pa_dialect dialect,
                                     const pullarm_text_episode *episode) {
    pa_text *body = &request->body;
    body->length = request->settled;
    if (!request->settled) {
        write_string(body, "{\"model\": ", model);
        pa_text_add(body, ", \"messages\": [");
    }
    for (pa_chat_message message; pa_episode_next_earlier(episode, &request->cursor, &message);)
        write_message(body, message, "}, ");
    request->settled = body->length;
    write_message(body, pa_episode_latest(episode), "}]");
    for (size_t i = 0; i < sampling->count; i++) {
        const char *name = pa_dialect_name(dialect, sampling->items[i]->key);
        if (!name)
            continue;
        write_string(body, ", ", name);
        pa_text_add(body, ": ");
        pa_value_write(body, sampling->items[i]);
    }
    pa_text_add(body, "}");
    return pa_text_status(body);
}
