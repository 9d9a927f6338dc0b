/* Extremely randomised regression trees (Geurts, Ernst and Wehenkel 2006), grown online: a forest
 * for each of several models, over one table of rows.
 *
 * A new row that disagrees with its leaf splits it at once, and each tree is grown afresh once
 * its model's data has grown by a random share, so that the work is spread over the rounds. */
#ifndef PA_MODELS_FOREST_H
#define PA_MODELS_FOREST_H

#include "models/model.h"

/* Its two readings are of the same trees: the leaves as they are, which suits clean rewards, and
 * shrunk towards their ancestors (Agarwal et al. 2022), which suits noisy ones. Their doubt goes by
 * the arm's rows, since the spread between trees is mostly the rewards' noise. */
extern const pa_model_type pa_model_forest;

#endif
