/* Where requests go, and the secrets that go with them. */
#ifndef PA_LLM_CHAT_ENDPOINT_H
#define PA_LLM_CHAT_ENDPOINT_H

#include "base/value.h"
#include "io/http.h"

typedef struct pa_endpoint {
    char *url;       /* of chat completions; it may hold credentials */
    char shown[512]; /* the same without them, for messages and files */
    struct curl_slist *headers;
    pullarm_value *secrets; /* a list of strings */
    char key_source[160];   /* for the message about a refused key */
} pa_endpoint;

/* Reads api_base_url, api_key_var, provider and headers, and the environment; makes no request.
 * Call pa_endpoint_free afterwards, whether or not this succeeded. */
pullarm_status pa_endpoint_init(pa_endpoint *endpoint, const pullarm_value *settings);
void pa_endpoint_free(pa_endpoint *endpoint);

/* Overwrites every secret in `text` with stars. Servers quote keys back, so all that comes from
 * one goes through here. */
void pa_endpoint_redact(const pa_endpoint *endpoint, char *text, size_t length);

#endif
