/* One fixed arm: what a policy has to beat for its contexts to be worth anything. The other arms
 * tie, so they have equal chances in further slots, and in a round that does not offer this one. */
#include "bandit/policy_type.h"

static pullarm_status init(void *state, const pa_policy_setup *setup) {
    const char *name = pa_get_string(setup->options, "arm");
    if (name)
        return PA_INVALID("arm is '%.80s'; outside a run it must be a number from 0", name);
    *(size_t *)state = pa_get_size(setup->options, "arm");
    return PULLARM_OK;
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    for (size_t position = 0; position < context->arms; position++)
        scores->values[position] = pa_arm_id(context, position) == *(const size_t *)state;
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    {"arm", PULLARM_INTEGER | PULLARM_STRING, "0", "[0, inf)",
     "its number from 0, or in a run its name"},
    {0},
};

const pa_policy_type pa_policy_always = {
    .component = {"always", "plays one arm and never learns; a run takes it as always:ARM", options,
                  NULL},
    .state_size = sizeof(size_t),
    .any_scale = true,
    .context_free = true,
    .init = init,
    .score = score,
};
