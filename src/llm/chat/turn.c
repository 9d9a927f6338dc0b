#include "llm/chat/turn.h"

#include "base/memory.h"
#include "llm/game/reply.h"

#include <strings.h>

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
    /* xAI and Gemini leave reasoning out of completion_tokens, but not out of the total. */
    if (pa_has(turn, "prompt_tokens") && pa_is_count(pa_member(usage, "total_tokens"))) {
        const int64_t written =
            pa_find_integer(usage, "total_tokens") - pa_find_integer(turn, "prompt_tokens");
        if (written > pa_find_integer(turn, "completion_tokens"))
            pa_put_integer(turn, "completion_tokens", written);
    }
    const double cost = pa_find_real(usage, "cost");
    if (cost > 0 && cost < 1e9)
        pa_put_real(turn, "cost", cost);
}

static void put_words(pullarm_value *turn, const char *key, const pullarm_value *content) {
    pa_text words = {0};
    pa_content_words(content, &words);
    if (words.length || words.failed)
        pa_put(turn, key, words.failed ? NULL : pa_value_new_string(words.data, words.length));
    pa_text_free(&words);
}

static void put_calls(pullarm_value *turn, const pullarm_value *message) {
    const pullarm_value *calls = pa_member(message, "tool_calls");
    const pullarm_value *older = pa_member(message, "function_call");
    if (pullarm_value_type(calls) == PULLARM_LIST && calls->count)
        pa_put_copy(turn, "tool_calls", calls);
    else if (pullarm_value_type(older) == PULLARM_MAP)
        pa_put_copy(pa_put_new(pa_put_new(turn, "tool_calls", PULLARM_LIST), NULL, PULLARM_MAP),
                    "function", older);
}

pullarm_status pa_turn_make(const pullarm_value *message, const pullarm_value *finish_reason,
                            const pullarm_value *usage, pullarm_value **turn) {
    const char *reasoning = pa_has(message, "reasoning") ? "reasoning" : "reasoning_content";
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    put_words(map, "reply", pa_member(message, "content"));
    if (!pa_has(map, "reply"))
        pa_put_string(map, "reply", "");
    put_calls(map, message);
    put_words(map, "refusal", pa_member(message, "refusal"));
    put_words(map, "reasoning", pa_member(message, reasoning));
    put_words(map, "finish_reason", finish_reason);
    /* In the protocol, null is a generation that has not ended. */
    if (finish_reason && !pa_has(map, "finish_reason"))
        pa_put_string(map, "finish_reason", "null");
    put_usage(map, usage);
    return pa_value_finish(map, turn);
}

/* Only what is known to be good counts: servers keep inventing ways to fail under HTTP 200. */
pa_ending pa_turn_ending(const pullarm_value *turn, const pullarm_value *accepted) {
    static const char *const good[] = {"stop",      "tool_calls", "function_call", "eos",
                                       "eos_token", "end_turn",   "stop_sequence", "tool_use"};
    static const char *const cut[] = {"length", "max_tokens", "max_output_tokens", "model_length",
                                      "model_context_window_exceeded"};
    const char *reason = pa_find_string(turn, "finish_reason");
    if (!reason)
        return PA_FINISHED;
    for (size_t i = 0; i < PA_COUNT(good); i++)
        if (strcasecmp(reason, good[i]) == 0)
            return PA_FINISHED;
    for (size_t i = 0; i < PA_COUNT(cut); i++)
        if (strcasecmp(reason, cut[i]) == 0)
            return PA_CUT_OFF;
    for (size_t i = 0; i < pullarm_value_count(accepted); i++) {
        const char *word = pullarm_value_string(accepted->items[i]);
        if (strcasecmp(reason, word ? word : "null") == 0)
            return PA_FINISHED;
    }
    return PA_BROKEN;
}
