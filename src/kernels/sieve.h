/* Two rough sums for each of many rows, in float32, to tell which deserve a closer look:
 *
 *     Σ linear · z   and   Σ quadratic · z²   over the columns, where z = (x − centre) · scale
 *
 * Beyond ±knee, z bends as a logarithm would, but levels off. */
#ifndef PA_KERNELS_SIEVE_H
#define PA_KERNELS_SIEVE_H

#include "kernels/dispatch.h"

/* With this bend, e / (1 + bend · e) stays within 0.25 of log(1 + e) up to e = 20. */
#define PA_SIEVE_BEND 0.3F
#define PA_SIEVE_LIMIT 1e9F /* of z, which keeps its square finite */

typedef struct pa_sieve_column {
    float centre, scale, linear, quadratic;
} pa_sieve_column;

typedef struct pa_sieve {
    pa_sieve_column *columns; /* as many as the rows have */
    float knee;
    bool rooted; /* x is replaced by its square root, or by 0 if it has none */
} pa_sieve;

typedef struct pa_sieve_kernels {
    /* The rows are dense. `sums` and `squares` are [count], padded to PA_PAD_FLOATS. */
    void (*sift)(const pa_sieve *sieve, const float *rows, size_t count, size_t width, float *sums,
                 float *squares);
} pa_sieve_kernels;

PA_KERNELS(sieve)

#endif
