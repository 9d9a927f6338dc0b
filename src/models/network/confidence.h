/* How unsure a network with one output is, after NeuralUCB (Zhou, Li and Gu 2020) with a diagonal
 * Z. If g is the output's gradient over all parameters, the variance is Σ g²/Z, and an observation
 * adds g² to Z.
 *
 * g is never built. A layer's part of it is the outer product of its inputs a and its errors δ, so
 * its share of the sum is (a²) Z⁻¹ (δ²)ᵀ: one more forward pass, on squares, with 1/Z for weights.
 * That is why `inverses` holds 1/Z, laid out like the parameters.
 *
 * The functions that take a tape want it sent forward, and leave its values spoiled. */
#ifndef PA_MODELS_CONFIDENCE_H
#define PA_MODELS_CONFIDENCE_H

#include "models/network/network.h"

/* Allocates the inverses of Z = penalty. */
pullarm_status pa_confidence_create(const pa_network *network, double penalty, float **inverses);

/* Writes each row's variance. */
void pa_confidence_variances(pa_network *network, const float *inverses, pa_tape *tape,
                             double *variances);

/* Z += weight·g² for the tape's only row. */
void pa_confidence_observe(pa_network *network, float *inverses, pa_tape *tape, double weight);

#endif
