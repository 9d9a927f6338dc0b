#include "kernels/sieve.h"

#include "kernels/isa/simd.h"

PA_INLINE vf within(vf x, float limit) {
    return -vf_max(-vf_max(x, vf_all(-limit)), vf_all(-limit));
}

PA_INLINE vf measure(const pa_sieve *sieve, const pa_sieve_column *column, vf x) {
    if (sieve->rooted)
        x = vf_sqrt(vf_max(x, vf_all(0)));
    const vf z = within((x - vf_all(column->centre)) * vf_all(column->scale), PA_SIEVE_LIMIT);
    const vf near = within(z, sieve->knee);
    const vf beyond = z - near;
    return near + beyond / vf_fma(vf_all(PA_SIEVE_BEND), vf_max(beyond, -beyond), vf_all(1));
}

/* Transposes a square of a matrix that has `left` values from the square's corner on. Where a row
 * ends within the square it runs on into the next, and the caller ignores those columns. */
PA_INLINE void load_square(const float *corner, size_t width, size_t left,
                           float columns[VF_LANES][VF_LANES]) {
    if ((VF_LANES - 1) * width + VF_LANES <= left) {
        transpose_square(corner, width, (float *)columns, VF_LANES, false);
        return;
    }
    for (size_t c = 0; c < VF_LANES; c++)
        for (size_t lane = 0; lane < VF_LANES; lane++)
            columns[c][lane] = lane * width + c < left ? corner[lane * width + c] : 0;
}

/* Each row has a lane, so narrow rows waste none, and equal rows tie exactly. */
static void sift(const pa_sieve *sieve, const float *rows, size_t count, size_t width, float *sums,
                 float *squares) {
    for (size_t r = 0; r < count; r += VF_LANES) {
        vf sum = vf_all(0);
        vf square = vf_all(0);
        for (size_t j = 0; j < width; j += VF_LANES) {
            float columns[VF_LANES][VF_LANES];
            load_square(rows + r * width + j, width, (count - r) * width - j, columns);
            for (size_t c = 0; c < VF_LANES && j + c < width; c++) {
                const pa_sieve_column *column = &sieve->columns[j + c];
                const vf z = measure(sieve, column, vf_load(columns[c]));
                sum = vf_fma(z, vf_all(column->linear), sum);
                square = vf_fma(z * z, vf_all(column->quadratic), square);
            }
        }
        vf_store(sums + r, sum);
        vf_store(squares + r, square);
    }
}

PA_KERNEL_TABLE(sieve) = {sift};
