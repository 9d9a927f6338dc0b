/* A sampler's exact distribution, for environments whose states can be listed: probability is
 * pushed from each condition's start through the states in topological order. */
#ifndef PA_FLOW_TRAIN_EXACT_H
#define PA_FLOW_TRAIN_EXACT_H

#include "flow/inspect/graph.h"
#include "flow/train/batch.h"
#include "flow/train/conditions.h"
#include "flow/train/oracle.h"

typedef struct pa_exact_figures {
    double log_z, tv, jsd;
} pa_exact_figures;

typedef struct pa_exact {
    const pa_conditions *conditions;
    bool tried, listed;
    pa_graph graph;
    size_t count;      /* of objects */
    uint32_t *objects; /* their vertices */
    double *mass;      /* [vertices]: the chance that a trajectory passes there */

    bool rewarded;
    double *log_rewards;       /* [count] */
    pa_exact_figures *figures; /* [conditions] */
    double tv, jsd;            /* their means */
} pa_exact;

/* Lists the states, if there are at most `limit`. Does nothing the second time. */
pullarm_status pa_exact_list(pa_exact *exact, const pa_conditions *conditions, size_t limit,
                             const pullarm_observer *observer);
/* Sets the mass for the batch's model, and clears the batch. */
pullarm_status pa_exact_measure(pa_exact *exact, pa_batch *batch);
/* Asks for every object's reward, if they are listed and the budget allows; once. */
pullarm_status pa_exact_reward(pa_exact *exact, pa_oracle *oracle,
                               const pullarm_observer *observer);
/* Sets the distances between the mass and the target, once both are there. */
void pa_exact_compare(pa_exact *exact);

/* An object's chance under the target of its condition. */
double pa_exact_target(const pa_exact *exact, size_t object);
void pa_exact_free(pa_exact *exact);

#endif
