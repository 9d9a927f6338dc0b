/* The inner loops of Gaussian processes, in float32. */
#ifndef PA_KERNELS_GP_H
#define PA_KERNELS_GP_H

#include "kernels/dispatch.h"

/* Points are stored in panels, column by column, so that a query reads only the lines of its own
 * non-zero columns. */
enum { PA_PANEL = 64 };

/* One feature of a panel's points, as bfloat16: on wide contexts, reading these is most of a round.
 * Point i has the low half of word i, and point i + PA_PANEL / 2 the high half. */
typedef struct pa_panel_column {
    uint32_t pairs[PA_PANEL / 2];
} pa_panel_column;

typedef struct pa_query {
    size_t count;
    const float *values;
    const uint32_t *columns;
    float squares; /* of the values */
} pa_query;

/* What a panel holds about its points, beside their features. */
typedef struct pa_panel {
    float squares[PA_PANEL];
    float coefficients[PA_PANEL];
    float support[PA_PANEL]; /* the weight of the observations nearest to each */
} pa_panel;

/* A triangle is a lower triangular or symmetric matrix in whole blocks of PA_PAD_FLOATS squared,
 * padded with zeros. It holds the blocks on and below the diagonal, row by row, and the vectors
 * that go with it are padded likewise. This is where row i starts. */
static inline size_t pa_block_row(size_t i) {
    const size_t block = i / PA_PAD_FLOATS;
    return (block + 1) * PA_PAD_FLOATS * (block * (PA_PAD_FLOATS / 2) + i % PA_PAD_FLOATS);
}

typedef struct pa_gp_kernels {
    /* Writes k = (1 + |x − point|²)⁻⁴ for each point of `count` panels. sums[0] receives
     * Σ k·coefficient, and sums[1] Σ k⁴·support. */
    void (*compare)(const pa_query *x, const pa_panel_column *features, size_t width,
                    const pa_panel *panels, size_t count, float *similarities, float sums[2]);
    /* out = Tx and out = Tᵀx for a triangular T, and out = Tx for a symmetric one. */
    void (*times)(const float *triangle, size_t size, const float *x, float *out);
    void (*transposed_times)(const float *triangle, size_t size, const float *x, float *out);
    void (*symmetric_times)(const float *triangle, size_t size, const float *x, float *out);
    /* T += factor·xxᵀ, where x is padded with zeros. */
    void (*add_outer)(float *triangle, size_t size, const float *x, float factor);
} pa_gp_kernels;

PA_KERNELS(gp)

#endif
