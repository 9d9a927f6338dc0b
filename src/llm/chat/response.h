/* The chat completions protocol: what to make of whatever comes back. */
#ifndef PA_LLM_CHAT_RESPONSE_H
#define PA_LLM_CHAT_RESPONSE_H

#include "llm/chat/endpoint.h"

typedef enum pa_response_kind {
    PA_ANSWERED,
    PA_TRY_AGAIN,
    PA_CROWDED,        /* likewise, and fewer requests at once may help */
    PA_RATE_LIMITED,   /* every request has to wait */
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
    /* For the caller to destroy: the turn, as pa_turn_make has it. A generation that failed has one
     * too, since it is paid for. */
    pullarm_value *turn;
    double wait; /* seconds that the server asks for, in a header or the body; else negative */
    char problem[512]; /* unless answered; safe to print */
} pa_answer;

/* `accepted` lists the user's further good finishes. Fails only when memory runs out. The answer
 * holds no secret. */
pullarm_status pa_response_read(const pa_endpoint *endpoint, const pullarm_value *accepted,
                                const pa_response *response, pa_answer *answer);

#endif
