/* The chat completions protocol: what to send. */
#ifndef PA_LLM_CHAT_REQUEST_H
#define PA_LLM_CHAT_REQUEST_H

#include "llm/chat/endpoint.h"
#include "llm/game/episode.h"

/* Makes the map of what a request carries besides model, messages and the game's tools, from the
 * settings sampling_args, max_tokens, temperature and reasoning_effort. The cap is "max_tokens",
 * however it was named. Destroy it whether or not this succeeded. */
pullarm_status pa_sampling_make(const pullarm_value *settings, pullarm_value **sampling);
/* Lays further arguments, which may be NULL, over it. A null takes one away. */
pullarm_status pa_sampling_add(pullarm_value *sampling, const pullarm_value *given);
/* The key under which that map has an argument. */
const char *pa_sampling_key(const char *given);

/* Where servers and models differ. */
typedef struct pa_dialect {
    bool newer_cap; /* it is called max_completion_tokens */
    bool no_temperature;
} pa_dialect;

pa_dialect pa_dialect_guess(const pa_endpoint *endpoint);
/* The name under which a member of the sampling map is sent, or NULL if it is left out. */
const char *pa_dialect_name(pa_dialect dialect, const char *key);

/* Each request of an episode repeats the conversation, so only its end is written anew. */
typedef struct pa_chat_request {
    pa_text body;
    size_t settled; /* the bytes that the next one starts with too */
    size_t cursor;  /* how many of those are the episode's earlier messages */
} pa_chat_request;

/* Call before writing for another episode or model. */
static inline void pa_chat_request_restart(pa_chat_request *request) {
    request->settled = request->cursor = 0;
}

pullarm_status pa_chat_request_write(pa_chat_request *request, const char *model,
                                     const pullarm_value *sampling, pa_dialect dialect,
                                     const pullarm_text_episode *episode);

#endif
