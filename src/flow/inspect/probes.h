/* A file cannot hold rules that are the user's code, so it holds a sample of what they did: some
 * random trajectories, with a digest of what was allowed before each action, and of the policy
 * input there. The actions are kept, rather than a seed, so that a later version may draw
 * differently and still follow them. */
#ifndef PA_FLOW_INSPECT_PROBES_H
#define PA_FLOW_INSPECT_PROBES_H

#include "base/store.h"
#include "flow/env.h"

/* Start from {0}, and free the two arrays. */
typedef struct pa_probes {
    double *steps;  /* [count][1 + action_dim]: a digest, then a whole action */
    double *inputs; /* [count]: a weighted sum of the policy input; NaN if the file had none */
    size_t count, capacity, input_capacity;
} pa_probes;

/* Does nothing if there are some already, or if the rules are all built in. */
pullarm_status pa_probes_record(pa_probes *probes, pullarm_flow_env *env);
/* Fails at the first state where the rules now allow something else, or give another input. */
pullarm_status pa_probes_replay(const pa_probes *probes, pullarm_flow_env *env);
void pa_probes_transfer(pa_probes *probes, const pullarm_flow_env *env, pa_store *store);

#endif
