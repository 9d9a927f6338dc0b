/* Symmetric float64 matrices: the covariance of a Gaussian belief about weights. */
#ifndef PA_KERNELS_COVARIANCE_H
#define PA_KERNELS_COVARIANCE_H

#include "kernels/dispatch.h"

/* A matrix holds the blocks of PA_PAD_DOUBLES squared on and below its diagonal, row by row, padded
 * with zeros, as the vectors that go with it are. This is where row i starts. */
static inline size_t pa_covariance_row(size_t i) {
    const size_t block = i / PA_PAD_DOUBLES;
    return (block + 1) * PA_PAD_DOUBLES * (block * (PA_PAD_DOUBLES / 2) + i % PA_PAD_DOUBLES);
}

typedef struct pa_covariance_kernels {
    /* xᵀSx, reading only the `count` rows at which x is not zero. */
    double (*quadratic)(const double *matrix, const double *x, const uint32_t *rows, size_t count);
    /* out = Sx */
    void (*times)(const double *matrix, size_t size, const double *x, double *out);
    /* S += factor·xxᵀ */
    void (*add_outer)(double *matrix, size_t size, const double *x, double factor);
} pa_covariance_kernels;

PA_KERNELS(covariance)

#endif
