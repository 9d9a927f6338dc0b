/* The three ways in which a pa_ridge can hold A⁻¹. */
#ifndef PA_MODELS_RIDGE_LAYOUT_H
#define PA_MODELS_RIDGE_LAYOUT_H

#include "models/ridge/ridge.h"

typedef struct pa_ridge_layout pa_ridge_layout;

struct pa_ridge {
    const pa_ridge_layout *layout;
    size_t width, models;
    double prior; /* 1 / penalty */

    /* Each [models / lanes][width][lanes]; see pa_ridge_offset. */
    double *theta, *b, *held_theta;
    size_t theta_capacity, b_capacity, held_capacity;
    bool holding; /* predictions use held_theta */

    double *result; /* [width] */
    void *inverse;  /* the layout's own */
};

struct pa_ridge_layout {
    size_t lanes; /* models whose numbers are interleaved */
    size_t inverse_size;
    pullarm_status (*grow)(pa_ridge *ridge, size_t models);
    void (*release)(pa_ridge *ridge);
    void (*transfer)(pa_ridge *ridge, pa_store *store);

    void (*predict)(pa_ridge *ridge, pa_vector x, double *means, double *deviations);
    /* Updates A⁻¹ and θ. */
    pullarm_status (*learn)(pa_ridge *ridge, size_t model, pa_vector x, double reward,
                            double weight);
    void (*forget)(pa_ridge *ridge, double factor);
    /* Sets the inverse of a model that has learned nothing, unless it is diagonal. Row i of
     * `factor` holds W[i][0..i) and then D[i]. */
    pullarm_status (*assign)(pa_ridge *ridge, size_t model, const double *factor, size_t stride);
    /* result = A⁻¹x */
    void (*solve)(pa_ridge *ridge, size_t model, pa_vector x);

    /* For a joint model, which is never a bank. */
    void (*joint_predict)(pa_ridge *ridge, const pullarm_matrix *rows, size_t count, double *means,
                          double *deviations);
    pullarm_status (*product_deviations)(pa_ridge *ridge, pa_vector shared,
                                         const pullarm_matrix *rows, size_t count,
                                         double *deviations);
    /* result = a draw from N(0, A⁻¹) */
    void (*joint_noise)(pa_ridge *ridge, pa_rng *rng);
};

extern const pa_ridge_layout pa_ridge_bank, pa_ridge_triangle, pa_ridge_diagonal;

/* Where a model's first coefficient lies; the others follow `lanes` apart. */
static inline size_t pa_ridge_offset(size_t width, size_t lanes, size_t model) {
    return (model & ~(lanes - 1)) * width + (model & (lanes - 1));
}

static inline double *pa_ridge_visible_theta(const pa_ridge *ridge) {
    return ridge->holding ? ridge->held_theta : ridge->theta;
}

#endif
