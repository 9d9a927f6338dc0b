/* A caller's batch of choices. A model scores in its own scratch space, so each further thread
 * takes a copy of the policy. Draws go by a choice's number, and so come out the same. */
#include "bandit/policy.h"
#include "base/pool.h"

#include <math.h>

enum { MOST_JOBS = 4096 };

typedef struct choice_batch {
    pullarm_policy *policy;
    pullarm_contexts in;
    pullarm_choices out;
    char *saved; /* the policy, if there are several jobs */
    size_t length;
} choice_batch;

static double *numbers_at(double *numbers, size_t offset) {
    return numbers ? numbers + offset : NULL;
}

static pullarm_status choose_part(const choice_batch *b, pullarm_policy *policy, size_t part) {
    const size_t k = b->out.k;
    const size_t arms = b->in.arms;
    const size_t end = b->in.count * (part + 1) / b->out.jobs;
    for (size_t i = b->in.count * part / b->out.jobs; i < end; i++) {
        pullarm_choices out = b->out;
        out.arms = out.arms ? out.arms + i * k : NULL;
        out.scores = numbers_at(out.scores, i * arms);
        out.probabilities = numbers_at(out.probabilities, i * arms);
        out.propensities = numbers_at(out.propensities, i * k);
        out.slot_probabilities = numbers_at(out.slot_probabilities, i * k * arms);
        const pa_context context = pa_policy_context(policy, &b->in, i);
        PA_TRY(pa_policy_decide(policy, &context, policy->choices + i, &out));
    }
    return PULLARM_OK;
}

static pullarm_status choose_on_a_copy(void *user, size_t part, pa_pool *pool) {
    (void)pool;
    const choice_batch *b = user;
    pullarm_policy *copy;
    PA_TRY(pullarm_policy_deserialize(b->saved, b->length, &copy));
    copy->draws = b->policy->draws;
    const pullarm_status status = choose_part(b, copy, part);
    pullarm_policy_destroy(copy);
    return status;
}

static pullarm_status choose_on_threads(choice_batch *b) {
    PA_TRY(pullarm_policy_serialize(b->policy, &b->saved, &b->length));
    const pullarm_status status =
        pa_pool_run(&(pa_work){b->out.jobs, b->out.jobs, choose_on_a_copy, .user = b});
    free(b->saved);
    return status;
}

static pullarm_status check_batch(const choice_batch *b) {
    if (b->out.greedy)
        PA_TRY(pa_policy_check_predicts(b->policy));
    PA_TRY(pa_policy_check(b->policy, &b->in));
    for (size_t arm = 0; b->out.penalties && arm < b->in.arms; arm++)
        if (!isfinite(b->out.penalties[arm]))
            return PA_INVALID("the penalty of arm %zu is %g", arm, b->out.penalties[arm]);
    if (b->out.jobs > MOST_JOBS)
        return PA_INVALID("jobs is %zu; the limit is %d", b->out.jobs, MOST_JOBS);
    for (size_t i = 0; i < b->in.count; i++) {
        const pa_context context = pa_context_at(&b->in, i);
        const pullarm_status status =
            pa_policy_offer(b->policy, &context, b->out.k, &(pa_offer){0});
        PA_TRY(b->in.count > 1 ? PA_WITHIN(status, "context %zu", i) : status);
    }
    return PULLARM_OK;
}

pullarm_status pullarm_policy_choose(pullarm_policy *policy, const pullarm_contexts *contexts,
                                     const pullarm_choices *choices) {
    PA_REQUIRE(policy);
    choice_batch b = {.policy = policy};
    PA_TRY(PA_STRUCT_READ(b.in, contexts));
    PA_TRY(PA_STRUCT_READ(b.out, choices));
    b.out.k = b.out.k ? b.out.k : policy->selector.k;
    PA_TRY(check_batch(&b));
    PA_TRY(pa_policy_meet(policy, &b.in));
    b.out.jobs = policy->type->custom ? 1 : PA_MAX(PA_MIN(b.out.jobs, b.in.count), 1);
    PA_TRY(b.out.jobs > 1 ? choose_on_threads(&b) : choose_part(&b, policy, 0));
    policy->choices += b.out.arms ? b.in.count : 0;
    return PULLARM_OK;
}
