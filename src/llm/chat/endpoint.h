/* Where requests go, and the key and headers that go with them. */
#ifndef PA_LLM_CHAT_ENDPOINT_H
#define PA_LLM_CHAT_ENDPOINT_H

#include "io/http.h"
#include "llm/chat/secrets.h"

typedef struct pa_endpoint {
    char *url;       /* of chat completions; it may hold credentials */
    char shown[512]; /* the same without them, for messages and files */
    struct curl_slist *headers;
    pullarm_value *secrets;
    char key_source[200]; /* for the message about a refused key */
} pa_endpoint;

/* Reads api_base_url, api_key_var, provider, headers, sampling_args and dry_run, and the
 * environment; makes no request. Call pa_endpoint_free afterwards, whether or not this succeeded.
 */
pullarm_status pa_endpoint_init(pa_endpoint *endpoint, const pullarm_value *settings);
void pa_endpoint_free(pa_endpoint *endpoint);

#endif
