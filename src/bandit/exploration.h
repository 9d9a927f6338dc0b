/* From forecasts to a choice: Thompson sampling on whatever doubt a model reports, with a little
 * optimism. Scores are independent Gaussians, so a batch spreads over the arms and every arm's
 * probability is known. Every term is in the rewards' own units, so neither their scale nor their
 * origin matters. */
#ifndef PA_BANDIT_EXPLORATION_H
#define PA_BANDIT_EXPLORATION_H

#include "bandit/payouts.h"

/* What is known about a round's forecasts. */
typedef struct pa_outlook {
    const pa_rewards *rewards;
    const pa_payouts *payouts;
    bool graded;  /* they take more than two values */
    double error; /* the root mean square of recent forecasts' errors */
    double local; /* the share of the forecasts that comes from nearby rows, not from a posterior */
    double even_share;
    size_t batch; /* the rewards that last came at once */
} pa_outlook;

/* The mean pulls of the arms on offer. */
double pa_even_share(const pa_payouts *payouts, const pa_context *context);
/* The most deviations that are added to a score. */
double pa_optimism(double rate, const pa_payouts *payouts);

/* Turns the forecasts in `scores`, means and deviations, into the arms' scores. `rate` multiplies
 * all exploration. */
void pa_explore(double rate, const pa_outlook *outlook, const pa_context *context,
                pa_scores *scores);

/* SquareCB's rule, which needs no deviations, grows greedier by a factor γ. */
typedef struct pa_gamma {
    double scale, exponent;
} pa_gamma;

/* clang-format off */
#define PA_GAMMA_OPTIONS \
    {"gamma_scale", PULLARM_REAL, "10", "[0, 1e30]", \
     "γ at the first round; larger is greedier, and 0 is uniform"}, \
    {"gamma_exponent", PULLARM_REAL, "0.5", "[0, 2]", "γ grows as the round to this power"}
/* clang-format on */

static inline pa_gamma pa_gamma_of(const pullarm_value *options) {
    return (pa_gamma){pa_get_real(options, "gamma_scale"), pa_get_real(options, "gamma_exponent")};
}

static inline double pa_gamma_at(pa_gamma gamma, double round) {
    return gamma.scale * (gamma.exponent == 0.5 ? sqrt(round) : pow(round, gamma.exponent));
}

/* Turns the forecasts in `scores` into chances that fall with each arm's gap to the best. */
void pa_weigh_gaps(double gamma, const pa_rewards *rewards, const pa_payouts *payouts,
                   const pa_context *context, pa_scores *scores);

#endif
