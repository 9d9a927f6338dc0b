#include "models/sift.h"

#include "base/memory.h"

#include <math.h>

static float within(float x, float limit) { return PA_MAX(-limit, PA_MIN(x, limit)); }

static inline float measure(const pa_sieve *sieve, const pa_sieve_column *column, float x) {
    const float z = ((sieve->rooted ? sqrtf(PA_MAX(x, 0)) : x) - column->centre) * column->scale;
    if (fabsf(z) <= sieve->knee)
        return z;
    const float near = within(z, sieve->knee);
    const float beyond = within(z, PA_SIEVE_LIMIT) - near;
    return near + beyond / (1 + PA_SIEVE_BEND * fabsf(beyond));
}

/* A sparse row's sums are those of a row of zeros, corrected where it has values. */
static void sift_sparse(const pa_sieve *sieve, const pullarm_matrix *rows, size_t count,
                        float *sums, float *squares) {
    float empty_sum = 0;
    float empty_square = 0;
    for (const pa_sieve_column *c = sieve->columns; c < sieve->columns + rows->width; c++) {
        const float zero = measure(sieve, c, 0);
        empty_sum += c->linear * zero;
        empty_square += c->quadratic * zero * zero;
    }
    for (size_t r = 0; r < count; r++) {
        float sum = empty_sum;
        float square = empty_square;
        for (size_t i = rows->starts[r]; i < rows->starts[r + 1]; i++) {
            const pa_sieve_column *c = &sieve->columns[rows->columns[i]];
            const float z = measure(sieve, c, rows->values[i]);
            const float zero = measure(sieve, c, 0);
            sum += c->linear * (z - zero);
            square += c->quadratic * (z * z - zero * zero);
        }
        sums[r] = sum;
        squares[r] = PA_MAX(square, 0);
    }
}

void pa_sift(const pa_sieve *sieve, const pullarm_matrix *rows, size_t count, float *sums,
             float *squares) {
    if (rows->starts)
        sift_sparse(sieve, rows, count, sums, squares);
    else
        pa_sieve_kernels_for(pa_isa())->sift(sieve, rows->values, count, rows->width, sums,
                                             squares);
}
