/* From features to the regressors of the weights that all arms share, and of an arm's own:
 *
 *     shared    1, the shared vector, the arm's row, and if asked for, their product
 *     own       1, the shared vector
 *
 * Each part is scaled to a mean squared length of 1, so that a weight's prior variance is also what
 * its whole group adds to the variance of a score. A part that is too wide wraps around. */
#ifndef PA_MODELS_GLM_DESIGN_H
#define PA_MODELS_GLM_DESIGN_H

#include "models/glm/belief.h"
#include "models/model.h"

/* The groups of weights, in order. An arm's own have the first two. */
enum { PA_INTERCEPT, PA_CONTEXT, PA_ROW, PA_PRODUCT };

typedef struct pa_design {
    pa_groups shared_groups, own_groups;
    size_t split,
        end; /* the lens's terms before `split` are the context's, and the rest the row's */
    double factors[2]; /* of the context and of the row */
    pa_regressors shared, own;
} pa_design;

pullarm_status pa_design_init(pa_design *design, const pa_model_setup *setup);
void pa_design_free(pa_design *design);

/* Sets the factors from a sample of the rows. */
pullarm_status pa_design_fit(pa_design *design, const pa_training *training);

/* Fills `shared` and `own`. */
void pa_design_look(pa_design *design, pa_vector terms);

/* The place of a part's `index`-th regressor. */
static inline size_t pa_design_column(const pa_groups *groups, size_t group, size_t index) {
    const size_t size = groups->starts[group + 1] - groups->starts[group];
    return groups->starts[group] + (index < size ? index : index % PA_MAX(size, 1));
}

#endif
