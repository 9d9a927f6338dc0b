/* Categorical distributions from logits. */
#ifndef PA_FLOW_SOFTMAX_H
#define PA_FLOW_SOFTMAX_H

#include "base/random.h"

#include <stdbool.h>

/* The softmax of the unmasked logits, which it may overwrite. Returns the logarithm of its
 * denominator. The mask may be NULL. */
double pa_softmax(const double *logits, const bool *mask, size_t count, double *probabilities);
size_t pa_flow_pick(const double *probabilities, size_t count, pa_rng *rng);

/* log(exp(a) + exp(b)), where either may be -inf. */
double pa_log_add(double a, double b);

#endif
