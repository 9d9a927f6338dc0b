#include "kernels/triangle.h"

#include "kernels/isa/simd.h"

PA_INLINE size_t row_length(size_t i) { return (i / VD_LANES + 1) * VD_LANES; }

static double project(const pa_triangle *triangle, const uint32_t *rows, const double *values,
                      size_t count, double *f) {
    memset(f, 0, (triangle->size + PA_PAD_DOUBLES) * sizeof *f);
    for (size_t n = 0; n < count; n++) {
        const double *w = triangle->w + pa_triangle_row(rows[n]);
        const double *next = triangle->w + pa_triangle_row(rows[n + 2 < count ? n + 2 : n]);
        const vd x = vd_all(values[n]);
        for (size_t line = 0; line <= rows[n]; line += PA_PAD_DOUBLES) {
            __builtin_prefetch(next + line);
            for (size_t j = line; j < line + PA_PAD_DOUBLES; j += VD_LANES)
                vd_store(f + j, vd_fma(x, vd_load(w + j), vd_load(f + j)));
        }
    }
    vd variance = vd_all(0);
    for (size_t j = 0; j < triangle->size; j += VD_LANES)
        variance = vd_fma(vd_load(f + j) * vd_load(f + j), vd_load(triangle->d + j), variance);
    return vd_sum(variance);
}

enum { STRIP_VECTORS = 8, STRIP = STRIP_VECTORS * VD_LANES };

/* Adds the rows that `bits` marks among the 64 from `first` to a strip of Wᵀx. A row near the
 * diagonal ends within the strip. */
PA_INLINE void add_rows(const pa_triangle *triangle, size_t column, size_t first, uint64_t bits,
                        const double *x, bool near_diagonal, vd f[STRIP_VECTORS]) {
    vd sums[STRIP_VECTORS];
    PA_UNROLLED for (size_t v = 0; v < STRIP_VECTORS; v++) { sums[v] = f[v]; }
    for (; bits; bits &= bits - 1) {
        const size_t row = first + (size_t)__builtin_ctzll(bits);
        const double *w = triangle->w + column + pa_triangle_row(row);
        const size_t last = near_diagonal ? (row - column) / VD_LANES : STRIP_VECTORS;
        PA_UNROLLED for (size_t v = 0; v < STRIP_VECTORS && v <= last; v++) {
            sums[v] = vd_fma(vd_all(x[row]), vd_load(w + v * VD_LANES), sums[v]);
        }
    }
    PA_UNROLLED for (size_t v = 0; v < STRIP_VECTORS; v++) { f[v] = sums[v]; }
}

PA_INLINE void prefetch_strip(const pa_triangle *triangle, size_t row, size_t column) {
    for (size_t at = column; row < triangle->size && at < column + STRIP; at += PA_PAD_DOUBLES)
        __builtin_prefetch(triangle->w + pa_triangle_row(row) + at, 0, 2);
}

/* A strip of 64 rows stays in the first cache while every context takes what it needs. */
static void add_variances(const pa_triangle *triangle, const pa_row_block *block,
                          double *variances) {
    for (size_t column = 0; column < triangle->size; column += STRIP) {
        vd f[PA_BLOCK_ROWS][STRIP_VECTORS] = {0};
        for (size_t first = column / 64 * 64; first < triangle->size; first += 64)
            for (size_t b = 0; b < block->count; b++) {
                prefetch_strip(triangle, first + 64 + b, column);
                const uint64_t bits = block->bits[first / 64 * PA_BLOCK_ROWS + b];
                const double *x = block->values + b * block->stride;
                if (first <= column)
                    add_rows(triangle, column, first, bits >> column % 64 << column % 64, x, true,
                             f[b]);
                else
                    add_rows(triangle, column, first, bits, x, false, f[b]);
            }
        for (size_t b = 0; b < block->count; b++) {
            vd sum = vd_all(0);
            for (size_t v = 0; v < STRIP_VECTORS && column + v * VD_LANES < triangle->size; v++)
                sum = vd_fma(f[b][v] * f[b][v], vd_load(triangle->d + column + v * VD_LANES), sum);
            variances[b] += vd_sum(sum);
        }
    }
}

/* Sums of the terms after each lane, fed a vector at a time from the end of a row. Lane j's sum is
 * that of lane j in the vector before plus a window of VD_LANES terms, which takes half the
 * shuffles of a scan within the vector. */
typedef struct tail_sums {
    vd terms, pairs, fours, sums;
} tail_sums;

