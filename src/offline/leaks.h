/* Columns that were recorded after the action, and give it or its reward away. */
#ifndef PA_OFFLINE_LEAKS_H
#define PA_OFFLINE_LEAKS_H

#include "offline/events.h"
#include "offline/facets.h"

typedef struct pa_leak {
    const char *what; /* "action" or "reward"; NULL if there is no leak */
    char column[sizeof((pa_facet){0}).name];
} pa_leak;

/* Finds the first in the held events, whose units are set. An action is looked for only if their
 * propensities are `logged`. */
pullarm_status pa_leak_find(const pa_events *events, const pa_facet *facets, size_t count,
                            bool logged, pa_leak *leak);

#endif
