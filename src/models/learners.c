#include "models/learners.h"

#include "base/memory.h"
#include "models/forest/forest.h"
#include "models/gp/gp.h"
#include "models/lens.h"
#include "models/sparse_filter.h"

#include <math.h>

enum {
    SPREAD_ROWS = 256, /* that set the kernel's width */
    TRIAL_ROWS = 1024  /* before a learner's size follows its trust */
};

struct pa_learners {
    pa_learners_setup setup;
    pa_history history;
    size_t fitted; /* rows at the last fit */
    uint64_t fits;
    pa_reward_scale scale; /* at the last fit */
    size_t trees, budget;  /* likewise */

    pa_lens lens;
    pa_forest *forest;
    pa_gp *process;
    pa_sparse_filter *filter;
    float *stretch; /* [slots] */
    double *means, *variances;

    pa_vector x;
    pa_view view;
};

pullarm_status pa_learners_create(const pa_learners_setup *setup, pa_learners **learners) {
    PA_TRY(PA_ALLOC(*learners, 1));
    pa_learners *self = *learners;
    self->setup = *setup;
    PA_TRY(pa_lens_init(&self->lens, setup->width));
    const size_t slots = self->lens.slots;
    if (setup->trees)
        PA_TRY(pa_forest_create(slots, &self->forest));
    if (setup->budget)
        PA_TRY(pa_gp_create(slots, setup->budget, &self->process));
    if (setup->filter)
        PA_TRY(pa_sparse_filter_create(self->lens.terms, setup->product_at, &self->filter));
    PA_TRY(PA_ALLOC(self->means, slots));
    PA_TRY(PA_ALLOC(self->variances, slots));
    return PA_ALLOC(self->stretch, slots);
}

void pa_learners_destroy(pa_learners *learners) {
    if (!learners)
        return;
    pa_history_free(&learners->history);
    pa_lens_free(&learners->lens);
    pa_forest_destroy(learners->forest);
    pa_gp_destroy(learners->process);
    pa_sparse_filter_destroy(learners->filter);
    PA_FREE_ALL(learners->stretch, learners->means, learners->variances, learners);
}

pullarm_status pa_learners_look(pa_learners *learners, pa_vector x) {
    learners->x = x;
    if (learners->fitted == 0)
        return PULLARM_OK;
    PA_TRY(pa_lens_look(&learners->lens, x, &learners->view));
    if (learners->process)
        pa_gp_look(learners->process, learners->view.dense);
    return learners->filter ? pa_sparse_filter_look(learners->filter, learners->view.terms)
                            : PULLARM_OK;
}

void pa_learners_predict(pa_learners *learners, size_t model, const pa_reward_scale *scale,
                         pa_opinion opinions[PA_LEARNER_COUNT]) {
    if (learners->fitted == 0)
        return;
    if (learners->forest)
        pa_forest_predict(learners->forest, model, learners->view.dense, &opinions[PA_SHARP_FOREST],
                          &opinions[PA_SMOOTH_FOREST]);
    if (learners->process) {
        opinions[PA_PROCESS] = pa_gp_predict(learners->process, model);
        opinions[PA_PROCESS].deviation *= scale->signal;
    }
    if (learners->filter) {
        opinions[PA_FILTER] = pa_sparse_filter_predict(learners->filter, model);
        opinions[PA_FILTER].deviation *= scale->noise * 0.3; /* a diagonal overstates doubt */
    }
}

static pa_rng stream(const pa_learners *self, const char *purpose) {
    return pa_rng_at(pa_rng_from(self->setup.seed, purpose), self->fits);
}

static pullarm_status look_back(pa_learners *self, size_t row) {
    return pa_lens_look(&self->lens, pa_rows_at(&self->history.rows, row), &self->view);
}

static pullarm_status fit_forest(pa_learners *self) {
    pa_forest_clear(self->forest, self->trees, stream(self, "forest"));
    for (size_t row = 0; row < self->fitted; row++) {
        const pa_example *e = &self->history.examples[row];
        PA_TRY(look_back(self, row));
        PA_TRY(pa_forest_hold(self->forest, e->model, self->view.dense, e->reward, e->weight));
    }
    return pa_forest_grow(self->forest, 0.02 * self->scale.signal);
}

/* Measures each slot's variance, and gives the mean squared length of a row. */
static pullarm_status measure_spread(pa_learners *self, double *length) {
    const size_t rows = PA_MIN(self->fitted, SPREAD_ROWS);
    for (size_t j = 0; j < self->lens.slots; j++)
        self->means[j] = self->variances[j] = 0;
    *length = 0;
    for (size_t r = 0; r < rows; r++) {
        PA_TRY(look_back(self, r * self->fitted / rows));
        for (size_t j = 0; j < self->lens.slots; j++) {
            const double value = self->view.dense[j];
            self->means[j] += value / (double)rows;
            self->variances[j] += value * value / (double)rows;
        }
    }
    for (size_t j = 0; j < self->lens.slots; j++) {
        *length += self->variances[j];
        self->variances[j] = fmax(self->variances[j] - self->means[j] * self->means[j], 0);
    }
    return PULLARM_OK;
}

/* Stretches the columns that the forest found useful, and sets the kernel's width by the mean
 * distance between rows. */
