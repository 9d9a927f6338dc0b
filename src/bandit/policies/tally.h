/* What the policies that ignore features know: how often each arm was played and what it paid.
 * A pa_tally is the first member of such a policy's state, so the functions here fit its table. */
#ifndef PA_BANDIT_POLICIES_TALLY_H
#define PA_BANDIT_POLICIES_TALLY_H

#include "bandit/policy_type.h"
#include "models/rewards.h"

/* The score of an arm that must be tried before any other is played again. */
#define PA_UNTRIED 1e300

typedef struct pa_arm_tally {
    double pulls, sum; /* both weighted */
} pa_arm_tally;

typedef struct pa_tally {
    pa_arm_tally *arms; /* by id; it grows as arms are played */
    size_t count, capacity;
    double pulls;     /* of all arms */
    pa_errors errors; /* of an arm's average, as a forecast of its next reward */
    uint64_t rounds;
} pa_tally;

static inline pa_arm_tally pa_tally_at(const pa_tally *tally, const pa_context *context,
                                       size_t position) {
    const size_t id = pa_arm_id(context, position);
    return id < tally->count ? tally->arms[id] : (pa_arm_tally){0, 0};
}

void pa_tally_release(void *state);
pullarm_status pa_tally_learn(void *state, const pa_observation *observation);
pullarm_status pa_tally_update(void *state, size_t contexts);
/* Each arm's average and its standard error. An arm not yet played is expected to be like the rest.
 */
pullarm_status pa_tally_predict(void *state, const pa_context *context, double *means,
                                double *deviations);
void pa_tally_transfer(void *state, pa_store *store);
/* The parts are "pulls" and "sums", by id, up to the last arm that was played. */
pullarm_status pa_tally_inspect(void *state, const char *part, double **numbers, size_t *count);

/* The members that the tables of these policies share. */
#define PA_TALLY_MEMBERS                                                                           \
    .any_scale = true, .context_free = true, .release = pa_tally_release, .learn = pa_tally_learn, \
    .predict = pa_tally_predict, .update = pa_tally_update, .transfer = pa_tally_transfer,         \
    .inspect = pa_tally_inspect

/* A Gaussian belief about each arm's mean, given Gaussian noise of known size. */
typedef struct pa_prior {
    double mean;
    double pulls; /* what the prior is worth: the noise's variance over its own */
    double noise; /* the standard deviation of a reward */
} pa_prior;

extern const pullarm_option pa_prior_options[];
pa_prior pa_prior_read(const pullarm_value *options);

typedef struct pa_posterior {
    double mean;
    double share; /* its variance, as a share of the noise's */
} pa_posterior;

static inline pa_posterior pa_posterior_of(const pa_prior *prior, pa_arm_tally arm) {
    const double share = 1 / (prior->pulls + arm.pulls);
    return (pa_posterior){(prior->pulls * prior->mean + arm.sum) * share, share};
}

#endif
