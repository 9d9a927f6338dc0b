/* Losses. Each is a mean of squared residuals over a batch; with Δ = log P_F - log P_B for a
 * transition, EOS included, they differ in what the residual is. */
#ifndef PA_FLOW_LOSSES_LOSS_H
#define PA_FLOW_LOSSES_LOSS_H

#include "flow/train/batch.h"
#include "flow/train/oracle.h"

/* A batch whose trajectories have their rewards, and what a loss makes of it. */
typedef struct pa_lesson {
    pa_batch *batch;
    pa_oracle *oracle;
    bool first; /* the loss may set the model's log_scale to a first guess */

    double loss;
    double scale_gradient; /* by log_scale; the network's is left in the tape's errors */
    double log_z;          /* as the model has it */

    /* Scratch that lasts from lesson to lesson. */
    pa_parents parents;
    double *numbers;
    size_t *indices;
    size_t number_capacity, index_capacity;
} pa_lesson;

typedef struct pa_loss_type {
    pa_component component;
    const char *abbreviation; /* where the literature has one */
    bool learns_backward, learns_flow, needs_parents;
    size_t least_batch;
    pullarm_status (*evaluate)(pa_lesson *lesson);
} pa_loss_type;

extern pa_registry pa_flow_losses;

/* Finds the loss that the training options name, and refuses one that does not suit. */
pullarm_status pa_loss_find(const pullarm_flow_env *env, const pullarm_value *train,
                            const pa_loss_type **loss);

#endif
