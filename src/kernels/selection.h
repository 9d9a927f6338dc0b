/* Products with a matrix of zeros and ones, at over twice the speed of the general kind. */
#ifndef PA_KERNELS_SELECTION_H
#define PA_KERNELS_SELECTION_H

#include "kernels/network.h"

typedef struct pa_selection_kernels {
    /* C = diag(row_scales) [A > 0] diag(depth_scales) B, gated if there is a gate. A is a matrix
     * with padded rows, or the transpose of one. `start` is not read. */
    void (*product)(const pa_product *product, const float *row_scales, const float *depth_scales);
} pa_selection_kernels;

PA_KERNELS(selection)

#endif
