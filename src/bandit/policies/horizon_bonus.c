/* An index for games of known length, whose exploration fades as the end nears. With h rounds
 * left, an arm whose mean is believed to be N(m, v) under noise of variance σ² scores
 *
 *     m + c √(v max(0, ln(h v / σ²)))
 *
 * so an arm earns a bonus only while it has had fewer pulls than there are rounds left. */
#include "bandit/policies/tally.h"

#include <math.h>

typedef struct horizon_bonus {
    pa_tally tally;
    pa_prior prior;
    double horizon, exploration_rate;
} horizon_bonus;

static pullarm_status init(void *state, const pa_policy_setup *setup) {
    horizon_bonus *self = state;
    self->prior = pa_prior_read(setup->options);
    self->horizon = pa_get_real(setup->options, "horizon");
    self->exploration_rate = pa_get_real(setup->options, "exploration_rate");
    return PULLARM_OK;
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    const horizon_bonus *self = state;
    const double left = fmax(self->horizon - (double)self->tally.rounds, 1);
    const double scale = self->exploration_rate * self->prior.noise;
    for (size_t position = 0; position < context->arms; position++) {
        const pa_posterior belief =
            pa_posterior_of(&self->prior, pa_tally_at(&self->tally, context, position));
        const double worth = left * belief.share;
        scores->values[position] =
            belief.mean + (worth > 1 ? scale * sqrt(belief.share * log(worth)) : 0);
    }
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    {"horizon", PULLARM_INTEGER, "100", "[1, 1e15]",
     "rounds that will be played, after which it is all but greedy; a run sets it"},
    {"exploration_rate", PULLARM_REAL, "0.6", "[0, 1e15]", "size of the bonus"},
    {0},
};

const pa_policy_type pa_policy_horizon_bonus = {
    .component = {"horizon_bonus", "no features: explores while enough rounds are left to gain",
                  options, pa_prior_options},
    .state_size = sizeof(horizon_bonus),
    .init = init,
    .score = score,
    PA_TALLY_MEMBERS,
};
