/* Rows that are alike, and whether their arms agree as often as chance has it. More often, and they
 * are copies or one visitor's. Never, and they are the slots of a page. */
#ifndef PA_OFFLINE_DEPENDENCE_RESEMBLANCE_H
#define PA_OFFLINE_DEPENDENCE_RESEMBLANCE_H

#include "offline/events.h"
#include "offline/facets.h"

#include <math.h>

/* More rows with the same features than this are a kind of visitor, and not one. */
enum { PA_MOST_COPIES = 64 };

/* Over pairs of rows in one set and slot. If their arms were drawn apart, those that agree are
 * expected to be no more than the sum of the propensities, however the logger changed. */
typedef struct pa_agreement {
    double count, found, expected; /* each pair counts twice */
    double squares;                /* of the difference, over independent sets of pairs */
} pa_agreement;

static inline bool pa_is_excessive(pa_agreement pairs, double deviations) {
    return pairs.found - pairs.expected > deviations * sqrt(pairs.squares);
}

/* An unknown logger may be nearly sure of its arm. */
static inline double pa_chance_of(const pa_event *event) {
    return event->propensity > 0 ? event->propensity : 0.9;
}

typedef struct pa_pull {
    uint64_t set; /* of rows that may depend on each other */
    uint32_t slot, action;
    double chance;
} pa_pull;

static inline pa_pull pa_pull_of(const pa_event *event, uint64_t set) {
    return (pa_pull){set, event->slot, event->action, pa_chance_of(event)};
}

/* Sorts the pulls. Sets of over `most` are passed over, and listed in `large` unless it is NULL. */
pullarm_status pa_measure_agreement(pa_pull *pulls, size_t count, size_t most, pa_vocabulary *large,
                                    pa_agreement *out);

/* What rows may differ in and still be alike, as a retry does in its time. Start from {0}. */
typedef struct pa_leeway {
    const pa_facet *facets;
    size_t count;
    bool times;            /* the log's own, and every date */
    const pa_facet *other; /* NULL, or one more column */
} pa_leeway;

/* A hash of the rest, which is never 0. */
uint64_t pa_features_of(const pa_leeway *leeway, const pa_events *events, size_t index);

/* Given its facets, finds the leeway under which the most copies show, if any does. Sets *pages if
 * rows prove to be the slots of pages that the log does not name. `pulls` is room for the events.
 */
pullarm_status pa_leeway_find(pa_leeway *leeway, const pa_events *events, pa_pull *pulls,
                              bool *pages);

#endif
