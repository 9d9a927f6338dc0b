/* Every built-in policy, and the options that all of them have. */
#include "bandit/policy_type.h"
#include "bandit/selector.h"

/* clang-format off */
#define POLICIES(X) \
    X(auto) \
    X(glm) \
    X(forest) \
    X(kernel) \
    X(random) \
    X(always) \
    X(lin_ucb) \
    X(lin_ts) \
    X(approx_lin_ucb) \
    X(approx_lin_ts) \
    X(neural_ucb) \
    X(neural_ts) \
    X(neural_linear) \
    X(squarecb) \
    X(greedy) \
    X(epsilon_greedy) \
    X(ucb1) \
    X(thompson) \
    X(horizon_bonus) \
    /* in the order of `pullarm list` */
/* clang-format on */

#define DECLARE(name) extern const pa_policy_type pa_policy_##name;
#define LIST(name) &pa_policy_##name.component,

POLICIES(DECLARE)

static const pa_component *const builtin[] = {POLICIES(LIST) NULL};

static const pullarm_option common[] = {
    {"scale", PULLARM_STRING, "none", "none|standard",
     "standard scales features to unit size from the rows seen, and adds an intercept"},
    PA_SELECTOR_OPTIONS,
    {"n_arms", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 16777216]",
     "number of arms; null takes it from the first context"},
    {0},
};

pa_registry pa_policies = {.kind = "policy", .builtin = builtin, .common = common};

pullarm_status pa_policy_suggest(const pa_policy_type *type, pullarm_value *options,
                                 const char *name, const pullarm_value *value) {
    const pa_schema schema = pa_registry_schema(&pa_policies, &type->component);
    const bool wanted = pa_schema_find(&schema, name) && !pa_member(options, name);
    return wanted ? pullarm_value_set_value(options, name, value) : PULLARM_OK;
}
