#include "kernels/rows.h"

#include "kernels/isa/simd.h"

/* Zero times a value is NaN unless the value is finite, and a NaN stays in every sum. */
static bool all_finite(const float *values, size_t count) {
    enum { VECTORS = 8, STEP = VECTORS * VF_LANES };
    vf sums[VECTORS] = {0};
    size_t i = 0;
    for (; i + STEP <= count; i += STEP)
        for (size_t v = 0; v < VECTORS; v++)
            sums[v] = vf_fma(vf_load(values + i + v * VF_LANES), vf_all(0), sums[v]);
    for (size_t v = 1; v < VECTORS; v++)
        sums[0] += sums[v];
    bool finite = vf_sum(sums[0]) == 0;
    for (; i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return finite;
}

static void times(const float *rows, size_t count, size_t width, const double *weights,
                  double *out) {
    for (size_t r = 0; r < count; r++, rows += width) {
        vd sums = vd_all(0);
        size_t j = 0;
        for (; j + VD_LANES <= width; j += VD_LANES)
            sums = vd_fma(vd_widen(rows + j), vd_load(weights + j), sums);
        double sum = vd_sum(sums);
        for (; j < width; j++)
            sum += rows[j] * weights[j];
        out[r] = sum;
    }
}

/* One feature of VF_LANES rows. */
PA_INLINE void place_column(const float *column, uint32_t place, double *tile, double *rest) {
    for (size_t r = 0; r < VF_LANES; r += VD_LANES) {
        const vd x = vd_widen(column + r);
        if (place)
            vd_store(tile + (size_t)(place - 1) * PA_TILE_ROWS + r, x);
        else
            vd_store(rest + r, vd_load(rest + r) + x * x);
    }
}

static void to_tile(const float *rows, size_t count, size_t width, const uint32_t *places,
                    double *tile, double *rest) {
    const size_t whole = VF_LANES > 1 && count == PA_TILE_ROWS ? width - width % VF_LANES : 0;
    for (size_t j = 0; j < whole; j += VF_LANES)
        for (size_t r = 0; r < PA_TILE_ROWS; r += VF_LANES) {
            float columns[VF_LANES][VF_LANES];
            transpose_square(rows + r * width + j, width, (float *)columns, VF_LANES, false);
            for (size_t c = 0; c < VF_LANES; c++)
                place_column(columns[c], places[j + c], tile + r, rest + r);
        }
    for (size_t j = whole; j < width; j++) {
        double *lanes = places[j] ? tile + (size_t)(places[j] - 1) * PA_TILE_ROWS : NULL;
        for (size_t r = 0; r < count; r++) {
            const double x = rows[r * width + j];
            if (lanes)
                lanes[r] = x;
            else
                rest[r] += x * x;
        }
    }
}

PA_KERNEL_TABLE(rows) = {all_finite, times, to_tile};
