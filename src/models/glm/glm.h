/* A Bayesian generalised linear model that takes its form from the rewards.
 *
 * Many rewards mostly take one value, the baseline, such as 0 for no click or no purchase. This is
 * a hurdle model (Cragg 1971): a reward is the baseline, plus with some chance an amount.
 *
 *     two values       the chance is logistic, and the amount is always the same
 *     revenue          the chance is logistic, and the amount linear
 *     anything else    the chance is 1, and the amount linear
 *
 * Its beliefs sum up every row that it has met. So once rows have been dropped from the history, a
 * `fit` changes only a part that the rewards no longer suit. */
#ifndef PA_MODELS_GLM_H
#define PA_MODELS_GLM_H

#include "models/coefficients.h"
#include "models/glm/tangent.h"

extern const pa_model_type pa_model_glm;

/* Fills in those of a fitted model: of the log odds of the better outcome if there is a baseline,
 * and otherwise of the reward. With per-arm rows they are the shared ones. */
void pa_glm_coefficients(const void *state, const pa_lens *lens, pa_coefficients *out);

/* About the row in view, as that arm's. It holds until the model looks at another. */
pa_tangent pa_glm_tangent(void *state, size_t arm);

#endif