PA_INLINE vd add_terms(tail_sums *tail, vd terms) {
    const tail_sums before = *tail;
    tail->terms = terms;
    vd window = vd_shift(terms, before.terms, 1);
    if (VD_LANES >= 2)
        window = tail->pairs = window + vd_shift(terms, before.terms, 2);
    if (VD_LANES >= 4)
        window = tail->fours = window + vd_shift(window, before.pairs, 2);
    if (VD_LANES >= 8)
        window += vd_shift(window, before.fours, 4);
    return tail->sums += window;
}

/* W[i][j] += beta[j] · Σ W[i][l]v[l] over l > j. Rows go in pairs of equal length, which share the
 * loads of v and beta. A row is read from its end, so the rows are too, and memory in one sweep. */
static void downdate(const pa_triangle *triangle, const double *v, const double *beta,
                     double *gain) {
    for (size_t i = (triangle->size + 1) / 2 * 2; i > 0;) {
        i -= 2;
        const double *next = triangle->w + pa_triangle_row(i > 0 ? i - 2 : 0);
        double *const rows[] = {triangle->w + pa_triangle_row(i),
                                triangle->w + pa_triangle_row(i + 1)};
        tail_sums tails[2] = {0};
        for (size_t j = row_length(i + 1); j > 0;) {
            j -= VD_LANES;
            for (size_t line = 0; line < (size_t)2 * VD_LANES; line += PA_PAD_DOUBLES)
                __builtin_prefetch(next + 2 * j + line, 1);
            const vd weights = vd_load(v + j);
            const vd steps = vd_load(beta + j);
            for (size_t r = 0; r < 2; r++) {
                const vd old = vd_load(rows[r] + j);
                vd_store(rows[r] + j, vd_fma(steps, add_terms(&tails[r], old * weights), old));
            }
        }
        for (size_t r = 0; r < 2; r++) {
            const vd total = tails[r].sums + tails[r].terms;
            memcpy(gain + i + r, &total, sizeof *gain);
        }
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
            const size_t begun = j + COLUMNS <= triangle->size ? COLUMNS : 0;
            /* The block's corner holds ones and zeros, which need no products. */
            PA_UNROLLED for (size_t i = 0; i < begun; i++) {
                const double *w = triangle->w + pa_triangle_row(j + i) + j;
                for (size_t r = 0; r < VECTORS; r++) {
                    f[i][r] = vd_load(tile + (j + i) * PA_TILE_ROWS + first + r * VD_LANES);
                    for (size_t c = 0; c < i; c++)
                        f[c][r] = vd_fma(vd_all(w[c]), f[i][r], f[c][r]);
                }
            }
            for (size_t i = j + begun; i < triangle->size; i++) {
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

/* Four vectors at a time share the loads of a fifth. */
static void covariances(const pa_triangle *triangle, const double *f, size_t length, size_t count,
                        double *out, size_t stride) {
    enum { GROUP = 4 };
    for (size_t i = 0; i < count; i++)
        for (size_t first = 0; first <= i; first += GROUP) {
            size_t others[GROUP];
            for (size_t g = 0; g < GROUP; g++)
                others[g] = first + g < i ? first + g : i;
            vd sums[GROUP] = {0};
            for (size_t k = 0; k < triangle->size; k += VD_LANES) {
                const vd own = vd_load(f + i * length + k) * vd_load(triangle->d + k);
                PA_UNROLLED for (size_t g = 0; g < GROUP; g++) {
                    sums[g] = vd_fma(own, vd_load(f + others[g] * length + k), sums[g]);
                }
            }
            for (size_t g = 0; g < GROUP; g++)
                out[i * stride + others[g]] = out[others[g] * stride + i] = vd_sum(sums[g]);
        }
}

/* Mx is summed a strip of columns at a time, in registers. */
static void symmetric_times(const double *matrix, size_t stride, const float *values,
                            const uint32_t *columns, size_t count, double *out) {
    enum { VECTORS = PA_PAD_DOUBLES / VD_LANES };
    for (size_t first = 0; first < stride; first += PA_PAD_DOUBLES) {
        vd sums[VECTORS] = {0};
        for (size_t i = 0; i < count; i++) {
            const double *row = matrix + (columns ? columns[i] : i) * stride + first;
            for (size_t v = 0; v < VECTORS; v++)
                sums[v] = vd_fma(vd_all(values[i]), vd_load(row + v * VD_LANES), sums[v]);
        }
        for (size_t v = 0; v < VECTORS; v++)
            vd_store(out + first + v * VD_LANES, sums[v]);
    }
}

PA_KERNEL_TABLE(triangle) = {project,        add_variances, downdate,       multiply,
                             tile_variances, covariances,   symmetric_times};
