/* Categorical distributions from logits. */
#ifndef PA_FLOW_SOFTMAX_H
#define PA_FLOW_SOFTMAX_H

#include "base/random.h"

#include <stdbool.h>

/* The softmax of the unmasked logits, which it may overwrite. Returns the logarithm of its
 * denominator. The mask may be NULL. */
double pa_softmax(const double *logits, const bool *mask, size_t count, double *probabilities);
size_t pa_flow_pick(const double *probabilities, size_t count, pa_rng *rng);

/* The softmax of a mixture's weights, whose logits are every third of the outputs. */
enum { PA_MIXTURE_MAX = 64 };
static inline double pa_mixture_weights(size_t count, const double *outputs, double *weights) {
    for (size_t k = 0; k < count; k++)
        weights[k] = outputs[3 * k];
    return pa_softmax(weights, NULL, count, weights);
}

/* log(exp(a) + exp(b)), where either may be -inf. */
double pa_log_add(double a, double b);

#endif
