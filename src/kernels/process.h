/* The inner loops of Gaussian processes, in float32. A triangle is a lower triangular or symmetric
 * matrix packed by rows: row i holds columns 0 to i. */
#ifndef PA_KERNELS_PROCESS_H
#define PA_KERNELS_PROCESS_H

#include "kernels/dispatch.h"

/* Points are stored in panels, [width][PA_PANEL], so that a query reads only the lines of its own
 * non-zero columns. */
enum { PA_PANEL = 32 };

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

typedef struct pa_process_kernels {
    /* Writes k = (1 + |x − point|²)⁻⁴ for each point of `count` panels. sums[0] receives
     * Σ k·coefficient, and sums[1] Σ k⁴·support. */
    void (*compare)(const pa_query *x, const float *features, size_t width, const pa_panel *panels,
                    size_t count, float *similarities, float sums[2]);
    /* out = Tx, and out = Tᵀx. */
    void (*times)(const float *triangle, size_t size, const float *x, float *out);
    void (*transposed_times)(const float *triangle, size_t size, const float *x, float *out);
    /* T += factor·xxᵀ */
    void (*add_outer)(float *triangle, size_t size, const float *x, float factor);
} pa_process_kernels;

PA_KERNELS(process)

#endif
