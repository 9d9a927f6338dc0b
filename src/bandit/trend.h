/* The linear member of a committee: lin_ucb's ridge regression, for every form of context, with
 * its features, rewards and penalty set from the data during a warm-up. */
#ifndef PA_BANDIT_TREND_H
#define PA_BANDIT_TREND_H

#include "bandit/context.h"
#include "models/opinion.h"

typedef struct pa_trend pa_trend;

/* Whether a round on full covariances is cheap enough. */
bool pa_trend_is_affordable(const pa_shape *shape);

pullarm_status pa_trend_create(const pa_shape *shape, pa_trend **trend);
void pa_trend_destroy(pa_trend *trend);
pullarm_status pa_trend_add_arms(pa_trend *trend, size_t arms);
void pa_trend_transfer(pa_trend *trend, pa_store *store);

/* Predicts for every arm on offer, or for the one that was played, which takes position 0. */
pullarm_status pa_trend_predict(pa_trend *trend, const pa_context *context);
pullarm_status pa_trend_predict_played(pa_trend *trend, const pa_observation *seen);
pa_opinion pa_trend_opinion(const pa_trend *trend, size_t position);

/* Follows pa_trend_predict_played on the same observation. */
pullarm_status pa_trend_learn(pa_trend *trend, const pa_observation *seen,
                              const pa_reward_scale *scale);

/* The deviation of its errors, less what its own uncertainty accounts for. On linear rewards that
 * nears the true noise long before the errors do. */
double pa_trend_noise(const pa_trend *trend);

#endif
