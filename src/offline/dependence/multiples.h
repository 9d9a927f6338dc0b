/* Copies among rows that have too few distinct features to be told by them, as when a log of two
 * devices was loaded twice or fanned out by a join. Each distinct row then occurs a multiple of one
 * number of times. */
#ifndef PA_OFFLINE_DEPENDENCE_MULTIPLES_H
#define PA_OFFLINE_DEPENDENCE_MULTIPLES_H

#include "offline/dependence/resemblance.h"

/* Looks among the events without a unit. If they prove to be such copies, each `multiple` identical
 * ones become a unit; otherwise that is 1. `pulls` is room for the events. */
pullarm_status pa_join_multiples(const pa_leeway *leeway, pa_events *events, pa_pull *pulls,
                                 size_t *multiple);

#endif
