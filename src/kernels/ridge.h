/* The inner loops of ridge regression on a factored inverse, A⁻¹ = W D Wᵀ, where W is unit lower
 * triangular and D diagonal. models/ridge.h explains the method. */
#ifndef PA_KERNELS_RIDGE_H
#define PA_KERNELS_RIDGE_H

#include "kernels/dispatch.h"

enum {
    PA_BANK_LANES = PA_PAD_DOUBLES,
    PA_BANK_MAX_WIDTH = 32,
    PA_TILE_ROWS = 32 /* rows that tile_variances takes at once */
};

/* Eight small models side by side, one in each lane. Row i of the factor holds W[i][0..i), then
 * D[i] where the unit diagonal would be. */
typedef struct pa_bank {
    size_t width;
    double *factor; /* [width * (width + 1) / 2][PA_BANK_LANES] */
    double *theta;  /* [width][PA_BANK_LANES] */
} pa_bank;

/* One large model. Row i of W holds its i + 1 entries, then zeros up to a whole vector. */
typedef struct pa_triangle {
    size_t size;
    double *w; /* row i starts at pa_triangle_row(i) */
    double *d; /* [size], padded */
} pa_triangle;

static inline size_t pa_triangle_row(size_t i) {
    const size_t block = i / PA_PAD_DOUBLES;
    return (block + 1) * PA_PAD_DOUBLES * (block * (PA_PAD_DOUBLES / 2) + i % PA_PAD_DOUBLES);
}

typedef struct pa_ridge_kernels {
    /* xᵀθ and √(xᵀA⁻¹x) of all eight models, for dense x. */
    void (*bank_predict)(const pa_bank *bank, const float *x, double *means, double *deviations);
    /* Takes in one observation of one model: A += weight·xxᵀ, and θ follows. */
    void (*bank_update)(const pa_bank *bank, size_t lane, const float *x, double reward,
                        double weight);

    /* f = Wᵀx for the x that has `values` at `rows`. Returns xᵀA⁻¹x. Writes f[0..size), padded. */
    double (*project)(const pa_triangle *triangle, const uint32_t *rows, const double *values,
                      size_t count, double *f);
    /* Given v = Df and beta[j] = -f[j] / (1/weight + Σ f[l]v[l] over l > j), updates W for
     * A += weight·xxᵀ. Writes the old Wv, which is A⁻¹x, to `gain`. */
    void (*downdate)(const pa_triangle *triangle, const double *v, const double *beta,
                     double *gain);
    /* out = Wv */
    void (*multiply)(const pa_triangle *triangle, const double *v, double *out);
    /* xᵀA⁻¹x for PA_TILE_ROWS rows, given transposed as tile[size][PA_TILE_ROWS]. */
    void (*tile_variances)(const pa_triangle *triangle, const double *tile, double *variances);
} pa_ridge_kernels;

PA_KERNELS(ridge)

#endif
