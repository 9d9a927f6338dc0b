/* A linear model's coefficients, in the one layout that users see. There is a row for each arm, or
 * with per-arm rows one for all. It holds:
 *
 *     the shared features', then the per-arm features', then the products' (shared by per-arm),
 *     and last the intercept */
#ifndef PA_MODELS_COEFFICIENTS_H
#define PA_MODELS_COEFFICIENTS_H

#include "base/memory.h"

typedef struct pa_coefficients {
    size_t shared_width, row_width;
    bool product;
    size_t rows;
    double *numbers; /* [rows][pa_coefficients_length] */
} pa_coefficients;

static inline size_t pa_coefficients_length(const pa_coefficients *c) {
    return c->shared_width + c->row_width + (c->product ? c->shared_width * c->row_width : 0) + 1;
}

/* Where the product of shared feature i and per-arm feature j lies in a row. An index equal to its
 * part's width stands for the constant 1. */
static inline size_t pa_coefficient_at(const pa_coefficients *c, size_t i, size_t j) {
    if (j == c->row_width)
        return i == c->shared_width ? pa_coefficients_length(c) - 1 : i;
    return c->shared_width + j + (i == c->shared_width ? 0 : (i + 1) * c->row_width);
}

/* The model saw factor · (x − centre) for this feature, counted through both parts. Makes its
 * coefficients those of x itself. */
void pa_coefficients_unscale(pa_coefficients *c, size_t feature, double centre, double factor);

#endif
