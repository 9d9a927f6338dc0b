/* UCB1 (Auer, Cesa-Bianchi and Fischer 2002): after t pulls in all, an arm with n of them and the
 * average x scores x + c √(ln t / n). The paper has c = √2. */
#include "bandit/policies/tally.h"

#include <math.h>

typedef struct ucb1 {
    pa_tally tally;
    double exploration_rate;
} ucb1;

static pullarm_status init(void *state, const pa_policy_setup *setup) {
    ((ucb1 *)state)->exploration_rate = pa_get_real(setup->options, "exploration_rate");
    return PULLARM_OK;
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    const ucb1 *self = state;
    const double log_pulls = self->tally.pulls > 1 ? log(self->tally.pulls) : 0;
    for (size_t position = 0; position < context->arms; position++) {
        const pa_arm_tally arm = pa_tally_at(&self->tally, context, position);
        scores->values[position] =
            arm.pulls > 0
                ? arm.sum / arm.pulls + self->exploration_rate * sqrt(log_pulls / arm.pulls)
                : PA_UNTRIED;
    }
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    {"exploration_rate", PULLARM_REAL, "1.4142135623730951", "[0, 1e15]",
     "c in c √(ln t / n); short games reward far less than the textbook's √2"},
    {0},
};

const pa_policy_type pa_policy_ucb1 = {
    .component = {"ucb1", "no features: the average plus an upper confidence bound", options, NULL},
    .state_size = sizeof(ucb1),
    .init = init,
    .score = score,
    PA_TALLY_MEMBERS,
};
