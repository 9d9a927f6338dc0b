#include "bandit/payouts.h"

#include "models/tuning.h"

void pa_payouts_init(pa_payouts *payouts, const pa_policy_setup *setup) {
    *payouts = (pa_payouts){!setup->featureless, .has_rows = setup->shape.per_arm_width > 0};
}

void pa_payouts_free(pa_payouts *payouts) { free(payouts->arms); }

void pa_payouts_transfer(pa_payouts *payouts, pa_store *store) {
    size_t count = payouts->count;
    PA_STORE(store, payouts->seen);
    pa_store_size(store, &count, PA_MAX_ARMS);
    if (!pa_store_try(store, PA_RESERVE(payouts->arms, payouts->capacity, count)))
        return;
    payouts->count = count;
    PA_STORE_ARRAY(store, payouts->arms, count);
}

/* Without features an arm's first rewards say all there is to know. */
static bool is_flat(const pa_payouts *self) {
    const pa_moments *early = &self->seen.early;
    const double repeats = early->count - self->seen.played;
    return self->has_features && repeats >= self->seen.played &&
           10 * self->seen.within * early->count < early->squares * repeats;
}

/* Far beyond even a heavy tail, which is always ahead of what has been confirmed. */
static double least_prize(const pa_rewards *rewards) {
    return rewards->most + 20 * pa_rewards_range(rewards);
}

/* A prize that is still in doubt does not end the search that found it. */
pullarm_status pa_payouts_add(pa_payouts *payouts, const pa_rewards *rewards,
                              const pa_observation *seen) {
    const size_t slot = pa_arm_slot(seen->arm, payouts->has_rows);
    PA_TRY(PA_RESERVE(payouts->arms, payouts->capacity, slot + 1));
    payouts->count = PA_MAX(payouts->count, slot + 1);
    pa_moments *own = &payouts->arms[slot];
    payouts->seen.weight += seen->weight;
    payouts->seen.played += own->count == 0;
    if (seen->reward == rewards->upper.largest[0])
        payouts->seen.luckiest = seen->arm;
    if (own->count >= pa_tuned.quota ||
        (seen->reward > least_prize(rewards) && own->count > 0 && is_flat(payouts))) {
        own->count += seen->weight;
        return PULLARM_OK;
    }
    payouts->seen.within -= own->squares;
    pa_moments_add_weighted(own, seen->reward, seen->weight);
    payouts->seen.within += own->squares;
    pa_moments_add_weighted(&payouts->seen.early, seen->reward, seen->weight);
    return PULLARM_OK;
}

pa_quota pa_payouts_quota(const pa_payouts *payouts, const pa_rewards *rewards) {
    if (payouts->has_rows || rewards->ceiling == rewards->most)
        return (pa_quota){0};
    size_t prizes = 0;
    while (prizes < 4 && rewards->upper.largest[prizes] > least_prize(rewards))
        prizes++;
    const double each = is_flat(payouts) ? pa_tuned.quota : 0;
    return (pa_quota){each, prizes ? 4 * (double)prizes * pa_tuned.quota : each};
}
