/* Linear regression for contexts too wide for a full covariance: a Kalman filter that keeps only
 * the variances, as in AROW (Crammer, Kulesza and Dredze 2009). An observation costs its non-zero
 * features. All models lie end to end in one table, and wrap around if they outgrow it. */
#ifndef PA_MODELS_SPARSE_FILTER_H
#define PA_MODELS_SPARSE_FILTER_H

#include "models/opinion.h"
#include "models/vector.h"

typedef struct pa_sparse_filter pa_sparse_filter;

/* If `product_at` is not 0, every product of a column before it with a later one is a feature too.
 */
pullarm_status pa_sparse_filter_create(size_t width, size_t product_at, pa_sparse_filter **filter);
void pa_sparse_filter_destroy(pa_sparse_filter *filter);

/* Forgets everything. Weights start at 0 ± `deviation`, and `noise` is a reward's variance over
 * theirs. */
void pa_sparse_filter_reset(pa_sparse_filter *filter, double mean, double deviation, double noise);

/* Sets the x of the calls that follow. Its columns may be in any order. */
pullarm_status pa_sparse_filter_look(pa_sparse_filter *filter, pa_vector x);
/* The deviation is in units of the noise's. */
pa_opinion pa_sparse_filter_predict(const pa_sparse_filter *filter, size_t model);
void pa_sparse_filter_learn(pa_sparse_filter *filter, size_t model, double reward, double weight);

#endif