static void fit_stretch(pa_learners *self) {
    const size_t slots = self->lens.slots;
    const double *gains = self->forest ? pa_forest_gains(self->forest) : NULL;
    double gain = 0;
    double variance = 0;
    for (size_t j = 0; gains && j < slots; j++) {
        gain += gains[j];
        variance += self->variances[j];
    }
    double distance = 0;
    for (size_t j = 0; j < slots; j++) {
        double relevance = 1;
        if (gains && gain > 0 && variance > 0) {
            const double even = 0.3 / (double)slots; /* so that no column is written off */
            relevance = (gains[j] / gain + even) / (self->variances[j] / variance + even);
        }
        self->stretch[j] = (float)relevance;
        distance += 2 * relevance * self->variances[j];
    }
    /* The mean squared distance after stretching: two rows that far apart are about 0.2 alike. */
    const double reach = self->lens.signal ? 0.4 : 0.5;
    for (size_t j = 0; j < slots; j++)
        self->stretch[j] = (float)sqrt(self->stretch[j] * reach / fmax(distance, 1e-3));
}

/* The noise is set well below what the errors suggest. Early errors are mostly ignorance, and a
 * model that smooths them over lets one arm take the ground of others that are then never tried. */
static pullarm_status set_priors(pa_learners *self) {
    const pa_reward_scale *scale = &self->scale;
    const double noise = 0.03 + 0.05 * pa_noise_ratio(scale);
    const double unit = scale->signal > 0 ? scale->signal : 1;
    double length;
    PA_TRY(measure_spread(self, &length));
    if (self->process) {
        fit_stretch(self);
        pa_gp_reset(self->process, self->budget,
                    &(pa_gp_prior){scale->base, unit, noise, self->stretch});
    }
    if (self->filter)
        pa_sparse_filter_reset(self->filter, scale->base, unit, (0.1 + noise) * fmax(length, 1));
    return PULLARM_OK;
}

/* Teaches the row in view. The forest takes the rows of a fit all at once. */
static pullarm_status teach(pa_learners *self, size_t row) {
    const pa_example *e = &self->history.examples[row];
    if (self->process)
        PA_TRY(pa_gp_learn(self->process, e->model, e->reward, e->weight));
    if (self->filter)
        pa_sparse_filter_learn(self->filter, e->model, e->reward, e->weight);
    if (self->forest && row >= self->fitted)
        PA_TRY(pa_forest_learn(self->forest, e->model, self->view.dense, e->reward, e->weight));
    return PULLARM_OK;
}

static pullarm_status rebuild(pa_learners *self) {
    PA_TRY(pa_lens_fit(&self->lens, &self->history.rows, self->fitted));
    if (self->forest)
        PA_TRY(fit_forest(self));
    PA_TRY(set_priors(self));
    for (size_t row = 0; row < self->history.rows.count; row++) {
        PA_TRY(pa_learners_look(self, pa_rows_at(&self->history.rows, row)));
        PA_TRY(teach(self, row));
    }
    return PULLARM_OK;
}

/* The lens and the priors are stale once the rows have doubled, or the rewards have leapt. */
static bool is_stale(const pa_learners *self, const pa_reward_scale *scale) {
    const size_t count = self->history.rows.count;
    const bool nearly_full = 8 * count > 7 * self->setup.memory; /* and so due anyway */
    return (count >= 2 * self->fitted && !nearly_full) || self->fitted == 0 ||
           scale->signal > 4 * self->scale.signal;
}

static size_t size_for(const pa_learners *self, size_t full, double trust) {
    return self->fitted >= TRIAL_ROWS && trust < 0.02 ? (full + 3) / 4 : full;
}

pullarm_status pa_learners_learn(pa_learners *learners, pa_example example,
                                 const pa_reward_scale *scale,
                                 const double trust[PA_LEARNER_COUNT]) {
    pa_history *history = &learners->history;
    PA_TRY(pa_history_add(history, learners->x, example));
    const bool full = pa_history_is_full(history, learners->setup.memory);
    const bool refit = full || is_stale(learners, scale);
    if (full)
        pa_history_thin(history, stream(learners, "history"));
    if (refit) {
        learners->fitted = history->rows.count;
        learners->fits++;
        learners->scale = *scale;
        learners->trees = size_for(learners, learners->setup.trees,
                                   trust[PA_SHARP_FOREST] + trust[PA_SMOOTH_FOREST]);
        learners->budget = size_for(learners, learners->setup.budget, trust[PA_PROCESS]);
    }
    const pullarm_status status =
        refit ? rebuild(learners) : teach(learners, history->rows.count - 1);
    if (status)
        learners->fitted = 0; /* half-taught models keep quiet until the next call rebuilds them */
    return status;
}

void pa_learners_transfer(pa_learners *learners, size_t models, pa_store *store) {
    pa_history_transfer(&learners->history, learners->setup.width, models, store);
    pa_store_size(store, &learners->fitted, learners->history.rows.count);
    PA_STORE(store, learners->fits);
    PA_STORE(store, learners->scale);
    pa_store_size(store, &learners->trees, learners->setup.trees);
    pa_store_size(store, &learners->budget, learners->setup.budget);
    if (store->loading && learners->fitted &&
        pa_store_check(store, learners->trees || !learners->forest))
        pa_store_try(store, rebuild(learners));
}
