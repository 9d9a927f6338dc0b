#include "bandit/exploration.h"

#include "models/tuning.h"

#include <math.h>

static double even_share(const pa_payouts *payouts, const pa_context *context) {
    return (payouts->seen.weight + 1) / (double)context->arms;
}

/* It has had under a twentieth of an even share of the pulls. */
static bool is_little_seen(const pa_payouts *payouts, const pa_context *context, size_t arm) {
    return 20 * (pa_payouts_pulls(payouts, pa_arm_id(context, arm)) + 1) <
           even_share(payouts, context);
}

/* A little-seen arm is the favourite only if it leads beyond doubt. */
static size_t favourite_of(const pa_payouts *payouts, const pa_context *context,
                           const pa_scores *forecasts) {
    size_t favourite = SIZE_MAX;
    double best = 0;
    for (size_t arm = 0; arm < context->arms; arm++) {
        const double margin =
            is_little_seen(payouts, context, arm) ? 2 * forecasts->deviations[arm] : 0;
        if (pa_is_eligible(context, arm) &&
            (favourite == SIZE_MAX || forecasts->values[arm] - margin > best)) {
            favourite = arm;
            best = forecasts->values[arm] - margin;
        }
    }
    return favourite;
}

/* How much to explore in one round. */
typedef struct plan {
    double optimism, boldness; /* the deviations added to a score, and drawn for it */
    double worth;              /* multiplies both, for an arm that has had its share */
    double search;             /* added over the root of the arm's pulls */
    double even_share;         /* of the pulls so far */
} plan;

static plan plan_round(double rate, const pa_outlook *outlook, const pa_context *context,
                       double best) {
    const pa_rewards *rewards = outlook->rewards;
    const bool rows = outlook->payouts->has_rows;
    /* Doubt between nearby rows is as much noise as ignorance. And arms with rows share most of
     * their doubt, so independent draws overstate what tells them apart. */
    plan p = {.worth = 1,
              .even_share = even_share(outlook->payouts, context),
              .optimism = rate * pa_tuned.optimism,
              .boldness = rate * pa_tuned.boldness * (rows ? pa_tuned.row_boldness : 1) *
                          (1 - (1 - pa_tuned.local_boldness) * outlook->local)};
    if (outlook->payouts->has_features && !outlook->graded && pa_rewards_range(rewards) > 0) {
        /* Varied features give every arm its turns, and none can do better than succeed. So others
         * are worth trying only as far as the favourite may fail. Models of nearby rows find a rare
         * class only by trying its arm. */
        const double risk = fmax(0.01, fmin((rewards->most - best) / pa_rewards_range(rewards), 1));
        p.worth = pow(risk, pa_tuned.headroom);
        if (!rows)
            p.search = rate * pa_tuned.search * risk * outlook->local * outlook->local *
                       outlook->error * sqrt(log1p(outlook->payouts->seen.weight));
    }
    return p;
}

/* An arm's score is drawn about the mean. */
typedef struct draw {
    double mean, deviation;
} draw;

/* Draws widen for an arm that lags an even share of the pulls, as MOSS's bonus does (Audibert and
 * Bubeck 2009), so that bad luck at the start does not shut it out. */
static draw draw_for(const plan *p, double pulls, double mean, double deviation) {
    const double lag = p->even_share > pulls + 1 ? log(p->even_share / (pulls + 1)) : 0;
    const double doubt =
        deviation * (p->worth + (1 - p->worth) * PA_MIN(pa_tuned.recovery * lag, 1));
    return (draw){mean + p->optimism * doubt + (p->search > 0 ? p->search / sqrt(pulls + 1) : 0),
                  p->boldness * doubt * sqrt(1 + pa_tuned.neglect * lag)};
}

void pa_explore(double rate, const pa_outlook *outlook, const pa_context *context,
                pa_scores *scores) {
    const pa_payouts *payouts = outlook->payouts;
    const pa_quota quota = pa_payouts_quota(payouts, outlook->rewards);
    const size_t favourite = favourite_of(payouts, context, scores);
    const double best = scores->values[favourite];
    const plan p = plan_round(rate, outlook, context, best);
    const draw lead = draw_for(&p, pa_payouts_pulls(payouts, pa_arm_id(context, favourite)), best,
                               scores->deviations[favourite]);
    scores->kind = PA_SCORES_GAUSSIAN;
    for (size_t arm = 0; arm < context->arms; arm++) {
        const size_t id = pa_arm_id(context, arm);
        const double mean = scores->values[arm];
        draw own = draw_for(&p, pa_payouts_pulls(payouts, id), mean, scores->deviations[arm]);
        if (pa_payouts_owe(payouts, quota, id))
            own.deviation = fmax(own.deviation, rate * pa_even_odds(best - mean));
        /* A little-seen arm gets its turns by the draw: a bonus would hand it a whole batch. */
        if (arm != favourite && is_little_seen(payouts, context, arm))
            own.mean = fmin(own.mean, lead.mean - own.deviation / 2);
        scores->values[arm] = own.mean;
        scores->deviations[arm] = own.deviation;
    }
}
