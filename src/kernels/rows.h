/* Many dense float32 rows on their way into float64 arithmetic. */
#ifndef PA_KERNELS_ROWS_H
#define PA_KERNELS_ROWS_H

#include "kernels/triangle.h"

typedef struct pa_tile_sums {
    double products[PA_TILE_ROWS]; /* each row · weights */
    double squares[PA_TILE_ROWS];  /* of its features whose place is 0, which the tile lacks */
} pa_tile_sums;

/* A feature x in units of its mean size: z = count · x / (sum + |x|), kept within ±limit. */
typedef struct pa_relative_term {
    double factor, weight;
    double count, sum, limit; /* the sum is positive */
} pa_relative_term;

typedef struct pa_rows_kernels {
    bool (*all_finite)(const float *values, size_t count);
    /* out[r] = rows[r] · weights */
    void (*times)(const float *rows, size_t count, size_t width, const double *weights,
                  double *out);
    /* Transposes up to PA_TILE_ROWS rows into tile[][PA_TILE_ROWS], feature j going to the tile's
     * row places[j] - 1, and sums them up on the way. */
    void (*to_tile)(const float *rows, size_t count, size_t width, const uint32_t *places,
                    const double *weights, double *tile, pa_tile_sums *sums);
    /* out[r] += weight · z for x = factor · column[r]. Both arrays are padded. */
    void (*add_term)(const float *column, size_t count, const pa_relative_term *term, double *out);
} pa_rows_kernels;

PA_KERNELS(rows)

#endif
