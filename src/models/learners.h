/* The models that learn from a history through a lens: forest, Gaussian process and sparse filter.
 *
 * Whenever the history has doubled, or is full and has been thinned, the lens and the priors are
 * fitted to it and the models learn it again. So their state is a function of the history, which is
 * all that is saved, and neither memory nor the average cost of an observation grows without end.
 */
#ifndef PA_MODELS_LEARNERS_H
#define PA_MODELS_LEARNERS_H

#include "models/history.h"
#include "models/opinion.h"

typedef struct pa_learners pa_learners;

/* Where each model's opinion goes. */
enum { PA_SHARP_FOREST, PA_SMOOTH_FOREST, PA_PROCESS, PA_FILTER, PA_LEARNER_COUNT };

typedef struct pa_learners_setup {
    size_t width;
    size_t memory; /* rows of history */
    size_t trees;  /* 0 for no forest */
    size_t budget; /* points for each model; 0 for no Gaussian process */
    bool filter;
    size_t product_at; /* if not 0, the filter multiplies the columns before this by the rest */
    uint64_t seed;
} pa_learners_setup;

pullarm_status pa_learners_create(const pa_learners_setup *setup, pa_learners **learners);
void pa_learners_destroy(pa_learners *learners);
void pa_learners_transfer(pa_learners *learners, size_t models, pa_store *store);

/* Sets the x of the calls that follow. It must stay in place until they are done. */
pullarm_status pa_learners_look(pa_learners *learners, pa_vector x);

/* A learner that is absent or has nothing to go on leaves its entry as it was. */
void pa_learners_predict(pa_learners *learners, size_t model, const pa_reward_scale *scale,
                         pa_opinion opinions[PA_LEARNER_COUNT]);

/* `trust` is each learner's weight in the blend: one that has long had almost none is rebuilt at a
 * quarter of its size, until it earns more. Look again before the next call. */
pullarm_status pa_learners_learn(pa_learners *learners, pa_example example,
                                 const pa_reward_scale *scale,
                                 const double trust[PA_LEARNER_COUNT]);

#endif
