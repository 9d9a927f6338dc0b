/* The layout of wide models, for the two files that work on it. */
#ifndef PA_MODELS_RIDGE_TRIANGLE_H
#define PA_MODELS_RIDGE_TRIANGLE_H

#include "kernels/triangle.h"
#include "models/ridge/ridge_layout.h"

typedef struct pa_factor {
    pa_triangle triangle;
    size_t w_capacity;
    uint32_t *features; /* [width]: the feature of each row */
    uint32_t *rows;     /* [width]: the row of each feature, plus 1; 0 if it has none */
} pa_factor;

/* Contexts that are yet to be scored. Start from {0}. */
typedef struct pa_foresight {
    pa_rows contexts;
    uint64_t hashes[PA_BLOCK_ROWS];
    size_t current; /* the first that may still be asked for */
    bool projected;
    struct pa_foreseen {
        double variance;
        double least; /* below which the corrections have cancelled too many of its digits */
    } * foreseen;     /* [contexts][models] */
    double *values;   /* for a pa_row_block */
    uint64_t *bits;
    size_t foreseen_capacity, value_capacity, bit_capacity;
} pa_foresight;

typedef struct pa_factors {
    const pa_triangle_kernels *kernels;
    pa_factor *models;
    size_t capacity;
    pa_foresight ahead;
    /* Scratch, each of `width` entries and some padding. */
    double *known_values, *f, *v, *gain;
    uint32_t *known_rows, *columns;
    float *values;
    double *tile;        /* [width][PA_TILE_ROWS] */
    double *contraction; /* for a product */
    size_t contraction_capacity;
} pa_factors;

/* ridge_foresight.c */

void pa_foresight_free(pa_foresight *ahead);
static inline void pa_foresight_drop(pa_foresight *ahead) { ahead->contexts.count = 0; }
/* Every model's entry for x, or NULL if x was not foreseen. */
const struct pa_foreseen *pa_foresight_find(pa_ridge *ridge, pa_vector x);
/* Follows an update that took `share` times ggᵀ from a model's A⁻¹, with g in `gain`. */
void pa_foresight_correct(pa_ridge *ridge, size_t model, double share);

#endif
