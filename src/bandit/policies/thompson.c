/* Thompson sampling (Thompson 1933): plays the arm whose draw from the belief about its mean is
 * highest. Beliefs are Gaussian, or for rewards of 0 and 1, Beta(1 + wins, 1 + losses). */
#include "bandit/policies/tally.h"

#include <math.h>

typedef struct thompson {
    pa_tally tally;
    pa_prior prior;
    bool bernoulli;
} thompson;

static pullarm_status init(void *state, const pa_policy_setup *setup) {
    thompson *self = state;
    self->prior = pa_prior_read(setup->options);
    self->bernoulli = pa_is(setup->options, "likelihood", "bernoulli");
    return PULLARM_OK;
}

static void score_gaussian(const thompson *self, const pa_context *context, pa_scores *scores) {
    scores->kind = PA_SCORES_GAUSSIAN;
    for (size_t position = 0; position < context->arms; position++) {
        const pa_posterior belief =
            pa_posterior_of(&self->prior, pa_tally_at(&self->tally, context, position));
        scores->values[position] = belief.mean;
        scores->deviations[position] = self->prior.noise * sqrt(belief.share);
    }
}

static void score_bernoulli(const thompson *self, const pa_context *context, pa_scores *scores) {
    scores->kind = PA_SCORES_SAMPLED;
    for (size_t position = 0; position < context->arms; position++) {
        const pa_arm_tally arm = pa_tally_at(&self->tally, context, position);
        const double wins = fmax(0, fmin(arm.sum, arm.pulls)); /* whatever a file held */
        scores->values[position] = pa_rng_beta(scores->rng, 1 + wins, 1 + (arm.pulls - wins));
    }
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    const thompson *self = state;
    (self->bernoulli ? score_bernoulli : score_gaussian)(self, context, scores);
    return PULLARM_OK;
}

static pullarm_status check_reward(const pullarm_value *options, double reward) {
    if ((reward < 0 || reward > 1) && pa_is(options, "likelihood", "bernoulli"))
        return PA_INVALID(
            "thompson met a reward of %g, but likelihood=bernoulli needs them in [0, 1]", reward);
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    {"likelihood", PULLARM_STRING, "gaussian", "gaussian|bernoulli",
     "of a reward; bernoulli has a uniform prior, and ignores prior_mean, prior_std and noise_std"},
    {0},
};

const pa_policy_type pa_policy_thompson = {
    .component = {"thompson", "no features: Thompson sampling", options, pa_prior_options},
    .state_size = sizeof(thompson),
    .init = init,
    .score = score,
    .check_reward = check_reward,
    PA_TALLY_MEMBERS,
};
