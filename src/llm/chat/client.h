/* Plays the matches of the models that a server has. */
#ifndef PA_LLM_CHAT_CLIENT_H
#define PA_LLM_CHAT_CLIENT_H

#include "llm/tournament.h"

/* Plays each to its end, or until it has to be given up. Where the server or the cap on spending
 * stops a run that has turns to show, it succeeds, and the tournament says why it has stopped.
 * Reads the settings max_concurrent, timeout, max_retries, retry_delay, max_wait and max_cost. */
pullarm_status pa_client_play(pa_tournament *tournament, const pullarm_value *settings);

#endif
