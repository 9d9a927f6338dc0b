#include "kernels/gp.h"

#include "kernels/isa/simd.h"

enum { PANEL_VECTORS = PA_PANEL / VF_LANES, HALF = PANEL_VECTORS / 2 };

PA_INLINE void panel_dots(const pa_query *x, const pa_panel_column *features,
                          vf dots[PANEL_VECTORS]) {
    PA_UNROLLED for (size_t v = 0; v < PANEL_VECTORS; v++) { dots[v] = vf_all(0); }
    for (size_t i = 0; i < x->count; i++) {
        const uint32_t *pairs = features[x->columns[i]].pairs;
        const vf value = vf_all(x->values[i]);
        PA_UNROLLED for (size_t v = 0; v < HALF; v++) {
            vf halves[2];
            vf_load_halves(pairs + v * VF_LANES, halves);
            dots[v] = vf_fma(value, halves[0], dots[v]);
            dots[HALF + v] = vf_fma(value, halves[1], dots[HALF + v]);
        }
    }
}

PA_INLINE vf fourth_power(vf x) { return (x * x) * (x * x); }

static void compare(const pa_query *x, const pa_panel_column *features, size_t width,
                    const pa_panel *panels, size_t count, float *similarities, float sums[2]) {
    const vf one = vf_all(1);
    vf mean = vf_all(0);
    vf support = vf_all(0);
    for (size_t p = 0; p < count; p++) {
        vf dots[PANEL_VECTORS];
        panel_dots(x, features + p * width, dots);
        for (size_t v = 0; v < PANEL_VECTORS; v++) {
            const size_t at = v * VF_LANES;
            const vf squares = vf_load(panels[p].squares + at) + vf_all(x->squares);
            const vf distance = vf_max(vf_fma(vf_all(-2), dots[v], squares), vf_all(0));
            const vf k = fourth_power(one / (one + distance));
            vf_store(similarities + p * PA_PANEL + at, k);
            mean = vf_fma(k, vf_load(panels[p].coefficients + at), mean);
            support = vf_fma(fourth_power(k), vf_load(panels[p].support + at), support);
        }
    }
    sums[0] = vf_sum(mean);
    sums[1] = vf_sum(support);
}

/* Rows go four at a time, which share the loads of x and the loads and stores of `out`. */
enum { ROWS = 4 };

PA_INLINE size_t row_length(size_t i) { return (i / PA_PAD_FLOATS + 1) * PA_PAD_FLOATS; }

/* One pass over the triangle for the products along its rows, those down its columns, or both. With
 * both, the columns stop short of the diagonal's blocks, which hold their two halves. */
PA_INLINE void multiply(const float *triangle, size_t size, const float *x, float *out, bool along,
                        bool down) {
    memset(out, 0, (size ? row_length(size - 1) : 0) * sizeof *out);
    for (size_t i = 0; i < size; i += ROWS) {
        const float *rows = triangle + pa_block_row(i);
        const size_t length = row_length(i);
        const size_t columns = !down ? 0 : along ? length - PA_PAD_FLOATS : length;
        vf factors[ROWS];
        vf dots[ROWS] = {0};
        PA_UNROLLED for (size_t r = 0; r < ROWS; r++) { factors[r] = vf_all(x[i + r]); }
        size_t j = 0;
        for (; j < columns; j += VF_LANES) {
            vf sum = vf_load(out + j);
            PA_UNROLLED for (size_t r = 0; r < ROWS; r++) {
                const vf entries = vf_load(rows + r * length + j);
                sum = vf_fma(entries, factors[r], sum);
                dots[r] = vf_fma(entries, vf_load(x + j), dots[r]);
            }
            vf_store(out + j, sum);
        }
        for (; j < length; j += VF_LANES) {
            PA_UNROLLED for (size_t r = 0; r < ROWS; r++) {
                dots[r] = vf_fma(vf_load(rows + r * length + j), vf_load(x + j), dots[r]);
            }
        }
        for (size_t r = 0; along && r < ROWS; r++)
            out[i + r] = vf_sum(dots[r]);
    }
}

static void times(const float *triangle, size_t size, const float *x, float *out) {
    multiply(triangle, size, x, out, true, false);
}

static void transposed_times(const float *triangle, size_t size, const float *x, float *out) {
    multiply(triangle, size, x, out, false, true);
}

static void symmetric_times(const float *triangle, size_t size, const float *x, float *out) {
    multiply(triangle, size, x, out, true, true);
}

static void add_outer(float *triangle, size_t size, const float *x, float factor) {
    for (size_t i = 0; i < size; i += ROWS) {
        float *rows = triangle + pa_block_row(i);
        const size_t length = row_length(i);
        vf factors[ROWS];
        PA_UNROLLED for (size_t r = 0; r < ROWS; r++) { factors[r] = vf_all(factor * x[i + r]); }
        for (size_t j = 0; j < length; j += VF_LANES) {
            const vf terms = vf_load(x + j);
            PA_UNROLLED for (size_t r = 0; r < ROWS; r++) {
                float *at = rows + r * length + j;
                vf_store(at, vf_fma(factors[r], terms, vf_load(at)));
            }
        }
    }
}

PA_KERNEL_TABLE(gp) = {compare, times, transposed_times, symmetric_times, add_outer};
