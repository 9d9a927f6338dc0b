/* Which rows depend on each other. Those of one unit share a fold, and count as one draw in the
 * intervals. A unit is whoever the log says that a decision was for; failing that, the copies of a
 * row; failing that, a page.
 *
 * Rows with the same features may coincide by chance, and then agree on their arm as often as the
 * propensities say. Only if they agree more often are they taken for copies. Which rows go together
 * then follows from the features alone, and never from an arm or a reward. */
#ifndef PA_OFFLINE_DEPENDENCE_UNITS_H
#define PA_OFFLINE_DEPENDENCE_UNITS_H

#include "offline/dependence/resemblance.h"
#include "table/vocabulary.h"

/* Start from {0}, or {.copies = true}. The vocabularies serve as maps from hashes. */
typedef struct pa_units {
    pa_leeway leeway;    /* in what counts as the same features */
    bool named;          /* the log says whose each decision is */
    bool copies;         /* rows with the same features are one unit, but for */
    pa_vocabulary usual; /* features that many rows have, */
    bool runs;           /* among which neighbours may be */
    size_t multiple;     /* above 1 if the other rows come in copies of so many */
    bool tied;           /* a unit's arms were not drawn apart */
    bool unnamed_pages;  /* rows that are alike never share an arm */
    size_t count;        /* among the held rows */
    pa_vocabulary held;  /* those */

    /* The held rows that stood alone, with their actions, and how later rows agree with them. */
    pa_vocabulary singles, matched;
    pa_agreement later;

    pa_vocabulary groups; /* of the first units */
    size_t group_count;
    uint64_t rows, last_features, last_unit;
    size_t run;
} pa_units;

/* Studies the held events, and sets their `unit`, which is 0 for a row that stands alone. */
pullarm_status pa_units_find(pa_units *units, pa_events *events, const pa_facet *facets,
                             size_t count);
/* Does so for the next event after those. */
void pa_units_assign(pa_units *units, pa_events *events, size_t index);
/* Holds a later event against the held ones. Sets *copied if the log has proved to have copies
 * after all. */
pullarm_status pa_units_watch(pa_units *units, const pa_events *events, size_t index, bool *copied);
void pa_units_free(pa_units *units);

/* True if models that learned from the held rows know something of this later event's outcome. */
static inline bool pa_units_betray(const pa_units *units, const pa_event *event) {
    return units->tied && event->unit &&
           pa_vocabulary_find_key(&units->held, event->unit) != PA_UNKNOWN;
}

/* The event's group in the ledgers: one of its unit's own while there are enough. */
pullarm_status pa_units_group(pa_units *units, const pa_event *event, size_t *group);

#endif
