#include "bandit/exploration.h"

#include "models/tuning.h"

#include <math.h>

enum { FEW_PULLS = 10 };

double pa_even_share(const pa_payouts *payouts, const pa_context *context) {
    double pulls = 0;
    double arms = 0;
    for (size_t arm = 0; arm < context->arms; arm++)
        if (pa_is_eligible(context, arm)) {
            pulls += pa_payouts_pulls(payouts, pa_arm_id(context, arm));
            arms++;
        }
    return pulls / arms;
}

/* An arm with a row never is, since what is known of other rows holds for it too. */
static bool is_little_seen(const pa_payouts *payouts, size_t id, double share) {
    return !payouts->has_rows && 20 * (pa_payouts_pulls(payouts, id) + 1) < share;
}

/* A little-seen arm whose few pulls may all have been lucky is the favourite only if it leads
 * beyond doubt. */
static size_t favourite_of(const pa_payouts *payouts, const pa_context *context,
                           const pa_scores *forecasts, double share) {
    size_t favourite = SIZE_MAX;
    double best = 0;
    for (size_t arm = 0; arm < context->arms; arm++) {
        double value = forecasts->values[arm];
        const size_t id = pa_arm_id(context, arm);
        if (pa_payouts_pulls(payouts, id) < FEW_PULLS && is_little_seen(payouts, id, share))
            value -= 2 * forecasts->deviations[arm];
        if (pa_is_eligible(context, arm) && (favourite == SIZE_MAX || value > best)) {
            favourite = arm;
            best = value;
        }
    }
    return favourite;
}

double pa_optimism(double rate, const pa_payouts *payouts) {
    return rate * pa_tuned.optimism * (payouts->has_rows ? pa_tuned.row_optimism : 1);
}

/* How much to explore in one round. */
typedef struct plan {
    double optimism, boldness; /* the deviations added to a score, and drawn for it */
    double worth;              /* multiplies both, for an arm that has had its share */
    double recovery;           /* of the rest, for each unit by which an arm lags */
    double search;             /* added over the root of the arm's pulls */
    double even_share;         /* of the pulls so far */
} plan;

/* Arms with rows share most of their doubt, so independent draws overstate what tells them apart,
 * and optimism does more. But optimism moves on only as rewards come in: within a batch, draws are
 * all that keeps one arm from taking every visitor of a kind. */
static double boldness_with_rows(size_t batch) {
    const double waiting = batch ? (double)(batch - 1) : 0;
    return pa_tuned.row_boldness +
           (1 - pa_tuned.row_boldness) * waiting / (waiting + pa_tuned.bold_batch);
}

static plan plan_round(double rate, const pa_outlook *outlook, double share, double best) {
    const pa_rewards *rewards = outlook->rewards;
    const bool rows = outlook->payouts->has_rows;
    /* Doubt between nearby rows is as much noise as ignorance. */
    plan p = {.worth = 1,
              .even_share = share,
              .optimism = pa_optimism(rate, outlook->payouts),
              .boldness = rate * pa_tuned.boldness *
                          (rows ? boldness_with_rows(outlook->batch) : 1) *
                          (1 - (1 - pa_tuned.local_boldness) * outlook->local)};
    if (outlook->payouts->has_features && !outlook->graded && pa_rewards_range(rewards) > 0) {
        /* Varied features give every arm its turns, and none can do better than succeed. So others
         * are worth trying only as far as the favourite may fail. Models of nearby rows find a rare
         * class only by trying its arm. */
        const double risk = fmax(0.01, fmin((rewards->most - best) / pa_rewards_range(rewards), 1));
        p.worth = pow(risk, pa_tuned.headroom);
        p.recovery = pa_tuned.recovery * (1 - outlook->local) * (1 - outlook->local);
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
    const double doubt = deviation * (p->worth + (1 - p->worth) * PA_MIN(p->recovery * lag, 1));
    return (draw){mean + p->optimism * doubt + (p->search > 0 ? p->search / sqrt(pulls + 1) : 0),
                  p->boldness * doubt * sqrt(1 + pa_tuned.neglect * lag)};
}

void pa_explore(double rate, const pa_outlook *outlook, const pa_context *context,
                pa_scores *scores) {
    const pa_payouts *payouts = outlook->payouts;
    const pa_quota quota = pa_payouts_quota(payouts, outlook->rewards);
    const double share = outlook->even_share;
    const size_t favourite = favourite_of(payouts, context, scores, share);
    const double best = scores->values[favourite];
    const plan p = plan_round(rate, outlook, share, best);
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
        if (arm != favourite && is_little_seen(payouts, id, share))
            own.mean = fmin(own.mean, lead.mean - own.deviation / 2);
        scores->values[arm] = own.mean;
        scores->deviations[arm] = own.deviation;
    }
}

void pa_weigh_gaps(double gamma, const pa_rewards *rewards, const pa_payouts *payouts,
                   const pa_context *context, pa_scores *scores) {
    double *y = scores->values;
    for (size_t arm = 0; scores->penalties && arm < context->arms; arm++)
        y[arm] -= scores->penalties[arm];
    scores->penalties = NULL;
    size_t best = 0;
    double offered = 0;
    for (size_t arm = 0; arm < context->arms; arm++)
        if (pa_is_eligible(context, arm) && (offered++ == 0 || y[arm] > y[best]))
            best = arm;
    const double range = pa_rewards_range(rewards);
    const double top = y[best];
    const pa_quota quota = pa_payouts_quota(payouts, rewards);
    double rest = 1;
    for (size_t arm = 0; arm < context->arms; arm++) {
        const bool rival = arm != best && pa_is_eligible(context, arm);
        const bool behind = range > 0 && !pa_payouts_owe(payouts, quota, pa_arm_id(context, arm));
        y[arm] = rival ? 1 / (offered + (behind ? gamma * ((top - y[arm]) / range) : 0)) : 0;
        rest -= y[arm];
    }
    y[best] = rest;
    scores->kind = PA_SCORES_WEIGHTS;
}
