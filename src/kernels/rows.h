/* Many dense float32 rows on their way into float64 arithmetic. */
#ifndef PA_KERNELS_ROWS_H
#define PA_KERNELS_ROWS_H

#include "kernels/triangle.h"

typedef struct pa_rows_kernels {
    bool (*all_finite)(const float *values, size_t count);
    /* out[r] = rows[r] · weights */
    void (*times)(const float *rows, size_t count, size_t width, const double *weights,
                  double *out);
    /* Transposes up to PA_TILE_ROWS rows into tile[][PA_TILE_ROWS]. Feature j goes to the tile's
     * row places[j] - 1, or where that place is 0, its square is added to rest[PA_TILE_ROWS]. */
    void (*to_tile)(const float *rows, size_t count, size_t width, const uint32_t *places,
                    double *tile, double *rest);
} pa_rows_kernels;

PA_KERNELS(rows)

#endif
