/* A mixture of Beta distributions on [0, 1], given by unconstrained numbers (w, a, b) for each
 * component: the weights are softmax(w), α = least + range·σ(a) and β = least + range·σ(b). */
#ifndef PA_FLOW_ENVS_BETA_MIXTURE_H
#define PA_FLOW_ENVS_BETA_MIXTURE_H

#include "base/random.h"

#include <math.h>

typedef struct pa_beta_mixture {
    size_t components;
    double least, range;
} pa_beta_mixture;

static inline double pa_sigmoid(double z) { return 1 / (1 + exp(-z)); }
static inline double pa_log_sigmoid(double z) { return fmin(z, 0) - log1p(exp(-fabs(z))); }

double pa_beta_mixture_draw(const pa_beta_mixture *mixture, const double *outputs, pa_rng *rng);

/* At u within (0, 1). `gradient`, if given, gets the derivative by each output. */
double pa_beta_mixture_log_density(const pa_beta_mixture *mixture, const double *outputs, double u,
                                   double *gradient);

#endif
