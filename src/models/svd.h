/* The truncated singular value decomposition H ≈ UΣVᵀ of a sparse matrix of zeros and ones. */
#ifndef PA_MODELS_SVD_H
#define PA_MODELS_SVD_H

#include "base/error.h"

typedef struct pa_pattern {
    size_t rows, width;
    size_t *starts;    /* [rows + 1] offsets into `columns` */
    uint32_t *columns; /* of the ones, ascending within a row */
} pa_pattern;

/* Writes left[rows][rank] = UΣ and right[width][rank] = V, for a rank of 1 to `width`, by falling
 * singular value. Each column of V has its largest entry positive. */
pullarm_status pa_truncated_svd(const pa_pattern *matrix, size_t rank,
                                const pullarm_observer *observer, float *left, float *right);

#endif
