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

#endif
