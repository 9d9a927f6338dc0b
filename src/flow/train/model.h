/* The network behind a sampler. One trunk feeds every head: the forward policy, then the backward
 * policy if that is learned, then the log-flow if the loss needs one.
 *
 * Its input is the policy input and what that leaves out: which leaf is active and, since a Cube's
 * source looks like its corner, whether that leaf is at its source.
 *
 * With `stage_weights`, twin leaves do not share their forward outputs, and each leaf's outputs
 * also read the input directly. How one stage depends on another is then a single weight. */
#ifndef PA_FLOW_TRAIN_MODEL_H
#define PA_FLOW_TRAIN_MODEL_H

#include "flow/env.h"
#include "models/network/network.h"

typedef struct pa_loss_type pa_loss_type;

typedef struct pa_flow_model {
    pullarm_flow_env *env;
    pa_network network;       /* whose extra parameters are the direct weights */
    const pullarm_value *own; /* the user's policy, or NULL */
    size_t inputs;
    size_t *forward_at;          /* [leaves]: among the outputs */
    size_t *direct_at;           /* [leaves]: where its [inputs][outputs] start; NULL for none */
    size_t backward_at, flow_at; /* 0 for a head that is not there */
    size_t used;                 /* of the inputs, at the source */
    bool sparse;
    bool reads_every_state; /* and not only those that offer a choice */

    double *policy_input; /* scratch */
    float *values;
    uint32_t *columns;
    bool *mask;
    size_t *indices;
} pa_flow_model;

/* Reads hidden, stage_weights, backward and seed among the training options. pa_flow_model_free
 * follows a failure too. */
pullarm_status pa_flow_model_init(pa_flow_model *model, pullarm_flow_env *env,
                                  const pullarm_value *train, const pa_loss_type *loss,
                                  bool many_objects);
void pa_flow_model_free(pa_flow_model *model);
/* Appends a state's input to the tape. */
pullarm_status pa_flow_model_encode(pa_flow_model *model, const double *state, pa_tape *tape);

/* The network's two passes. `leaves` holds the active leaf of each of the tape's rows. */
pullarm_status pa_flow_model_forward(const pa_flow_model *model, pa_tape *tape,
                                     const uint32_t *leaves);
void pa_flow_model_backward(pa_flow_model *model, pa_tape *tape, const uint32_t *leaves);

/* own_policy.c */

/* The policy input does not say whether a stage at its source has begun, or an earlier one may
 * still go on. Where one output would have to serve for both, this lowers that stage's part of it
 * by 1. */
pullarm_status pa_own_policy_mark_turn(pa_flow_model *model, const pa_stage *leaf,
                                       const double *state);
pullarm_status pa_own_policy_forward(const pa_flow_model *model, pa_tape *tape);
pullarm_status pa_own_policy_learn(const pa_flow_model *model, const pa_tape *tape, double rate,
                                   double clip);
void pa_own_policy_transfer(const pa_flow_model *model, pa_store *store);

#endif
