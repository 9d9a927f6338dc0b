#include "bandit/policies/forecaster.h"

#include "bandit/exploration.h"
#include "base/number.h"

#include <string.h>

const pullarm_option pa_forecaster_options[] = {
    {"exploration", PULLARM_STRING, "thompson", "thompson|squarecb|none",
     "the rule of auto, that of squarecb, or the best forecast"},
    {"exploration_rate", PULLARM_REAL, "1.0", "[0, 1e30]", "multiplies thompson's exploration"},
    PA_GAMMA_OPTIONS,
    {0},
};

/* A default passes, so that a policy's own options can be given back. */
pullarm_status pa_forecaster_check_options(const pa_component *component,
                                           const pullarm_value *options) {
    const pa_schema own = {component->name, {component->options}};
    for (const pullarm_option *row = pa_forecaster_options + 1; row->name; row++) {
        const char *rule = strcmp(row->name, "exploration_rate") == 0 ? "thompson" : "squarecb";
        double usual = 0;
        pa_parse_real(row->fallback, strlen(row->fallback), &usual);
        if (!pa_is(options, "exploration", rule) && !pa_schema_find(&own, row->name) &&
            pa_get_real(options, row->name) != usual)
            return PA_INVALID("%s: %s has no effect without `exploration=%s`", component->name,
                              row->name, rule);
    }
    return PULLARM_OK;
}

void pa_forecaster_init(pa_forecaster *self, const pa_policy_setup *setup) {
    self->options = setup->options;
    pa_payouts_init(&self->payouts, setup);
}

void pa_forecaster_free(pa_forecaster *self) { pa_payouts_free(&self->payouts); }

void pa_forecaster_transfer(pa_forecaster *self, pa_store *store) {
    PA_STORE(store, self->seen);
    pa_payouts_transfer(&self->payouts, store);
}

pullarm_status pa_forecaster_learn(pa_forecaster *self, pa_observation *seen) {
    pa_rewards *rewards = &self->seen.rewards;
    pa_rewards_add(rewards, seen->reward, seen->weight);
    PA_TRY(pa_payouts_add(&self->payouts, rewards, seen));
    seen->reward = pa_believed(rewards, seen->reward);
    pa_moments_add_weighted(&self->seen.believed, seen->reward, seen->weight);
    if (seen->reward > rewards->least && seen->reward < rewards->most)
        self->seen.inner += seen->weight;
    return PULLARM_OK;
}

void pa_forecaster_update(pa_forecaster *self, size_t contexts) {
    self->seen.rounds += (double)contexts;
    self->seen.batch = contexts;
}

/* The rewards' deviation, which is taken to be 1 until they have differed. */
static double spread(const pa_forecaster *self) {
    const pa_moments *rewards = &self->seen.believed;
    return rewards->squares > 0 ? sqrt(rewards->squares / rewards->count) : 1;
}

/* One model serves all arms with rows, so every pull informs it. */
void pa_forecaster_doubt(const pa_forecaster *self, const pa_context *context, double *deviations) {
    const pa_payouts *payouts = &self->payouts;
    const double noise = spread(self);
    for (size_t arm = 0; arm < context->arms; arm++) {
        const double pulls = payouts->has_rows ? payouts->seen.weight / (double)context->arms
                                               : pa_payouts_pulls(payouts, pa_arm_id(context, arm));
        if (deviations[arm] == 0)
            deviations[arm] = noise / sqrt(pulls + 1);
    }
}

void pa_forecaster_explore(const pa_forecaster *self, const pa_context *context,
                           pa_scores *scores) {
    const pullarm_value *options = self->options;
    scores->kind = PA_SCORES_FIXED;
    if (pa_is(options, "exploration", "squarecb")) {
        const pa_gamma gamma = pa_gamma_of(options);
        pa_weigh_gaps(pa_gamma_at(gamma, self->seen.rounds + 1), &self->seen.rewards,
                      &self->payouts, context, scores);
    } else if (pa_is(options, "exploration", "thompson")) {
        const pa_outlook outlook = {.rewards = &self->seen.rewards,
                                    .payouts = &self->payouts,
                                    .graded = 100 * self->seen.inner > self->seen.believed.count,
                                    .error = spread(self),
                                    .local = 0.5, /* the model may be of either kind */
                                    .even_share = pa_even_share(&self->payouts, context),
                                    .batch = self->seen.batch};
        pa_explore(pa_get_real(options, "exploration_rate"), &outlook, context, scores);
    }
}
