/* Exploration around a user's model, of which nothing is known but its forecasts. */
#ifndef PA_BANDIT_POLICIES_FORECASTER_H
#define PA_BANDIT_POLICIES_FORECASTER_H

#include "bandit/payouts.h"

typedef struct pa_forecaster {
    const pullarm_value *options;
    pa_payouts payouts;
    struct {
        pa_rewards rewards;
        pa_moments believed; /* of the rewards, with outliers drawn in */
        double inner;        /* the weight of those that were at neither extreme */
        double rounds;
        uint64_t batch; /* the contexts of the last update */
    } seen;
} pa_forecaster;

extern const pullarm_option pa_forecaster_options[];
pullarm_status pa_forecaster_check_options(const pa_component *component,
                                           const pullarm_value *options);

void pa_forecaster_init(pa_forecaster *self, const pa_policy_setup *setup);
void pa_forecaster_free(pa_forecaster *self);
void pa_forecaster_transfer(pa_forecaster *self, pa_store *store);

/* Takes note of an observation, and draws its reward in if that is an outlier. */
pullarm_status pa_forecaster_learn(pa_forecaster *self, pa_observation *seen);
void pa_forecaster_update(pa_forecaster *self, size_t contexts);

/* Gives each arm whose deviation is 0 that of an average over its pulls. */
void pa_forecaster_doubt(const pa_forecaster *self, const pa_context *context, double *deviations);
/* Turns the means and deviations in `scores` into the arms' scores. */
void pa_forecaster_explore(const pa_forecaster *self, const pa_context *context, pa_scores *scores);

#endif
