#include "kernels/process.h"

#include "kernels/isa/simd.h"

enum { PANEL_VECTORS = PA_PANEL / VF_LANES };

PA_INLINE void panel_dots(const pa_query *x, const float *features, vf dots[PANEL_VECTORS]) {
    for (size_t v = 0; v < PANEL_VECTORS; v++)
        dots[v] = vf_all(0);
    for (size_t i = 0; i < x->count; i++) {
        const float *line = features + (size_t)x->columns[i] * PA_PANEL;
        for (size_t v = 0; v < PANEL_VECTORS; v++)
            dots[v] = vf_fma(vf_all(x->values[i]), vf_load(line + v * VF_LANES), dots[v]);
    }
}

PA_INLINE vf fourth_power(vf x) { return (x * x) * (x * x); }

static void compare(const pa_query *x, const float *features, size_t width, const pa_panel *panels,
                    size_t count, float *similarities, float sums[2]) {
    const vf one = vf_all(1);
    vf mean = vf_all(0);
    vf support = vf_all(0);
    for (size_t p = 0; p < count; p++) {
        vf dots[PANEL_VECTORS];
        panel_dots(x, features + p * width * PA_PANEL, dots);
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

PA_INLINE float dot(const float *a, const float *b, size_t count) {
    vf sums[2] = {vf_all(0), vf_all(0)};
    size_t i = 0;
    for (; i + VF_LANES + VF_LANES <= count; i += VF_LANES + VF_LANES) {
        sums[0] = vf_fma(vf_load(a + i), vf_load(b + i), sums[0]);
        sums[1] = vf_fma(vf_load(a + i + VF_LANES), vf_load(b + i + VF_LANES), sums[1]);
    }
    float sum = vf_sum(sums[0] + sums[1]);
    for (; i < count; i++)
        sum += a[i] * b[i];
    return sum;
}

PA_INLINE void add_multiple(float *to, const float *from, size_t count, float factor) {
    size_t i = 0;
    for (; i + VF_LANES <= count; i += VF_LANES)
        vf_store(to + i, vf_fma(vf_all(factor), vf_load(from + i), vf_load(to + i)));
    for (; i < count; i++)
        to[i] += factor * from[i];
}

static void times(const float *triangle, size_t size, const float *x, float *out) {
    for (size_t i = 0; i < size; triangle += ++i)
        out[i] = dot(triangle, x, i + 1);
}

static void transposed_times(const float *triangle, size_t size, const float *x, float *out) {
    memset(out, 0, size * sizeof *out);
    for (size_t i = 0; i < size; triangle += ++i)
        add_multiple(out, triangle, i + 1, x[i]);
}

static void add_outer(float *triangle, size_t size, const float *x, float factor) {
    for (size_t i = 0; i < size; triangle += ++i)
        add_multiple(triangle, x, i + 1, factor * x[i]);
}

PA_KERNEL_TABLE(process) = {compare, times, transposed_times, add_outer};
