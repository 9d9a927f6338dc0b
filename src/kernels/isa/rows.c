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

enum { HALVES = VF_LANES / VD_LANES };

/* VF_LANES rows of a tile. */
typedef struct strip {
    double *tile;
    vd products[HALVES], squares[HALVES];
} strip;

PA_INLINE void add_feature(strip *s, const float *column, uint32_t place, double weight) {
    for (size_t h = 0; h < HALVES; h++) {
        const vd x = vd_widen(column + h * VD_LANES);
        s->products[h] = vd_fma(x, vd_all(weight), s->products[h]);
        if (place)
            vd_store(s->tile + (size_t)(place - 1) * PA_TILE_ROWS + h * VD_LANES, x);
        else
            s->squares[h] += x * x;
    }
}

/* Rows at the edge take the same arithmetic as the others, so that equal rows tie exactly. */
static void to_tile(const float *rows, size_t count, size_t width, const uint32_t *places,
                    const double *weights, double *tile, pa_tile_sums *sums) {
    for (size_t r = 0; r < count; r += VF_LANES) {
        const size_t lanes = count - r < VF_LANES ? count - r : VF_LANES;
        strip s = {0};
        s.tile = tile + r;
        size_t j = 0;
        for (; VF_LANES > 1 && lanes == VF_LANES && j + VF_LANES <= width; j += VF_LANES) {
            float columns[VF_LANES][VF_LANES];
            transpose_square(rows + r * width + j, width, (float *)columns, VF_LANES, false);
            for (size_t c = 0; c < VF_LANES; c++)
                add_feature(&s, columns[c], places[j + c], weights[j + c]);
        }
        for (; j < width; j++) {
            float column[VF_LANES] = {0};
            for (size_t lane = 0; lane < lanes; lane++)
                column[lane] = rows[(r + lane) * width + j];
            add_feature(&s, column, places[j], weights[j]);
        }
        for (size_t h = 0; h < HALVES; h++) {
            vd_store(sums->products + r + h * VD_LANES, s.products[h]);
            vd_store(sums->squares + r + h * VD_LANES, s.squares[h]);
        }
    }
}

static void add_term(const float *column, size_t count, const pa_relative_term *term, double *out) {
    const pa_relative_term t = *term;
    const vd least = vd_all(-t.limit);
    for (size_t r = 0; r < count; r += VD_LANES) {
        const vd x = vd_all(t.factor) * vd_widen(column + r);
        const vd z = vd_all(t.count) * x / (vd_all(t.sum) + vd_max(x, -x));
        const vd negated = vd_max(-vd_max(z, least), least);
        vd_store(out + r, vd_fma(vd_all(-t.weight), negated, vd_load(out + r)));
    }
}

PA_KERNEL_TABLE(rows) = {all_finite, times, to_tile, add_term};
