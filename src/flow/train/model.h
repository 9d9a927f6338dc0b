/* The network behind a sampler. One trunk feeds every head: the forward policy, then the backward
 * policy if that is learned, then the log-flow if the loss needs one.
 *
 * Its input is the policy input and what that leaves out: which leaf is active and, since a Cube's
 * source looks like its corner, whether that leaf is at its source. */
#ifndef PA_FLOW_TRAIN_MODEL_H
#define PA_FLOW_TRAIN_MODEL_H

#include "flow/env.h"
#include "models/network/network.h"

typedef struct pa_flow_model {
    pullarm_flow_env *env;
    pa_network network;
    size_t inputs;
    size_t backward_at, flow_at; /* among the outputs; 0 for a head that is not there */
    bool sparse;
    /* Added to every log-flow, and learned at a rate of its own: log Z, for trajectory balance. */
    double log_scale;

    double *policy_input; /* scratch */
    float *values;
    uint32_t *columns;
} pa_flow_model;

/* Reads hidden and seed among the training options. pa_flow_model_free follows a failure too. */
pullarm_status pa_flow_model_init(pa_flow_model *model, pullarm_flow_env *env,
                                  const pullarm_value *train, bool backward, bool flow);
void pa_flow_model_free(pa_flow_model *model);
/* Appends a state's input to the tape. */
pullarm_status pa_flow_model_encode(pa_flow_model *model, const double *state, pa_tape *tape);

#endif
