#include "kernels/ridge.h"

#include "kernels/isa/simd.h"

static void bank_predict(const pa_bank *bank, const float *x, double *means, double *deviations) {
    const size_t width = bank->width;
    vd wide[PA_BANK_MAX_WIDTH];
    for (size_t i = 0; i < width; i++)
        wide[i] = vd_all(x[i]);
    for (size_t lane = 0; lane < PA_BANK_LANES; lane += VD_LANES) {
        vd mean = vd_all(0);
        vd variance = vd_all(0);
        const double *diagonal = bank->factor + lane;
        for (size_t j = 0; j < width; diagonal += (++j + 1) * PA_BANK_LANES) {
            vd f = wide[j];
            const double *w = diagonal;
            for (size_t i = j + 1; i < width; i++) {
                w += i * PA_BANK_LANES;
                f = vd_fma(wide[i], vd_load(w), f);
            }
            variance = vd_fma(f * f, vd_load(diagonal), variance);
            mean = vd_fma(wide[j], vd_load(bank->theta + j * PA_BANK_LANES + lane), mean);
        }
        vd_store(means + lane, mean);
        vd_store(deviations + lane, vd_sqrt(variance));
    }
}

/* Bierman's update, a column at a time from the last. The other lanes see x = 0, for which every
 * step is exactly the identity, so the loop runs on whole vectors without masks. */
static void bank_update(const pa_bank *bank, size_t lane, const float *x, double reward,
                        double weight) {
    static const double one_hot[2 * PA_BANK_LANES] = {[PA_BANK_LANES] = 1};
    const size_t width = bank->width;
    const size_t first = lane - lane % VD_LANES;
    const vd mine = vd_load(one_hot + PA_BANK_LANES - lane % VD_LANES);
    double *theta = bank->theta + first;
    vd wide[PA_BANK_MAX_WIDTH];
    vd gain[PA_BANK_MAX_WIDTH];
    vd error = vd_all(reward);
    for (size_t i = 0; i < width; i++) {
        wide[i] = vd_all(x[i]) * mine;
        error = vd_fma(-wide[i], vd_load(theta + i * PA_BANK_LANES), error);
    }
    /* The other lanes' alpha stays 1, so that alpha · (1 / alpha) leaves their D exact. */
    vd alpha = vd_all(1 / weight) * mine + (vd_all(1) - mine);
    vd inverse = vd_all(1) / alpha;
    for (size_t j = width; j-- > 0;) {
        double *diagonal = bank->factor + j * (j + 3) / 2 * PA_BANK_LANES + first;
        vd f = wide[j];
        double *w = diagonal;
        for (size_t i = j + 1; i < width; i++) {
            w += i * PA_BANK_LANES;
            f = vd_fma(wide[i], vd_load(w), f);
        }
        const vd d = vd_load(diagonal);
        const vd v = d * f;
        const vd beta = -f * inverse;
        const vd before = alpha;
        alpha = vd_fma(f, v, alpha);
        inverse = vd_all(1) / alpha;
        vd_store(diagonal, d * (before * inverse));
        gain[j] = v;
        w = diagonal;
        for (size_t i = j + 1; i < width; i++) {
            w += i * PA_BANK_LANES;
            const vd old = vd_load(w);
            vd_store(w, vd_fma(beta, gain[i], old));
            gain[i] = vd_fma(old, v, gain[i]);
        }
    }
    const vd step = error * inverse;
    for (size_t i = 0; i < width; i++) {
        double *at = theta + i * PA_BANK_LANES;
        vd_store(at, vd_fma(gain[i], step, vd_load(at)));
    }
}

PA_INLINE size_t row_length(size_t i) { return (i / VD_LANES + 1) * VD_LANES; }

static double project(const pa_triangle *triangle, const uint32_t *rows, const double *values,
                      size_t count, double *f) {
    memset(f, 0, (triangle->size + PA_PAD_DOUBLES) * sizeof *f);
    for (size_t n = 0; n < count; n++) {
        const double *w = triangle->w + pa_triangle_row(rows[n]);
        const vd x = vd_all(values[n]);
        const size_t length = row_length(rows[n]);
        for (size_t j = 0; j < length; j += VD_LANES)
            vd_store(f + j, vd_fma(x, vd_load(w + j), vd_load(f + j)));
    }
    vd variance = vd_all(0);
    for (size_t j = 0; j < triangle->size; j += VD_LANES)
        variance = vd_fma(vd_load(f + j) * vd_load(f + j), vd_load(triangle->d + j), variance);
    return vd_sum(variance);
}

/* W[i][j] += beta[j] · Σ W[i][l]v[l] over l > j: a running sum from the end of each row. */
static void downdate(const pa_triangle *triangle, const double *v, const double *beta,
                     double *gain) {
    for (size_t i = 0; i < triangle->size; i++) {
        double *w = triangle->w + pa_triangle_row(i);
        vd carry = vd_all(0);
        for (size_t j = row_length(i); j > 0;) {
            j -= VD_LANES;
            const vd old = vd_load(w + j);
            const vd sums = vd_suffix(old * vd_load(v + j));
            vd_store(w + j, vd_fma(vd_load(beta + j), vd_next(sums, vd_all(0)) + carry, old));
            carry += vd_first(sums);
        }
        memcpy(gain + i, &carry, sizeof *gain);
    }
}

static void multiply(const pa_triangle *triangle, const double *v, double *out) {
    for (size_t i = 0; i < triangle->size; i++) {
        const double *w = triangle->w + pa_triangle_row(i);
        vd sum = vd_all(0);
        for (size_t j = 0; j <= i; j += VD_LANES)
            sum = vd_fma(vd_load(w + j), vd_load(v + j), sum);
        out[i] = vd_sum(sum);
    }
}

/* The rows lie across the lanes, and a block of columns of WᵀX is held in registers. */
static void tile_variances(const pa_triangle *triangle, const double *tile, double *variances) {
    enum { COLUMNS = 4, VECTORS = VECTOR_REGISTERS / 8 };
    for (size_t first = 0; first < PA_TILE_ROWS; first += (size_t)VECTORS * VD_LANES) {
        vd total[VECTORS] = {0};
        for (size_t j = 0; j < triangle->size; j += COLUMNS) {
            vd f[COLUMNS][VECTORS] = {0};
            for (size_t i = j; i < triangle->size; i++) {
                const double *w = triangle->w + pa_triangle_row(i) + j;
                const double *x = tile + i * PA_TILE_ROWS + first;
                for (size_t c = 0; c < COLUMNS; c++)
                    for (size_t r = 0; r < VECTORS; r++)
                        f[c][r] = vd_fma(vd_all(w[c]), vd_load(x + r * VD_LANES), f[c][r]);
            }
            for (size_t c = 0; c < COLUMNS; c++)
                for (size_t r = 0; r < VECTORS; r++)
                    total[r] = vd_fma(f[c][r] * f[c][r], vd_all(triangle->d[j + c]), total[r]);
        }
        for (size_t r = 0; r < VECTORS; r++)
            vd_store(variances + first + r * VD_LANES, total[r]);
    }
}

PA_KERNEL_TABLE(ridge) = {bank_predict, bank_update, project, downdate, multiply, tile_variances};
