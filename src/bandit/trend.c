#include "bandit/trend.h"

#include "bandit/policy_type.h"
#include "bandit/scaling.h"
#include "base/memory.h"
#include "kernels/dispatch.h"
#include "models/blend.h"

#include <math.h>

extern const pa_policy_type pa_policy_lin_ucb;
static const pa_policy_type *const linear = &pa_policy_lin_ucb;

struct pa_trend {
    pa_shape shape; /* with the intercepts */
    pa_scaling *scaling;
    struct {
        double centre, penalty;
        double variance, weight; /* of the noise, and behind that estimate */
    } fit;
    pullarm_value *options;
    void *model;                /* lin_ucb's state */
    double *means, *deviations; /* of the latest prediction, as lin_ucb gave them */
    size_t mean_capacity, deviation_capacity;
};

bool pa_trend_is_affordable(const pa_shape *shape) {
    const double width = (double)pa_shape_width(shape);
    const double solves = shape->product ? (double)shape->per_arm_width : (double)shape->arms;
    return width <= 64 || width * width * solves <= (shape->product ? 1 << 24 : 1 << 20);
}

static void destroy_model(void *model, pullarm_value *options) {
    if (model)
        linear->release(model);
    free(model);
    pullarm_value_destroy(options);
}

/* With an exploration rate of 0, lin_ucb's scores are its means. A failure changes nothing. */
static pullarm_status restart(pa_trend *trend) {
    pullarm_value *options = pa_value_new(PULLARM_MAP);
    pa_put_real(options, "exploration_rate", 0);
    pa_put_real(options, "lambda_", trend->fit.penalty);
    pa_put_real(options, "forgetting", 1);
    const pa_policy_setup setup = {.options = options, .shape = trend->shape};
    void *model = pa_allocate(1, linear->state_size);
    pullarm_status status = model ? pa_value_status(options) : PULLARM_NO_MEMORY;
    if (!status)
        status = linear->init(model, &setup);
    if (status) {
        destroy_model(model, options);
        return status;
    }
    destroy_model(trend->model, trend->options);
    trend->model = model;
    trend->options = options;
    return PULLARM_OK;
}

pullarm_status pa_trend_create(const pa_shape *shape, pa_trend **trend) {
    PA_TRY(PA_ALLOC(*trend, 1));
    pa_trend *self = *trend;
    *self = (pa_trend){.shape = *shape, .fit.penalty = 1};
    self->shape.shared_width += shape->shared_width > 0;
    self->shape.per_arm_width += shape->per_arm_width > 0;
    PA_TRY(pa_scaling_create(shape, &self->scaling));
    return restart(self);
}

void pa_trend_destroy(pa_trend *trend) {
    if (!trend)
        return;
    destroy_model(trend->model, trend->options);
    pa_scaling_destroy(trend->scaling);
    PA_FREE_ALL(trend->means, trend->deviations, trend);
}

pullarm_status pa_trend_add_arms(pa_trend *trend, size_t arms) {
    PA_TRY(linear->add_arms(trend->model, arms));
    trend->shape.arms = arms;
    return PULLARM_OK;
}

void pa_trend_transfer(pa_trend *trend, pa_store *store) {
    pa_scaling_transfer(trend->scaling, trend->shape.per_arm_width ? SIZE_MAX : trend->shape.arms,
                        store);
    PA_STORE(store, trend->fit);
    if (store->loading &&
        !(pa_store_check(store, trend->fit.penalty > 0) && pa_store_try(store, restart(trend))))
        return;
    linear->transfer(trend->model, store);
}

pullarm_status pa_trend_predict(pa_trend *trend, const pa_context *context) {
    const size_t padded = pa_round_up(context->arms, PA_PAD_DOUBLES);
    PA_TRY(PA_RESERVE(trend->means, trend->mean_capacity, padded));
    PA_TRY(PA_RESERVE(trend->deviations, trend->deviation_capacity, padded));
    pa_context scaled = *context;
    PA_TRY(pa_scale_context(trend->scaling, &scaled));
    return linear->score(trend->model, &scaled,
                         &(pa_scores){.values = trend->means, .deviations = trend->deviations});
}

pullarm_status pa_trend_predict_played(pa_trend *trend, const pa_observation *seen) {
    const size_t starts[] = {0, seen->row.count};
    const uint32_t id = (uint32_t)seen->arm;
    const pullarm_matrix row = {trend->scaling->per_arm.width, seen->row.values, seen->row.columns,
                                seen->row.columns ? starts : NULL};
    return pa_trend_predict(trend, &(pa_context){1, seen->shared, row, NULL, &id});
}

double pa_trend_noise(const pa_trend *trend) { return sqrt(trend->fit.variance); }

/* The posterior's deviation is doubled, to match the other members', which allow for being of the
 * wrong form. */
pa_opinion pa_trend_opinion(const pa_trend *trend, size_t position) {
    return (pa_opinion){trend->fit.centre + trend->means[position],
                        2 * pa_trend_noise(trend) * trend->deviations[position]};
}

static pullarm_status teach(pa_trend *trend, pa_observation seen) {
    PA_TRY(pa_scale_observation(trend->scaling, &seen));
    seen.reward -= trend->fit.centre;
    seen.anticipated = false;
    return linear->learn(trend->model, &seen);
}

/* The noise's variance over a coefficient's, with the signal spread over all of them. Until there
 * are a few rows for each coefficient, graded rewards cannot show how little noise they have. */
static double penalty_for(const pa_trend *trend, const pa_reward_scale *scale) {
    const size_t width = pa_shape_width(&trend->shape);
    const size_t models = trend->shape.per_arm_width ? 1 : trend->shape.arms;
    const bool early = scale->graded && trend->scaling->kept_count < 3 * width * models;
    return early ? 0.2 : 0.5 + 0.1 * pa_noise_ratio(scale) * (double)width;
}

static pullarm_status relearn(pa_trend *trend, const pa_reward_scale *scale) {
    trend->fit.centre = scale->base;
    trend->fit.penalty = penalty_for(trend, scale);
    PA_TRY(restart(trend));
    for (size_t i = 0; i < trend->scaling->kept_count; i++)
        PA_TRY(teach(trend, pa_scaling_recall(trend->scaling, i)));
    return PULLARM_OK;
}

static void measure_noise(pa_trend *trend, const pa_observation *seen) {
    const double error = seen->reward - trend->fit.centre - trend->means[0];
    const double variance = error * error / (1 + trend->deviations[0] * trend->deviations[0]);
    trend->fit.variance +=
        (variance - trend->fit.variance) * pa_fading_share(&trend->fit.weight, seen->weight);
}

pullarm_status pa_trend_learn(pa_trend *trend, const pa_observation *seen,
                              const pa_reward_scale *scale) {
    if (trend->scaling->shared.seen)
        measure_noise(trend, seen);
    if (pa_scaling_observe(trend->scaling, seen, 1))
        PA_TRY(relearn(trend, scale));
    PA_TRY(teach(trend, *seen));
    return pa_scaling_keep(trend->scaling, seen, 1, 1);
}
