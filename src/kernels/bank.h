/* Eight small ridge regressions side by side, one in each vector lane. models/ridge/ridge.h
 * explains the factored inverse, A⁻¹ = W D Wᵀ. */
#ifndef PA_KERNELS_BANK_H
#define PA_KERNELS_BANK_H

#include "kernels/dispatch.h"

enum { PA_BANK_LANES = PA_PAD_DOUBLES, PA_BANK_MAX_WIDTH = 32 };

typedef struct pa_bank {
    size_t width;
    double *factor; /* W's lower triangle, with D where its unit diagonal would be */
    double *theta;  /* [width][PA_BANK_LANES] */
} pa_bank;

/* Where lane 0 of an entry of the factor lies. */
static inline size_t pa_bank_entry(size_t row, size_t column) {
    return (row * (row + 1) / 2 + column) * PA_BANK_LANES;
}

typedef struct pa_bank_kernels {
    /* xᵀθ and √(xᵀA⁻¹x) of all eight models, for dense x. */
    void (*predict)(const pa_bank *bank, const float *x, double *means, double *deviations);
    /* Takes in one observation of one model: A += weight·xxᵀ, and θ follows. */
    void (*update)(const pa_bank *bank, size_t lane, const float *x, double reward, double weight);
} pa_bank_kernels;

PA_KERNELS(bank)

#endif
