/* Sparse online Gaussian processes (Csató and Opper 2002), one for each of several models, with a
 * rational quadratic kernel.
 *
 * Each keeps a budget of points, chosen among those that it mispredicted. Any other observation is
 * projected onto them, so it still counts. With K = LLᵀ the kernel matrix of the points, that is
 * Bayesian linear regression on φ(x) = L⁻¹k(x).
 *
 * The posterior's own deviation would cost a budget squared for every arm in every round. The one
 * given here comes free with the mean: it shrinks with the weight of the observations near x. */
#ifndef PA_MODELS_PROCESS_H
#define PA_MODELS_PROCESS_H

#include "base/error.h"
#include "models/opinion.h"

typedef struct pa_gp pa_gp;

typedef struct pa_gp_prior {
    double mean, deviation;
    double noise;         /* a reward's variance, over that of the prior */
    const float *stretch; /* [width]: k(x, y) = (1 + |stretch ∘ (x − y)|²)⁻⁴ */
} pa_gp_prior;

pullarm_status pa_gp_create(size_t width, size_t budget, pa_gp **process);
void pa_gp_destroy(pa_gp *process);

/* Comes first, and forgets everything. The budget is at most the one it was made with. The stretch
 * must stay in place until the next call. */
void pa_gp_reset(pa_gp *process, size_t budget, const pa_gp_prior *prior);

/* Sets the x of the calls that follow. Once stretched, it is seen to 8 significant bits. */
void pa_gp_look(pa_gp *process, const float *x);
/* The deviation is a share of the prior's. */
pa_opinion pa_gp_predict(pa_gp *process, size_t model);
pullarm_status pa_gp_learn(pa_gp *process, size_t model, double reward, double weight);

#endif
