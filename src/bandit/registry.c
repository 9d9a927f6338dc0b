/* Every built-in policy, and the options that all of them have. */
#include "bandit/policy_type.h"
#include "bandit/selector.h"

/* clang-format off */
#define POLICIES(X) \
    X(random) \
    X(lin_ucb) \
    X(lin_ts) \
    X(approx_lin_ucb) \
    X(approx_lin_ts) \
    X(neural_ucb) \
    X(neural_ts) \
    X(neural_linear) \
    X(squarecb) \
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
