/* Losses. Each is a mean of squared residuals over a batch; with Δ = log P_F - log P_B for a
 * transition, EOS included, they differ in what the residual is. */
#ifndef PA_FLOW_LOSSES_LOSS_H
#define PA_FLOW_LOSSES_LOSS_H

#include "flow/train/annealing.h"
#include "flow/train/batch.h"
#include "flow/train/oracle.h"

/* A batch whose trajectories have their aims, and what a loss makes of it. The loss leaves the
 * network's gradient in the tape's errors, sets each trajectory's `error`, and sets the `log_z` and
 * adds to the `gradient` of its target. */
typedef struct pa_lesson {
    pa_batch *batch;
    pa_oracle *oracle;
    const pa_annealing *annealing;
    pa_flow_target *targets;
    double huber, lambda; /* the options; the first is infinite for none */
    bool log_z_off_policy;
    const pullarm_value *function;
    double loss;

    /* Scratch that lasts from lesson to lesson. */
    pa_parents parents;
    double *numbers;
    size_t *indices;
    size_t number_capacity, index_capacity;
} pa_lesson;

struct pa_loss_type {
    pa_component component;
    const char *abbreviation; /* where the literature has one */
    bool learns_backward, learns_flow, needs_parents;
    bool takes_hints; /* from the rewards of unfinished states */
    bool pools_batch; /* into one log Z */
    pullarm_status (*evaluate)(pa_lesson *lesson);
};

extern pa_registry pa_flow_losses;

/* Finds the loss that the training options name, and refuses one that does not suit. */
pullarm_status pa_loss_find(const pullarm_flow_env *env, const pullarm_value *train,
                            const pa_loss_type **loss);

/* Adds `share` of a residual's loss, and returns the derivative of that by the residual. */
double pa_lesson_charge(pa_lesson *lesson, double residual, double share);
/* For a mean over the transitions. */
double pa_lesson_transition_share(const pa_lesson *lesson);
/* Gives each target that has no log_scale yet the log of the mean of exp(aim - delta) over its
 * trajectories. Once they are scored, that is an estimate of log Z. */
void pa_lesson_guess_scales(pa_lesson *lesson);

#endif
