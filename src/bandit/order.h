/* The order in which a batch is learned.
 *
 * An export of history is often sorted by something other than time, such as the reward, and an
 * online learner would take that for a change in the world. So rows of one time are dealt in an
 * order that looks random and depends on their contents alone. */
#ifndef PA_BANDIT_ORDER_H
#define PA_BANDIT_ORDER_H

#include "bandit/context.h"

typedef struct pa_place {
    double time;
    uint64_t key;
    size_t index; /* of the observation */
} pa_place;

/* Start from {0}, and free `places`. */
typedef struct pa_order {
    pa_place *places;
    size_t capacity;
} pa_order;

/* Lists the observations by their `time`. Those of one time keep their order, unless `shuffle`. */
pullarm_status pa_order_observations(pa_order *order, const pa_observation *observations,
                                     size_t count, bool shuffle);

#endif
