/* The inner loop of fitting a linear model to many rows at once. */
#ifndef PA_KERNELS_GRAM_H
#define PA_KERNELS_GRAM_H

#include "kernels/dispatch.h"

enum { PA_GRAM_PAD = 2 * PA_PAD_DOUBLES };

typedef struct pa_gram_kernels {
    /* gram += XᵀX, on and below the diagonal and perhaps a little above. Both have `width` columns,
     * a multiple of PA_GRAM_PAD, in rows `stride` apart. */
    void (*add)(size_t rows, size_t width, size_t stride, const double *x, double *gram);
} pa_gram_kernels;

PA_KERNELS(gram)

#endif
