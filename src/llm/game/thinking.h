/* Telling a model's reasoning from its answer. */
#ifndef PA_LLM_GAME_THINKING_H
#define PA_LLM_GAME_THINKING_H

#include "llm/game/span.h"

/* What is left of a reply without its reasoning and the white space around the rest. Takes time
 * linear in its length. */
pa_span pa_without_thinking(pa_span reply);

#endif
