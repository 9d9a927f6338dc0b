/* The inner loops of neural networks: matrix products and Adam, in float32.
 *
 * Rows that are read or written across their columns are padded with zeros to PA_PAD_FLOATS. Every
 * sum of a product is taken in order, one term after another, so a row's result depends neither on
 * the rows beside it nor on whether its zeros were written out. */
#ifndef PA_KERNELS_NETWORK_H
#define PA_KERNELS_NETWORK_H

#include "kernels/dispatch.h"
#include "pullarm/context.h"

/* C = start + AB, after which each entry whose gate is not positive is multiplied by `leak`. */
typedef struct pa_product {
    size_t rows, columns, depth;
    const float *a; /* A[i][k] is a[i * a_stride + k * a_step], so A may be a transpose */
    size_t a_stride, a_step;
    const float *b;
    size_t b_stride;
    float *c;
    size_t c_stride;
    const float *start;  /* NULL for zero; may be `c` */
    size_t start_stride; /* 0 repeats one row */
    const float *gate;   /* laid out like C; NULL makes each entry its own gate */
    float leak;          /* 0 is a ReLU, and 1 changes nothing */
} pa_product;

/* With g = scale·gradient + weight_decay·w: m and v move their share of the way to g and g², and
 * w -= rate·m / (√v + epsilon). */
typedef struct pa_adam_update {
    size_t count; /* a multiple of PA_PAD_FLOATS */
    float *weights, *gradient, *m, *v;
    float scale, weight_decay, m_share, v_share, rate, epsilon;
} pa_adam_update;

typedef struct pa_network_kernels {
    void (*product)(const pa_product *product);
    /* The same, in time with the entries of A that are not zero: the faster while under 60% are.
     * A is padded, in both directions if it is a transpose, and A and B are finite. */
    void (*skipping_product)(const pa_product *product);
    /* The same with sparse rows for A. */
    void (*sparse_product)(const pa_product *product, const pullarm_matrix *a);
    /* C += AᵀB for `depth` sparse rows A. Reads only `columns`, `depth`, B and C. */
    void (*sparse_outer)(const pa_product *product, const pullarm_matrix *a);
    /* out[i] += a[i]·b[i] for each of `rows` pairs of padded rows. A stride may be 0. */
    void (*add_dots)(size_t rows, size_t columns, const float *a, size_t a_stride, const float *b,
                     size_t b_stride, float *out);
    /* Moves whole squares of PA_PAD_FLOATS, so both matrices need padding rows too. */
    void (*transpose)(size_t rows, size_t columns, const float *from, size_t from_stride, float *to,
                      size_t to_stride, bool add);
    /* Given 1/z, makes it 1/(z + scale·terms), over a padded row. */
    void (*add_to_inverses)(size_t columns, float scale, const float *terms, float *inverses);
    /* Also zeroes the gradient. */
    void (*adam)(const pa_adam_update *update);
} pa_network_kernels;

PA_KERNELS(network)

#endif
