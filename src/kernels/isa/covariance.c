#include "kernels/covariance.h"

#include "kernels/isa/simd.h"

/* Rows go four at a time, which share the loads of x and the loads and stores of `out`. */
enum { BLOCK = PA_PAD_DOUBLES, BLOCK_VECTORS = BLOCK / VD_LANES, ROWS = 4 };

/* The entries of row i that lie before the diagonal's block. They stand for their mirror images
 * too, whereas that block holds both of its halves. */
PA_INLINE size_t before_diagonal(size_t i) { return i / BLOCK * BLOCK; }

static double quadratic(const double *matrix, const double *x, const uint32_t *rows, size_t count) {
    vd total = vd_all(0);
    for (size_t r = 0; r < count; r++) {
        const double *row = matrix + pa_covariance_row(rows[r]);
        const size_t end = before_diagonal(rows[r]);
        vd sums[BLOCK_VECTORS] = {0};
        for (size_t j = 0; j < end; j += BLOCK) {
            PA_UNROLLED for (size_t v = 0; v < BLOCK_VECTORS; v++) {
                const size_t at = j + v * VD_LANES;
                sums[v] = vd_fma(vd_load(row + at), vd_load(x + at), sums[v]);
            }
        }
        vd sum = vd_all(0);
        PA_UNROLLED for (size_t v = 0; v < BLOCK_VECTORS; v++) {
            const size_t at = end + v * VD_LANES;
            sum += vd_fma(vd_load(row + at), vd_load(x + at), sums[v] + sums[v]);
        }
        total = vd_fma(sum, vd_all(x[rows[r]]), total);
    }
    return vd_sum(total);
}

static void times(const double *matrix, size_t size, const double *x, double *out) {
    memset(out, 0, (before_diagonal(size - 1) + BLOCK) * sizeof *out);
    for (size_t i = 0; i < size; i += ROWS) {
        const double *rows = matrix + pa_covariance_row(i);
        const size_t end = before_diagonal(i);
        const size_t length = end + BLOCK;
        vd factors[ROWS];
        vd dots[ROWS] = {0};
        PA_UNROLLED for (size_t r = 0; r < ROWS; r++) { factors[r] = vd_all(x[i + r]); }
        for (size_t j = 0; j < end; j += VD_LANES) {
            vd sum = vd_load(out + j);
            PA_UNROLLED for (size_t r = 0; r < ROWS; r++) {
                const vd entries = vd_load(rows + r * length + j);
                sum = vd_fma(entries, factors[r], sum);
                dots[r] = vd_fma(entries, vd_load(x + j), dots[r]);
            }
            vd_store(out + j, sum);
        }
        PA_UNROLLED for (size_t r = 0; r < ROWS; r++) {
            for (size_t j = end; j < length; j += VD_LANES)
                dots[r] = vd_fma(vd_load(rows + r * length + j), vd_load(x + j), dots[r]);
            out[i + r] = vd_sum(dots[r]);
        }
    }
}

static void add_outer(double *matrix, size_t size, const double *x, double factor) {
    for (size_t i = 0; i < size; i += ROWS) {
        double *rows = matrix + pa_covariance_row(i);
        const size_t length = before_diagonal(i) + BLOCK;
        vd factors[ROWS];
        PA_UNROLLED for (size_t r = 0; r < ROWS; r++) { factors[r] = vd_all(factor * x[i + r]); }
        for (size_t j = 0; j < length; j += VD_LANES) {
            const vd terms = vd_load(x + j);
            PA_UNROLLED for (size_t r = 0; r < ROWS; r++) {
                double *at = rows + r * length + j;
                vd_store(at, vd_fma(factors[r], terms, vd_load(at)));
            }
        }
    }
}

PA_KERNEL_TABLE(covariance) = {quadratic, times, add_outer};
