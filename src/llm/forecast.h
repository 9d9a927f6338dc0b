/* What the turns that are left will send and cost, worked out before any is asked for. */
#ifndef PA_LLM_FORECAST_H
#define PA_LLM_FORECAST_H

#include "llm/tournament.h"

/* Says it in a few notices. */
void pa_forecast_announce(const pa_tournament *tournament, const pullarm_observer *observer);

/* Puts it into a map, for all models and for each, with the first request. */
pullarm_status pa_forecast_describe(const pa_tournament *tournament, pullarm_value *map);

#endif
