#include "llm/chat/response.h"

#include "base/memory.h"
#include "base/number.h"
#include "llm/chat/turn.h"
#include "llm/game/span.h"

static void add_string(pa_text *text, const pullarm_value *value) {
    if (value && value->type == PULLARM_STRING)
        pa_text_append(text, value->text, value->length);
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

static pa_response_kind judge_refusal(const char *error) {
    static const char not_taken[] =
        "support|unknown|unrecognized|unexpected|not permitted|not allowed|instead";
    static const char out_of_range[] = "between|range|less than|greater than|below|above|at most|"
                                       "at least|maximum|minimum|<=|>=";
    if (mentions(error, "output limit was reached"))
        return PA_ANSWERED; /* OpenAI's way to say that the token cap cut a reply off */
    if (mentions(error, not_taken) && mentions(error, "max_tokens|max_completion_tokens"))
        return PA_OTHER_CAP;
    return mentions(error, "temperature") && !mentions(error, out_of_range) ? PA_NO_TEMPERATURE
                                                                            : PA_REJECTED;
}

/* Servers agree on neither codes nor wording, so the whole error is searched, in lower case. The
 * phrases only save time: an error that is none of them is no move either. */
static pa_response_kind judge(long status, bool may_wait, const char *error) {
    static const char no_credit[] = "insufficient_quota|insufficient balance|insufficient credit|"
                                    "credit balance|key limit exceeded|budget has been exceeded|"
                                    "\"1113\"|:1113|: 1113";
    static const char too_long[] = "context_length_exceeded|exceed_context_size|context length|"
                                   "context window|context size|maximum model length|"
                                   "prompt is too long";
    if (mentions(error, no_credit) || (status == 402 && !may_wait))
        return PA_OUT_OF_CREDIT;
    if (status == 401 || status == 404 || status == 405 || status / 100 == 3)
        return PA_MISDIRECTED;
    if (status == 429)
        return PA_RATE_LIMITED;
    /* llama.cpp's requests share one cache, and all fail when it is full. */
    if (status == 503 || status == 529 || (status / 100 == 5 && mentions(error, too_long)))
        return PA_CROWDED;
    if (status == 413 || mentions(error, too_long))
        return PA_OVERFLOW;
    if (status / 100 != 4 || status == 402 || status == 408 || status == 409)
        return PA_TRY_AGAIN;
    return judge_refusal(error);
}

/* Gemini names its wait in the error's details, as "retryDelay": "37s". Negative without one. */
static double delay_in(const pullarm_value *error) {
    const pullarm_value *details = pa_member(error, "details");
    for (size_t i = 0; i < pullarm_value_count(details); i++) {
        const char *delay = pa_find_string(details->items[i], "retryDelay");
        double seconds;
        if (delay && pa_scan_real(delay, delay + strlen(delay), &seconds))
            return seconds;
    }
    return -1;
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
        *at = (char)pa_lower_case(*at);
    answer->wait = PA_MAX(response->retry_after, delay_in(error));
    answer->verdict = judge(status, answer->wait >= 0, lower);
    if (answer->verdict == PA_ANSWERED)
        return pullarm_value_parse("{reply: '', finish_reason: length}", &answer->turn);

    pa_text words = {0};
    char shown[300];
    quote_server(body, root, error, &words);
    pa_secrets_redact_error(endpoint->secrets, words.data, words.length);
    pa_printable(shown, sizeof shown, words.data, words.length);
    pa_format(answer->problem, sizeof answer->problem, "HTTP %ld%s%s%s", status,
              admitted ? "" : " without a chat completion", shown[0] ? ": " : "", shown);
    const pullarm_status written = pa_text_status(&words);
    pa_text_free(&words);
    return written;
}

static void put_version(pullarm_value *turn, const pullarm_value *root) {
    static const char *const keys[][2] = {{"model", "served_model"},
                                          {"system_fingerprint", "system_fingerprint"},
                                          {"provider", "provider"}};
    enum { LONGEST = 200 };
    for (size_t i = 0; i < PA_COUNT(keys); i++) {
        const char *name = pa_find_string(root, keys[i][0]);
        if (name && name[0] && strlen(name) <= LONGEST)
            pa_put_string(turn, keys[i][1], name);
    }
}

/* Some servers give a call's arguments as a map, yet take them back only as the protocol has them.
 */
static pullarm_status spell_out_arguments(pullarm_value *function) {
    char *json;
    if (pullarm_value_type(pa_member(function, "arguments")) != PULLARM_MAP)
        return PULLARM_OK;
    PA_TRY(pullarm_value_format(pa_member(function, "arguments"), &json));
    const pullarm_status status = pullarm_value_set_string(function, "arguments", json);
    free(json);
    return status;
}

static pullarm_status read_completion(const pa_endpoint *endpoint, const pullarm_value *accepted,
                                      const pullarm_value *root, const pullarm_value *choice,
                                      pa_answer *answer) {
    PA_TRY(pa_turn_make(pa_member(choice, "message"), pa_member(choice, "finish_reason"),
                        pa_member(root, "usage"), &answer->turn));
    put_version(answer->turn, root);
    for (size_t i = 0; i < answer->turn->count; i++)
        pa_secrets_redact_all(endpoint->secrets, answer->turn->items[i]);
    const pullarm_value *calls = pa_member(answer->turn, "tool_calls");
    for (size_t i = 0; i < pullarm_value_count(calls); i++)
        PA_TRY(spell_out_arguments(pa_member(calls->items[i], "function")));
    if (pa_turn_ending(answer->turn, accepted) == PA_BROKEN) {
        const char *reason = pa_get_string(answer->turn, "finish_reason");
        char shown[80];
        pa_printable(shown, sizeof shown, reason, strlen(reason));
        answer->verdict = PA_TRY_AGAIN;
        pa_format(
            answer->problem, sizeof answer->problem,
            "the reply ended with the finish_reason '%s', which is not known to be a good one "
            "(`accept_finish=REASON` says that it is)",
            shown);
    }
    return PULLARM_OK;
}

pullarm_status pa_response_read(const pa_endpoint *endpoint, const pullarm_value *accepted,
                                const pa_response *response, pa_answer *answer) {
    *answer = (pa_answer){.verdict = PA_ANSWERED, .wait = -1};
    pullarm_value *whole = NULL;
    const pa_text *body = &response->body;
    if (body->length && pa_value_parse(body->data, body->length, &whole) == PULLARM_NO_MEMORY)
        return PULLARM_NO_MEMORY;
    /* Gemini puts its error in a list. */
    const bool listed =
        pullarm_value_type(whole) == PULLARM_LIST && pullarm_value_count(whole) == 1;
    const pullarm_value *root = listed ? pullarm_value_at(whole, 0) : whole;
    const pullarm_value *choice = pullarm_value_at(pa_member(root, "choices"), 0);
    const pullarm_value *blamed = pa_has(root, "error") ? root : choice;
    const pullarm_value *error = pa_has(blamed, "error") ? pa_member(blamed, "error") : NULL;
    const bool completed = response->status / 100 == 2 && !error &&
                           pullarm_value_type(pa_member(choice, "message")) == PULLARM_MAP;
    const pullarm_status status = completed
                                      ? read_completion(endpoint, accepted, root, choice, answer)
                                      : read_failure(endpoint, response, root, error, answer);
    pullarm_value_destroy(whole);
    if (status)
        pullarm_value_destroy(answer->turn);
    return status;
}
