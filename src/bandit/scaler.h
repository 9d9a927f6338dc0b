/* Standardises vectors and appends an intercept, without making sparse ones dense.
 *
 * A feature that is mostly non-zero is centred and divided by its standard deviation. One that is
 * mostly zero keeps its zeros, and is divided by the root mean square of its other values. A
 * feature that has not varied yet is scaled so that its first departure has size 1.
 *
 * One row has a bounded pull: values far from the rest are left out of those statistics, and scaled
 * values are clipped. */
#ifndef PA_BANDIT_SCALER_H
#define PA_BANDIT_SCALER_H

#include "base/stats.h"
#include "kernels/vector.h"

typedef struct pa_scaler {
    size_t width;
    double *centres, *factors; /* [width]; a factor of 0 is not known yet */
    size_t unknown;            /* such factors */
    uint32_t *centred;         /* the features whose centre is not 0 */
    size_t centred_count;
    pa_rows scaled;
} pa_scaler;

/* A scaler of width 0 stands for an absent part, and leaves it absent. */
pullarm_status pa_scaler_init(pa_scaler *scaler, size_t width);
void pa_scaler_free(pa_scaler *scaler);
void pa_scaler_transfer(pa_scaler *scaler, pa_store *store);

/* Sets the centre and factor of every feature that these rows have. */
pullarm_status pa_scaler_fit(pa_scaler *scaler, const pa_vector *rows, size_t count);
/* Gives a factor to the features that vary for the first time. */
void pa_scaler_observe(pa_scaler *scaler, pa_vector x);

/* The results have width + 1 columns, and are valid until the next call. */
pullarm_status pa_scale_rows(pa_scaler *scaler, pullarm_matrix *rows, size_t count);
pullarm_status pa_scale_vector(pa_scaler *scaler, pa_vector *x);

#endif
