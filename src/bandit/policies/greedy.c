/* Policies that try each arm once and then play the highest average, either always or with a
 * uniform choice in a share epsilon of the rounds. */
#include "bandit/policies/tally.h"

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    for (size_t position = 0; position < context->arms; position++) {
        const pa_arm_tally arm = pa_tally_at(state, context, position);
        scores->values[position] = arm.pulls > 0 ? arm.sum / arm.pulls : PA_UNTRIED;
        /* Trying a new arm is exploration enough. */
        scores->binding |= arm.pulls == 0 && pa_is_eligible(context, position);
    }
    return PULLARM_OK;
}

const pa_policy_type pa_policy_greedy = {
    .component = {"greedy", "no features: tries each arm once, then plays the best average", NULL,
                  NULL},
    .state_size = sizeof(pa_tally),
    .score = score,
    PA_TALLY_MEMBERS,
};

static const pullarm_option options[] = {
    {"epsilon", PULLARM_REAL, "0.1", "[0, 1]", "chance of a uniform choice, once all are tried"},
    {0},
};

const pa_policy_type pa_policy_epsilon_greedy = {
    .component = {"epsilon_greedy", "no features: greedy, with a uniform choice now and then",
                  options, NULL},
    .state_size = sizeof(pa_tally),
    .score = score,
    PA_TALLY_MEMBERS,
};
