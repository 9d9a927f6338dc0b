/* What training aims at in place of the reward R: R^exponent, and no less than a floor.
 *
 * A sampler learns only where it goes, so one that meets the true reward at once keeps the first
 * modes that it finds. The exponent therefore rises from 0, where all objects are alike, to 1.
 *
 * The floor gives a reward of 0 a logarithm, and keeps one of exp(-1500) from swamping the loss. It
 * lies so far below the best reward seen that all the objects on it hold next to nothing. */
#ifndef PA_FLOW_TRAIN_ANNEALING_H
#define PA_FLOW_TRAIN_ANNEALING_H

#include "flow/train/batch.h"
#include "flow/train/conditions.h"

typedef struct pa_annealing {
    double exponent;
    double variance; /* of the log-rewards lately drawn, as floored */
    double depth;    /* of the floor, in nats */
} pa_annealing;

double pa_floor_depth(const pullarm_flow_env *env, pa_flow_size size);

/* A log-reward that is further than this below the best only stands for an impossible object. */
static inline double pa_most_shortfall(const pa_annealing *annealing) {
    return 1000 * annealing->depth;
}

/* The log of the aim; and its derivative by the exponent, which is a log-reward. */
double pa_annealed(const pa_annealing *annealing, const pa_flow_target *target, double log_reward);

/* Takes note of the rewards that the policy drew in a batch, and raises the exponent by one of the
 * `left` steps, of `steps` in all, in which it is to reach 1. Returns by how much. */
double pa_annealing_advance(pa_annealing *annealing, const pa_batch *batch, pa_flow_target *targets,
                            double left, double steps);

#endif
