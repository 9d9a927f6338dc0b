/* Puts rows, dense or sparse, through a sieve. */
#ifndef PA_MODELS_SIFT_H
#define PA_MODELS_SIFT_H

#include "kernels/sieve.h"
#include "kernels/vector.h"

/* `sums` and `squares` are [count], padded to PA_PAD_FLOATS. */
void pa_sift(const pa_sieve *sieve, const pullarm_matrix *rows, size_t count, float *sums,
             float *squares);

#endif
