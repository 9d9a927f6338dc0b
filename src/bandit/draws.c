#include "bandit/policy.h"

#include <pthread.h>

uint64_t pa_process_mark;

static void mark_child(void) { pa_process_mark = pa_fresh_seed(); }

static void watch_forks(void) { pthread_atfork(NULL, NULL, mark_child); }

void pa_draws_init(pa_draws *draws, uint64_t seed) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    *draws = (pa_draws){.seed = seed};
    pa_draws_move(draws, 0);
}

uint64_t pa_draws_stream(const pa_draws *draws) {
    if (draws->process == pa_process_mark)
        return draws->stream;
    return 1 + (pa_mix(pa_mix(pa_process_mark) + draws->rng.state) >> 11);
}

void pa_draws_move(pa_draws *draws, uint64_t stream) {
    draws->stream = stream;
    draws->process = pa_process_mark;
    draws->rng =
        stream ? pa_rng_from(stream - 1, "reseeded choices") : pa_rng_from(draws->seed, "choices");
}

pullarm_status pullarm_policy_reseed(pullarm_policy *policy, uint64_t seed) {
    PA_REQUIRE(policy);
    if (seed >= INT64_MAX)
        return PA_INVALID("seed must be below 2^63 - 1");
    policy->draws.former = seed + 1;
    return pullarm_policy_resume(policy);
}

pullarm_status pullarm_policy_resume(pullarm_policy *policy) {
    PA_REQUIRE(policy);
    pa_draws_move(&policy->draws, policy->draws.former);
    return PULLARM_OK;
}
