/* A sampler's exact distribution, for environments whose states can be listed: probability is
 * pushed from the source through the states in topological order. */
#ifndef PA_FLOW_TRAIN_EXACT_H
#define PA_FLOW_TRAIN_EXACT_H

#include "flow/inspect/graph.h"
#include "flow/train/batch.h"
#include "flow/train/oracle.h"

typedef struct pa_exact {
    bool tried, listed;
    pa_graph graph;
    size_t count;        /* of objects */
    uint32_t *objects;   /* their vertices */
    double *log_rewards; /* [count] */
    double log_z;
    double *mass; /* [vertices]: the chance that a trajectory passes there */
    double tv, jsd;
} pa_exact;

/* Lists the states, if there are at most `limit`, and asks for every object's reward. Does nothing
 * the second time. */
pullarm_status pa_exact_prepare(pa_exact *exact, pa_oracle *oracle, size_t limit,
                                const pullarm_observer *observer);
/* Sets mass, tv and jsd for the batch's model, and leaves the batch cleared. */
pullarm_status pa_exact_measure(pa_exact *exact, pa_batch *batch);
void pa_exact_free(pa_exact *exact);

#endif
