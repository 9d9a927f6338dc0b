/* A mixture of von Mises distributions on the circle. Each component has three outputs: the logit
 * of its weight, its mean, and the log of its concentration above the least. */
#ifndef PA_FLOW_ENVS_VON_MISES_H
#define PA_FLOW_ENVS_VON_MISES_H

#include "base/random.h"

typedef struct pa_von_mises {
    size_t components;
    double least; /* concentration */
} pa_von_mises;

/* In [-π, π]. */
double pa_von_mises_draw(const pa_von_mises *mixture, const double *outputs, pa_rng *rng);
/* `gradient` is NULL, or gets the derivative by each output. */
double pa_von_mises_log_density(const pa_von_mises *mixture, const double *outputs, double angle,
                                double *gradient);

#endif
