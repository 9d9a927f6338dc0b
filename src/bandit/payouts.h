/* What each arm has paid, and the pulls that it is still owed.
 *
 * A policy that learns how noisy rewards are can become sure after a pull or two, and no model
 * doubts what it has never seen. Yet rewards that have no evident top may hide a rare prize. So
 * while each arm has paid only its own flat rate, all are owed some pulls, and an arm whose prize
 * awaits confirmation is owed more. */
#ifndef PA_BANDIT_PAYOUTS_H
#define PA_BANDIT_PAYOUTS_H

#include "bandit/policy_type.h"
#include "base/stats.h"
#include "models/rewards.h"

typedef struct pa_payouts {
    bool has_features, has_rows;
    pa_moments *arms; /* by pa_arm_slot: all its pulls, and the moments of its first rewards */
    size_t count, capacity;
    struct {
        double weight;
        double played;     /* arms */
        pa_moments early;  /* of each arm's first rewards */
        double within;     /* the part of their squares that lies within arms */
        uint64_t luckiest; /* the arm that paid the largest reward */
    } seen;
} pa_payouts;

void pa_payouts_init(pa_payouts *payouts, const pa_policy_setup *setup);
void pa_payouts_free(pa_payouts *payouts);
void pa_payouts_transfer(pa_payouts *payouts, pa_store *store);

/* `rewards` must have met this observation. */
pullarm_status pa_payouts_add(pa_payouts *payouts, const pa_rewards *rewards,
                              const pa_observation *seen);

static inline double pa_payouts_pulls(const pa_payouts *payouts, size_t arm) {
    const size_t slot = pa_arm_slot(arm, payouts->has_rows);
    return slot < payouts->count ? payouts->arms[slot].count : 0;
}

/* The pulls that every arm is to have, and that the luckiest is. */
typedef struct pa_quota {
    double each, luckiest;
} pa_quota;

pa_quota pa_payouts_quota(const pa_payouts *payouts, const pa_rewards *rewards);

static inline bool pa_payouts_owe(const pa_payouts *payouts, pa_quota quota, size_t arm) {
    const double owed = arm == payouts->seen.luckiest ? quota.luckiest : quota.each;
    return owed > 0 && pa_payouts_pulls(payouts, arm) < owed;
}

/* The deviation of a score that wins nearly half of its draws from this far behind. */
static inline double pa_even_odds(double gap) { return 10 * gap; }

#endif
