/* One HTTP exchange at a time with a chat endpoint, for a curl multi handle to drive. */
#ifndef PA_LLM_CHAT_EXCHANGE_H
#define PA_LLM_CHAT_EXCHANGE_H

#include "llm/chat/response.h"

typedef struct pa_exchange {
    const pa_endpoint *endpoint;
    CURL *handle;
    pa_response response;
    bool exact_wait; /* retry-after-ms was given, and wins over Retry-After */
    char location[256], error[CURL_ERROR_SIZE];
} pa_exchange;

/* The exchange must not move afterwards. Free it whether or not this succeeded. */
pullarm_status pa_exchange_init(pa_exchange *exchange, const pa_endpoint *endpoint, double timeout);
void pa_exchange_free(pa_exchange *exchange);

/* Readies the handle to send `body`, which must stay as it is until the transfer ends. */
void pa_exchange_prepare(pa_exchange *exchange, const pa_text *body);
/* Makes sense of a transfer that has ended with `code`, as pa_response_read does. */
pullarm_status pa_exchange_finish(pa_exchange *exchange, CURLcode code,
                                  const pullarm_value *accepted, pa_answer *answer);

#endif
