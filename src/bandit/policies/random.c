/* The baseline that every other policy must beat. */
#include "bandit/policy_type.h"

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    (void)state, (void)context;
    scores->kind = PA_SCORES_NONE;
    return PULLARM_OK;
}

const pa_policy_type pa_policy_random = {
    .component = {.name = "random", .summary = "chooses uniformly and never learns"},
    .any_scale = true,
    .context_free = true,
    .score = score,
};
