/* What a model of the reward provides, to sit on a committee (bandit/committee/committee.h).
 *
 * A model learns in two ways: `fit` starts it afresh from the remembered rows, and `learn` adds one
 * row. It sees features through a lens, and rewards with their outliers drawn in. It makes room for
 * an arm when it first learns about it, so arms may be added at any time. */
#ifndef PA_MODELS_MODEL_H
#define PA_MODELS_MODEL_H

#include "models/history.h"
#include "models/lens.h"
#include "models/rewards.h"

/* An expected reward. The deviation is the doubt about it, without the noise of a single reward. */
typedef struct pa_forecast {
    double mean, deviation;
} pa_forecast;

typedef struct pa_model_setup {
    const pa_lens *lens;            /* of the shared vector followed by an arm's row */
    size_t shared_width, row_width; /* the parts of that which the model is to use */
    bool product;
    size_t arms; /* at first */
    size_t size; /* a forest's trees, or a Gaussian process's points */
} pa_model_setup;

/* The remembered rows, and what is known about them as a whole. */
typedef struct pa_training {
    const pa_history *history;
    pa_lens *lens;
    const pa_rewards *rewards;
    double base;   /* the reward to expect where nothing has been seen */
    double signal; /* the root mean square of rewards about that */
    double noise;  /* the root mean square of the committee's recent errors */
    /* [lens->slots]: what each column explains, as the models fitted so far have found. Starts as
     * zeros. */
    double *gains;
    bool frugal; /* the model has long had almost no weight, and should be a quarter of its size */
    pa_rng rng;
} pa_training;

/* The variance that was not predicted over the variance that was, up to 10. */
static inline double pa_training_noise_odds(const pa_training *training) {
    const double ratio =
        training->noise < training->signal ? training->noise / training->signal : 1;
    return ratio * ratio / PA_MAX(1 - ratio * ratio, 0.1);
}

static inline size_t pa_training_count(const pa_training *training) {
    return training->history->rows.count;
}

static inline pa_example pa_training_example(const pa_training *training, size_t row) {
    pa_example example = training->history->examples[row];
    example.reward = pa_believed(training->rewards, example.reward);
    return example;
}

/* The features are valid until the next call. */
static inline pullarm_status pa_training_features(const pa_training *training, size_t row,
                                                  pa_features *features) {
    return pa_lens_look(training->lens, pa_rows_at(&training->history->rows, row), features);
}

typedef struct pa_model_type {
    const char *name;
    size_t state_size; /* the committee allocates this much, zeroed, and frees it */
    size_t readings;   /* the forecasts that `predict` writes, each with a weight of its own */

    /* `release` also meets a state whose `init` failed. */
    pullarm_status (*init)(void *state, const pa_model_setup *setup);
    void (*release)(void *state);
    /* Comes before all that follow. */
    pullarm_status (*fit)(void *state, const pa_training *training);

    /* Sets the features of the next two, which must stay in place until those are done. */
    pullarm_status (*look)(void *state, const pa_features *features);
    /* A model that knows nothing of the arm may leave the forecasts as they are. */
    void (*predict)(void *state, size_t arm, pa_forecast *forecasts);
    /* Follows `predict` for the same arm. */
    pullarm_status (*learn)(void *state, const pa_example *example);

    /* Saves what was fitted, or loads it into a state fresh from `init`. Of `training` it may read
     * the rows. */
    void (*transfer)(void *state, const pa_training *training, pa_store *store);
} pa_model_type;

#endif
