/* Plays the matches of the models that are functions of the caller's. */
#ifndef PA_LLM_FUNCTION_H
#define PA_LLM_FUNCTION_H

#include "llm/tournament.h"

/* A function's failure is the run's. */
pullarm_status pa_functions_play(pa_tournament *tournament);

#endif
