/* Sparse online Gaussian processes (Csató and Opper 2002), one for each of several models, with a
 * rational quadratic kernel.
 *
 * Each keeps a budget of points, chosen among those that it mispredicted. Any other observation is
 * projected onto them, so it still counts. With K = LLᵀ the kernel matrix of the points, that is
 * Bayesian linear regression on φ(x) = L⁻¹k(x).
 *
 * The posterior's own deviation would cost a budget squared for every arm in every round. The one
 * given here comes free with the mean: it shrinks with the weight of the observations near x. */
#ifndef PA_MODELS_GP_H
#define PA_MODELS_GP_H

#include "models/model.h"

extern const pa_model_type pa_model_gp;

/* [lens->slots]: what a fitted model multiplies each column by, before it takes distances. */
const float *pa_gp_stretch(const void *state);

#endif
