/* The chat completions protocol: what to make of whatever comes back. */
#ifndef PA_LLM_CHAT_RESPONSE_H
#define PA_LLM_CHAT_RESPONSE_H

#include "llm/chat/endpoint.h"

typedef enum pa_response_kind {
    PA_ANSWERED,
    PA_TRY_AGAIN,
    PA_UNREACHABLE,    /* no connection could be made */
    PA_OTHER_CAP,      /* the token cap goes by its other name */
    PA_NO_TEMPERATURE, /* the model takes none */
    PA_OVERFLOW,       /* the conversation, or the reply, is too long */
    PA_REJECTED,       /* this request is refused, though another may not be */
    PA_MISDIRECTED,    /* the key, the model or the URL is wrong */
    PA_OUT_OF_CREDIT
} pa_response_kind;

typedef struct pa_response {
    long status;
    pa_text body;
    double retry_after; /* seconds; negative if the server named none */
} pa_response;

typedef struct pa_answer {
    pa_response_kind verdict;
    /* When answered, a map for the caller to destroy: reply and, where the server gave them,
     * finish_reason, refusal, reasoning and the counts of pa_token_kinds. */
    pullarm_value *turn;
    char problem[512]; /* otherwise; safe to print */
} pa_answer;

enum { PA_TOKEN_KINDS = 4 };
extern const char *const pa_token_kinds[PA_TOKEN_KINDS];
/* Whether a value is believable as a count, such as that of one turn's tokens. Accepts NULL. */
bool pa_is_count(const pullarm_value *value);

/* Fails only when memory runs out. The answer holds no secret. */
pullarm_status pa_response_read(const pa_endpoint *endpoint, const pa_response *response,
                                pa_answer *answer);

#endif
