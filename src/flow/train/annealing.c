#include "flow/train/annealing.h"

#include <math.h>

/* The floor's share of Z is about exp(-margin) at most. A peak of a density may be so narrow that
 * it holds exp(-narrowness) of its height in each dimension. */
static const double margin = 7;
static const double narrowness = 2.5;
/* The exponent rises evenly while the log-rewards drawn have a smaller deviation than this. */
static const double steep = 12;
static const double memory = 0.03; /* a trajectory's weight in the running moments */

double pa_floor_depth(const pullarm_flow_env *env, pa_flow_size size) {
    double depth = size.log_trajectories + margin;
    for (size_t l = 0; l < env->root.leaf_count; l++)
        if (env->leaves[l]->shape.continuous)
            depth += narrowness * (double)env->leaves[l]->shape.state_dim;
    return depth;
}

/* How far below the best a reward counts, before the exponent. */
static double shortfall(const pa_annealing *annealing, const pa_flow_target *target,
                        double log_reward) {
    const double below = target->best - log_reward;
    return below > pa_most_shortfall(annealing) ? annealing->depth : below;
}

double pa_annealed(const pa_annealing *annealing, const pa_flow_target *target, double log_reward) {
    if (target->best == -INFINITY)
        return 0;
    const double exponent = annealing->exponent;
    return exponent * target->best -
           fmin(exponent * shortfall(annealing, target, log_reward), annealing->depth);
}

static double annealed_slope(const pa_annealing *annealing, const pa_flow_target *target,
                             double log_reward) {
    const double below = shortfall(annealing, target, log_reward);
    return target->best - (annealing->exponent * below <= annealing->depth ? below : 0);
}

static void observe(pa_annealing *annealing, pa_flow_target *target, double log_reward) {
    if (target->best == -INFINITY)
        return;
    const double slope = annealed_slope(annealing, target, log_reward);
    const double step = isnan(target->slope) ? 0 : slope - target->slope;
    target->slope = slope - (1 - memory) * step;
    annealing->variance += memory * (fmin(step * step, 1e200) - annealing->variance);
}

double pa_annealing_advance(pa_annealing *annealing, const pa_batch *batch, pa_flow_target *targets,
                            double left, double steps) {
    const double before = annealing->exponent;
    if (before >= 1)
        return 0;
    for (const pa_trajectory *t = batch->trajectories; t < batch->trajectories + batch->count; t++)
        if (t->origin == PA_DRAWN)
            observe(annealing, &targets[t->condition], t->log_reward);
    /* A step moves the target by its size times that deviation, so a steep reward gets smaller
     * ones: but none so small that multiplying at the same rate would not arrive in time. */
    const double even = (1 - before) / left;
    const double gentle = steep / steps / sqrt(annealing->variance);
    const double least = before > 0 ? before * expm1(-log(before) / left) : 0;
    annealing->exponent = left <= 1 ? 1 : before + fmax(fmin(even, gentle), least);
    return annealing->exponent - before;
}
