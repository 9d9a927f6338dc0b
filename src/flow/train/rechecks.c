/* Asking again about cached objects, to notice a reward that is noisy or has been edited. Under a
 * budget, half of its part for this goes to each. */
#include "flow/train/sampler.h"

enum { FEW_CACHED = 128, MOST_SPREAD = 28, MOST_BEST = 4 };

/* A noisy reward would be learned as it first happened to fall. So at ever longer intervals, the
 * best object and one other are asked about. */
pullarm_status pa_sampler_check_noise(pullarm_flow_sampler *sampler) {
    pa_oracle *oracle = &sampler->oracle;
    const uint64_t iterations = sampler->tally.iterations;
    const bool is_power_of_4 = (iterations & (iterations - 1)) == 0 && iterations % 3 == 1;
    if (!is_power_of_4 || !pa_oracle_trusts_cache(oracle))
        return PULLARM_OK;
    pa_rng rng = pa_rng_at(pa_sampler_stream(sampler, "flow noise"), iterations);
    const size_t condition = pa_rng_below(&rng, sampler->conditions.count);
    const size_t other = pa_rng_below(&rng, oracle->states.count);
    const size_t best = pa_flow_replay_by_reward(&sampler->replay, condition, 1, &rng);
    const size_t places[] = {best == PA_NO_ROW ? other : best, other};
    const uint64_t most = oracle->most_rechecks / 2;
    const uint64_t left = most - PA_MIN(oracle->rechecks, most);
    return pa_oracle_recheck(oracle, PA_MIN(PA_COUNT(places), left), places, false);
}

/* The best few, and then all of a small cache, or of a large one some from each part, so that a
 * poor branch is among them. Under a budget, half of what is left for it. */
pullarm_status pa_sampler_check_edits(pullarm_flow_sampler *sampler) {
    pa_oracle *oracle = &sampler->oracle;
    if (!sampler->unchecked)
        return PULLARM_OK;
    const uint64_t left = oracle->most_rechecks - PA_MIN(oracle->rechecks, oracle->most_rechecks);
    const uint64_t most = left - left / 2;
    const size_t cached = oracle->states.count;
    const size_t best = PA_MIN(PA_MIN(MOST_BEST, (most + 3) / 4), sampler->replay.ranked[0]);
    const size_t parts = PA_MIN(cached <= FEW_CACHED ? cached : MOST_SPREAD, most - best);
    size_t places[MOST_BEST + FEW_CACHED];
    pa_rng rng = pa_rng_from(oracle->rechecks, "flow rechecks");
    for (size_t i = 0; i < best; i++)
        places[i] = pa_flow_replay_ranks(&sampler->replay, 0)[i];
    for (size_t i = 0; i < parts; i++) {
        const size_t first = i * cached / parts;
        places[best + i] = first + pa_rng_below(&rng, (i + 1) * cached / parts - first);
    }
    PA_TRY(pa_oracle_recheck(oracle, best + parts, places, true));
    sampler->unchecked = false;
    sampler->may_be_stale = parts < cached;
    return PULLARM_OK;
}
