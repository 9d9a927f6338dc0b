#include "llm/chat/request.h"

#include "llm/settings.h"

#include <string.h>

const char *pa_sampling_key(const char *given) {
    return strcmp(given, "max_completion_tokens") == 0 ? "max_tokens" : given;
}

pullarm_status pa_sampling_add(pullarm_value *sampling, const pullarm_value *given) {
    for (size_t i = 0; i < pullarm_value_count(given); i++) {
        const pullarm_value *item = given->items[i];
        const char *key = pa_sampling_key(item->key);
        if (strcmp(key, "model") == 0 || strcmp(key, "messages") == 0 ||
            (strcmp(key, "stream") == 0 && (item->integer || item->type == PULLARM_STRING)))
            return PA_INVALID("the sampling arguments may not set '%s'", key);
        /* OpenAI's client, and so vf-eval, lifts the members of extra_body into the request. The
         * other two extras are the endpoint's. */
        if (strcmp(key, "extra_body") == 0 && item->type == PULLARM_MAP)
            PA_TRY(pa_sampling_add(sampling, item));
        else if (item->type == PULLARM_NULL)
            pa_remove(sampling, key);
        else if (strcmp(key, "extra_headers") != 0 && strcmp(key, "extra_query") != 0)
            pa_put_copy(sampling, key, item);
    }
    return pa_value_status(sampling);
}

pullarm_status pa_sampling_make(const pullarm_value *settings, pullarm_value **sampling) {
    PA_TRY(pullarm_value_parse("{}", sampling));
    for (const pullarm_option *row = pa_sampling_options; row->name; row++)
        if (pa_has(settings, row->name))
            pa_put_copy(*sampling, row->name, pa_member(settings, row->name));
    return pa_sampling_add(*sampling, pa_member(settings, "sampling_args"));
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

static void write_member(pa_text *body, const char *name, const pullarm_value *value) {
    write_string(body, ", ", name);
    pa_text_add(body, ": ");
    pa_value_write(body, value);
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
    const pa_text *earlier = &episode->earlier;
    if (request->cursor < earlier->length)
        pa_text_append(body, earlier->data + request->cursor, earlier->length - request->cursor);
    request->cursor = earlier->length;
    request->settled = body->length;
    pa_episode_write_latest(episode, body);
    pa_text_add(body, "]");
    const pullarm_value *tools = episode->board.game->tools;
    if (tools && !pa_has(sampling, "tools"))
        write_member(body, "tools", tools);
    for (size_t i = 0; i < sampling->count; i++) {
        const char *name = pa_dialect_name(dialect, sampling->items[i]->key);
        if (name)
            write_member(body, name, sampling->items[i]);
    }
    pa_text_add(body, "}");
    return pa_text_status(body);
}
