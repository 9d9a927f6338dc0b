/* Online ridge regression with uncertainty, for several models over the same features:
 *
 *     A = penalty·I + Σ w·xxᵀ,   θ = A⁻¹ Σ w·r·x,   deviation(x) = √(xᵀA⁻¹x)
 *
 * The inverse is kept factored, A⁻¹ = W D Wᵀ, and updated by the method of Bierman (1977,
 * "Factorization Methods for Discrete Sequential Estimation"). That costs what Sherman–Morrison
 * does, but never subtracts two nearly equal variances: the result stays positive definite on
 * features of any size, and the factor is at hand for Thompson draws. */
#ifndef PA_MODELS_RIDGE_H
#define PA_MODELS_RIDGE_H

#include "base/random.h"
#include "kernels/vector.h"

typedef struct pa_ridge pa_ridge;

typedef struct pa_ridge_setup {
    size_t width;
    size_t models; /* 0 makes one model that scores many rows, through the `joint` calls */
    double penalty;
    bool diagonal; /* keep only A's diagonal */
} pa_ridge_setup;

pullarm_status pa_ridge_create(const pa_ridge_setup *setup, pa_ridge **ridge);
void pa_ridge_destroy(pa_ridge *ridge);
/* Raises the number of models. */
pullarm_status pa_ridge_grow(pa_ridge *ridge, size_t models);
void pa_ridge_transfer(pa_ridge *ridge, pa_store *store);

/* Every model's view of x. Both outputs are padded to PA_PAD_DOUBLES. */
void pa_ridge_predict(pa_ridge *ridge, pa_vector x, double *means, double *deviations);

/* How many contexts it is worth telling ahead of pa_ridge_predict, which is often 0. That changes
 * only the time, and the rounding. The first after a prediction starts a new block. */
size_t pa_ridge_foresight(const pa_ridge *ridge);
pullarm_status pa_ridge_foresee(pa_ridge *ridge, pa_vector x);

/* One model's xᵀθ. */
double pa_ridge_mean(const pa_ridge *ridge, size_t model, pa_vector x);

/* The joint model's view of `count` rows. */
void pa_ridge_joint_predict(pa_ridge *ridge, const pullarm_matrix *rows, size_t count,
                            double *means, double *deviations);
/* Its deviations for shared ⊗ row. A⁻¹ is contracted with `shared` once, which leaves a matrix
 * of the rows' own width. */
pullarm_status pa_ridge_product_deviations(pa_ridge *ridge, pa_vector shared,
                                           const pullarm_matrix *rows, size_t count,
                                           double *deviations);
/* The joint model's θ, and a draw from N(θ, noise² · A⁻¹). Valid until the next call. */
const double *pa_ridge_joint_theta(const pa_ridge *ridge);
const double *pa_ridge_joint_draw(pa_ridge *ridge, double noise, pa_rng *rng);

pullarm_status pa_ridge_learn(pa_ridge *ridge, size_t model, pa_vector x, double reward,
                              double weight);

/* Learning in two halves. From the first `anticipate` until `settle`, predictions use the θ of
 * before, while deviations shrink at once. */
pullarm_status pa_ridge_anticipate(pa_ridge *ridge, size_t model, pa_vector x);
void pa_ridge_add_reward(pa_ridge *ridge, size_t model, pa_vector x, double reward);
void pa_ridge_settle(pa_ridge *ridge);

/* Multiplies the weight of all that was learned by `factor`. No variance rises above the prior's,
 * which keeps directions that the data never visits from blowing up. */
void pa_ridge_forget(pa_ridge *ridge, double factor);

/* "theta" and "b" are [models][width], and "inverse" is [models][width][width]. Leaves *numbers
 * NULL for any other part. */
pullarm_status pa_ridge_inspect(pa_ridge *ridge, const char *part, double **numbers, size_t *count);

#endif
