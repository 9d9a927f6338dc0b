/* The inner loops of one wide ridge regression on a factored inverse, A⁻¹ = W D Wᵀ, where W is unit
 * lower triangular and D diagonal. models/ridge/ridge.h explains the method. */
#ifndef PA_KERNELS_TRIANGLE_H
#define PA_KERNELS_TRIANGLE_H

#include "kernels/dispatch.h"

enum { PA_TILE_ROWS = 32 }; /* rows that tile_variances takes at once */

/* Row i of W holds its i + 1 entries, then zeros up to a whole vector. With an odd size, a row of
 * zeros follows the last. */
typedef struct pa_triangle {
    size_t size;
    double *w; /* row i starts at pa_triangle_row(i) */
    double *d; /* [size], padded */
} pa_triangle;

static inline size_t pa_triangle_row(size_t i) {
    const size_t block = i / PA_PAD_DOUBLES;
    return (block + 1) * PA_PAD_DOUBLES * (block * (PA_PAD_DOUBLES / 2) + i % PA_PAD_DOUBLES);
}

enum { PA_BLOCK_ROWS = 64 };

/* Sparse contexts, with their features in the order of a triangle's rows. */
typedef struct pa_row_block {
    size_t count, stride;
    const double *values; /* [count][stride], read only where a bit is set */
    const uint64_t *bits; /* [size / 64][PA_BLOCK_ROWS] */
} pa_row_block;

typedef struct pa_triangle_kernels {
    /* f = Wᵀx for the x that has `values` at `rows`. Returns xᵀA⁻¹x. Writes f[0..size), padded. */
    double (*project)(const pa_triangle *triangle, const uint32_t *rows, const double *values,
                      size_t count, double *f);
    /* Adds each context's xᵀA⁻¹x to its variance. */
    void (*add_variances)(const pa_triangle *triangle, const pa_row_block *block,
                          double *variances);
    /* Given v = Df and beta[j] = -f[j] / (1/weight + Σ f[l]v[l] over l > j), updates W for
     * A += weight·xxᵀ. Writes the old Wv, which is A⁻¹x, to `gain`. */
    void (*downdate)(const pa_triangle *triangle, const double *v, const double *beta,
                     double *gain);
    /* out = Wv */
    void (*multiply)(const pa_triangle *triangle, const double *v, double *out);
    /* xᵀA⁻¹x for PA_TILE_ROWS rows, given transposed as tile[size][PA_TILE_ROWS]. */
    void (*tile_variances)(const pa_triangle *triangle, const double *tile, double *variances);
    /* out[i · stride + j] = fᵢᵀDfⱼ for `count` padded vectors f that lie `length` apart. */
    void (*covariances)(const pa_triangle *triangle, const double *f, size_t length, size_t count,
                        double *out, size_t stride);
    /* out = Mx, for such a matrix with a padded stride. `columns` is NULL if x is dense. */
    void (*symmetric_times)(const double *matrix, size_t stride, const float *values,
                            const uint32_t *columns, size_t count, double *out);
} pa_triangle_kernels;

PA_KERNELS(triangle)

#endif
