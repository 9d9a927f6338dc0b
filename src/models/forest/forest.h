/* Extremely randomised regression trees (Geurts, Ernst and Wehenkel 2006), grown online: a forest
 * for each of several models, over one table of rows.
 *
 * A new row that disagrees with its leaf splits it at once, and each tree is grown afresh once
 * its model's data has grown by a random share, so that the work is spread over the rounds. */
#ifndef PA_MODELS_FOREST_H
#define PA_MODELS_FOREST_H

#include "base/error.h"
#include "base/random.h"
#include "models/opinion.h"

typedef struct pa_forest pa_forest;

pullarm_status pa_forest_create(size_t width, pa_forest **forest);
void pa_forest_destroy(pa_forest *forest);

/* Comes first, and forgets every row. What follows depends only on `rng` and the calls made from
 * here on. */
void pa_forest_clear(pa_forest *forest, size_t trees, pa_rng rng);

/* To fit many rows at once, hold each and then grow. Rewards within `tolerance` count as equal. */
pullarm_status pa_forest_hold(pa_forest *forest, size_t model, const float *x, double reward,
                              double weight);
pullarm_status pa_forest_grow(pa_forest *forest, double tolerance);

pullarm_status pa_forest_learn(pa_forest *forest, size_t model, const float *x, double reward,
                               double weight);

/* Two readings of the same trees, each with the spread between them: the leaves as they are, which
 * suits clean rewards, and shrunk towards their ancestors (Agarwal et al. 2022), which suits noisy
 * ones. False, with nothing written, if the model has no rows. */
bool pa_forest_predict(const pa_forest *forest, size_t model, const float *x, pa_opinion *sharp,
                       pa_opinion *smooth);

/* [width]: the squared error that splits on each column have removed since the last clearing. */
const double *pa_forest_gains(const pa_forest *forest);

#endif
