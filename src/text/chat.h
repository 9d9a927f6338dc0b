/* The chat completions protocol: what to send, and what to make of whatever comes back. */
#ifndef PA_TEXT_CHAT_H
#define PA_TEXT_CHAT_H

#include "text/endpoint.h"
#include "text/episode.h"

/* Makes the map of what a request carries besides model and messages, from the settings
 * sampling_args, max_tokens and temperature. The cap is under "max_tokens", however it was named.
 */
pullarm_status pa_chat_sampling(const pullarm_value *settings, pullarm_value **sampling);

/* Where servers and models differ. */
typedef struct pa_dialect {
    bool newer_cap; /* it is called max_completion_tokens */
    bool no_temperature;
} pa_dialect;

pa_dialect pa_dialect_guess(const pa_endpoint *endpoint);
/* The name under which a member of the sampling map is sent, or NULL if it is left out. */
const char *pa_dialect_name(pa_dialect dialect, const char *key);

void pa_chat_write_request(pa_text *body, const char *model, const pullarm_value *sampling,
                           pa_dialect dialect, const pullarm_text_episode *episode);

typedef enum pa_verdict {
    PA_ANSWERED,
    PA_TRY_AGAIN,
    PA_UNREACHABLE,    /* no connection could be made */
    PA_OTHER_CAP,      /* the token cap goes by its other name */
    PA_NO_TEMPERATURE, /* the model takes none */
    PA_OVERFLOW,       /* the conversation, or the reply, is too long */
    PA_REJECTED,       /* this request is refused, though another may not be */
    PA_MISDIRECTED,    /* the key, the model or the URL is wrong */
    PA_OUT_OF_CREDIT
} pa_verdict;

typedef struct pa_response {
    long status;
    pa_text body;
    double retry_after; /* seconds; negative if the server named none */
} pa_response;

typedef struct pa_answer {
    pa_verdict verdict;
    /* When answered, a map for the caller to destroy: reply and, where the server
     * gave them, finish_reason, refusal, reasoning and the counts of pa_token_kinds. */
    pullarm_value *turn;
    char problem[512]; /* otherwise */
} pa_answer;

enum { PA_TOKEN_KINDS = 4 };
extern const char *const pa_token_kinds[PA_TOKEN_KINDS];

/* Fails only when memory runs out. The answer holds no secret. */
pullarm_status pa_chat_read_response(const pa_endpoint *endpoint, pa_response *response,
                                     pa_answer *answer);

#endif
