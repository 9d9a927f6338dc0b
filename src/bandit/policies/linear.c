/* Policies on ridge regression: LinUCB (Li et al. 2010), which scores xᵀθ + α√(xᵀA⁻¹x), and linear
 * Thompson sampling (Agrawal and Goyal 2013), which scores xᵀθ̃ with θ̃ drawn from N(θ, A⁻¹). Each
 * has an approximate twin that keeps only A's diagonal.
 *
 * As written, both take the noise to have a deviation of 1. With scale=standard they take that of
 * their recent errors, so that the unit of the rewards makes no difference. They then draw
 * outliers in, and give each arm the pulls that it is owed. */
#include "bandit/payouts.h"
#include "base/memory.h"
#include "kernels/dispatch.h"
#include "models/ridge/ridge.h"

#include <string.h>

typedef struct linear {
    pa_ridge *ridge;
    pa_joiner joiner;
    double exploration_rate; /* 0 for Thompson sampling, which has none */
    double forgetting;
    pa_errors errors;
    bool scaled;
    pa_rewards rewards; /* these two only if so */
    pa_payouts payouts;

    double *means, *deviations; /* by arm id, for contexts that offer some of the arms */
    size_t mean_capacity, deviation_capacity;
    pa_rows joined;
    double *reduced; /* for a product: per_arm_width numbers */
} linear;

static pullarm_status add_arms(void *state, size_t arms) {
    linear *self = state;
    PA_TRY(PA_RESERVE(self->means, self->mean_capacity, arms + PA_PAD_DOUBLES));
    PA_TRY(PA_RESERVE(self->deviations, self->deviation_capacity, arms + PA_PAD_DOUBLES));
    return pa_ridge_grow(self->ridge, arms);
}

static pullarm_status init(linear *self, const pa_policy_setup *setup, bool diagonal) {
    const pa_shape *shape = &setup->shape;
    self->exploration_rate = pa_find_real(setup->options, "exploration_rate");
    self->forgetting = pa_get_real(setup->options, "forgetting");
    self->scaled = pa_is(setup->options, "scale", "standard");
    pa_payouts_init(&self->payouts, setup);
    const pa_ridge_setup ridge = {
        .width = pa_shape_width(shape),
        .models = shape->per_arm_width ? 0 : shape->arms,
        .penalty = pa_get_real(setup->options, "lambda_") + pa_get_real(setup->options, "eps"),
        .diagonal = diagonal,
    };
    const pullarm_status status = pa_ridge_create(&ridge, &self->ridge);
    if (status == PULLARM_NO_MEMORY && !diagonal)
        pa_error_set("%s; approx_%s needs far less", pullarm_last_error(), setup->component->name);
    PA_TRY(status);
    PA_TRY(pa_joiner_init(&self->joiner, shape));
    if (shape->product) {
        PA_TRY(PA_ALLOC(self->reduced, shape->per_arm_width));
    }
    return ridge.models ? add_arms(self, ridge.models) : PULLARM_OK;
}

static pullarm_status init_full(void *state, const pa_policy_setup *setup) {
    return init(state, setup, false);
}

static pullarm_status init_diagonal(void *state, const pa_policy_setup *setup) {
    return init(state, setup, true);
}

static void release(void *state) {
    linear *self = state;
    pa_ridge_destroy(self->ridge);
    pa_payouts_free(&self->payouts);
    pa_joiner_free(&self->joiner);
    pa_rows_free(&self->joined);
    PA_FREE_ALL(self->means, self->deviations, self->reduced);
}

/* out[arm] = weights · the arm's whole feature vector, without building it. */
static void weigh_arms(linear *self, const pa_context *context, const double *weights,
                       double *out) {
    const pa_shape *shape = &self->joiner.shape;
    const pa_vector shared = context->shared;
    if (!shape->product) {
        const double common = pa_vector_dot(shared, weights);
        pa_matrix_times(&context->per_arm, context->arms, weights + shape->shared_width, out);
        for (size_t arm = 0; arm < context->arms; arm++)
            out[arm] += common;
        return;
    }
    memset(self->reduced, 0, shape->per_arm_width * sizeof *self->reduced);
    for (size_t i = 0; i < shared.count; i++) {
        const double *block = weights + pa_vector_column(shared, i) * shape->per_arm_width;
        for (size_t j = 0; j < shape->per_arm_width; j++)
            self->reduced[j] += shared.values[i] * block[j];
    }
    pa_matrix_times(&context->per_arm, context->arms, self->reduced, out);
}

static pullarm_status predict_product(linear *self, const pa_context *context, double *means,
                                      double *deviations) {
    weigh_arms(self, context, pa_ridge_joint_theta(self->ridge), means);
    return pa_ridge_product_deviations(self->ridge, context->shared, &context->per_arm,
                                       context->arms, deviations);
}

/* Both costs are in rows of the covariance read. Few or very sparse rows are cheaper one by one. */
static bool is_worth_contracting(const pa_context *context) {
    const pullarm_matrix *rows = &context->per_arm;
    const size_t values =
        rows->starts ? rows->starts[context->arms] - rows->starts[0] : context->arms * rows->width;
    return pa_times(values, context->shared.count) >
           rows->width * (context->shared.count + rows->width);
}

static pullarm_status predict_rows(linear *self, const pa_context *context, double *means,
                                   double *deviations) {
    pullarm_matrix rows = context->per_arm;
    if (self->joiner.shape.shared_width) {
        self->joined.count = 0;
        for (size_t arm = 0; arm < context->arms; arm++)
            PA_TRY(pa_rows_add(&self->joined,
                               pa_join(&self->joiner, context->shared, pa_matrix_row(&rows, arm))));
        rows = pa_rows_matrix(&self->joined, pa_shape_width(&self->joiner.shape));
    }
    pa_ridge_joint_predict(self->ridge, &rows, context->arms, means, deviations);
    return PULLARM_OK;
}

static void predict_arms(linear *self, const pa_context *context, double *means,
                         double *deviations) {
    if (!context->arm_ids) {
        pa_ridge_predict(self->ridge, context->shared, means, deviations);
        return;
    }
    pa_ridge_predict(self->ridge, context->shared, self->means, self->deviations);
    for (size_t arm = 0; arm < context->arms; arm++) {
        means[arm] = self->means[context->arm_ids[arm]];
        deviations[arm] = self->deviations[context->arm_ids[arm]];
    }
}

/* The deviations are for a noise of 1. */
static pullarm_status predict_all(linear *self, const pa_context *context, double *means,
                                  double *deviations) {
    if (!self->joiner.shape.per_arm_width)
        predict_arms(self, context, means, deviations);
    else if (self->joiner.shape.product && is_worth_contracting(context))
        return predict_product(self, context, means, deviations);
    else
        return predict_rows(self, context, means, deviations);
    return PULLARM_OK;
}

static double assumed_noise(const linear *self) {
    return self->scaled ? pa_errors_size(&self->errors) : 1;
}

static void multiply(double *numbers, size_t count, double factor) {
    for (size_t i = 0; i < count; i++)
        numbers[i] *= factor;
}

static pullarm_status predict(void *state, const pa_context *context, double *means,
                              double *deviations) {
    PA_TRY(predict_all(state, context, means, deviations));
    multiply(deviations, context->arms, pa_errors_size(&((linear *)state)->errors));
    return PULLARM_OK;
}

/* Lets the arms that are owed pulls win by a draw. */
static void honour_quota(const linear *self, const pa_context *context, pa_scores *scores) {
    const pa_quota quota = pa_payouts_quota(&self->payouts, &self->rewards);
    if (quota.luckiest == 0)
        return;
    double best = -INFINITY;
    for (size_t arm = 0; arm < context->arms; arm++)
        best = pa_is_eligible(context, arm) ? PA_MAX(best, scores->values[arm]) : best;
    for (size_t arm = 0; arm < context->arms; arm++) {
        if (!pa_payouts_owe(&self->payouts, quota, pa_arm_id(context, arm)))
            continue;
        if (scores->kind == PA_SCORES_FIXED)
            memset(scores->deviations, 0, context->arms * sizeof *scores->deviations);
        scores->kind = PA_SCORES_GAUSSIAN;
        scores->deviations[arm] =
            fmax(scores->deviations[arm], pa_even_odds(best - scores->values[arm]));
    }
}

static pullarm_status score_ucb(void *state, const pa_context *context, pa_scores *scores) {
    linear *self = state;
    PA_TRY(predict_all(self, context, scores->values, scores->deviations));
    const double rate = self->exploration_rate * assumed_noise(self);
    for (size_t arm = 0; arm < context->arms; arm++)
        scores->values[arm] += rate * scores->deviations[arm];
    honour_quota(self, context, scores);
    return PULLARM_OK;
}

/* Where each arm has a model of its own, drawing xᵀθ̃ is the same as drawing θ̃, and far cheaper. */
static pullarm_status score_thompson(void *state, const pa_context *context, pa_scores *scores) {
    linear *self = state;
    const double noise = assumed_noise(self);
    if (self->joiner.shape.per_arm_width) {
        scores->kind = PA_SCORES_SAMPLED;
        weigh_arms(self, context, pa_ridge_joint_draw(self->ridge, noise, scores->rng),
                   scores->values);
    } else {
        scores->kind = PA_SCORES_GAUSSIAN;
        predict_arms(self, context, scores->values, scores->deviations);
        multiply(scores->deviations, context->arms, noise);
        honour_quota(self, context, scores);
    }
    return PULLARM_OK;
}

static size_t foresight(const void *state) {
    const linear *self = state;
    const bool suits = !self->joiner.shape.per_arm_width && self->forgetting == 1;
    return suits ? pa_ridge_foresight(self->ridge) : 0;
}

static pullarm_status foresee(void *state, pa_vector shared) {
    return pa_ridge_foresee(((linear *)state)->ridge, shared);
}

static size_t model_of(const linear *self, const pa_observation *seen) {
    return self->joiner.shape.per_arm_width ? 0 : seen->arm;
}

static pullarm_status anticipate(void *state, const pa_observation *seen) {
    linear *self = state;
    return pa_ridge_anticipate(self->ridge, model_of(self, seen),
                               pa_join(&self->joiner, seen->shared, seen->row));
}

static pullarm_status learn(void *state, const pa_observation *seen) {
    linear *self = state;
    const pa_vector x = pa_join(&self->joiner, seen->shared, seen->row);
    const size_t model = model_of(self, seen);
    double reward = seen->reward;
    if (self->scaled) {
        pa_rewards_add(&self->rewards, reward, seen->weight);
        PA_TRY(pa_payouts_add(&self->payouts, &self->rewards, seen));
        reward = pa_believed(&self->rewards, reward);
    }
    pa_errors_add(&self->errors, reward - pa_ridge_mean(self->ridge, model, x), seen->weight);
    if (self->forgetting < 1)
        pa_ridge_forget(self->ridge, self->forgetting);
    if (!seen->anticipated)
        return pa_ridge_learn(self->ridge, model, x, reward, seen->weight);
    pa_ridge_add_reward(self->ridge, model, x, reward);
    return PULLARM_OK;
}

static pullarm_status update(void *state, size_t contexts) {
    (void)contexts;
    pa_ridge_settle(((linear *)state)->ridge);
    return PULLARM_OK;
}

static void transfer(void *state, pa_store *store) {
    linear *self = state;
    pa_ridge_transfer(self->ridge, store);
    if (store->format == 1) { /* it took the noise to be 1, and goes on from there */
        self->errors = (pa_errors){1, 10};
        return;
    }
    PA_STORE(store, self->errors);
    if (self->scaled) {
        PA_STORE(store, self->rewards);
        pa_payouts_transfer(&self->payouts, store);
    }
}

static void coefficients(void *state, pa_coefficients *out) {
    const linear *self = state;
    const pa_shape *shape = &self->joiner.shape;
    const float one = 1;
    for (size_t model = 0; model < out->rows; model++)
        for (uint32_t at = 0; at < pa_shape_width(shape); at++)
            out->numbers[model * pa_coefficients_length(out) + pa_coefficient_of(out, shape, at)] +=
                pa_ridge_mean(self->ridge, model, (pa_vector){1, &one, &at});
}

static pullarm_status inspect(void *state, const char *part, double **numbers, size_t *count) {
    return pa_ridge_inspect(((linear *)state)->ridge, part, numbers, count);
}

static const pullarm_option ucb_options[] = {
    {"exploration_rate", PULLARM_REAL, "1.0", "(0, inf)", "deviations added to the mean (α)"},
    {0},
};

static const pullarm_option ridge_options[] = {
    {"lambda_", PULLARM_REAL, "1.0", "[1e-30, 1e30]", "ridge penalty"},
    {"eps", PULLARM_REAL, "0.01", "[0, 1e30]", "added to the penalty, once"},
    {"forgetting", PULLARM_REAL, "1.0", "(0, 1]",
     "each observation multiplies the weight of all earlier ones by this"},
    {0},
};

#define LINEAR_POLICY(name, summary, options, init_function, score_function)                       \
    const pa_policy_type pa_policy_##name = {                                                      \
        .component = {#name, summary, options, ridge_options},                                     \
        .state_size = sizeof(linear),                                                              \
        .centres_rewards = true,                                                                   \
        .init = init_function,                                                                     \
        .release = release,                                                                        \
        .score = score_function,                                                                   \
        .predict = predict,                                                                        \
        .coefficients = coefficients,                                                              \
        .foresight = foresight,                                                                    \
        .foresee = foresee,                                                                        \
        .anticipate = anticipate,                                                                  \
        .learn = learn,                                                                            \
        .update = update,                                                                          \
        .add_arms = add_arms,                                                                      \
        .transfer = transfer,                                                                      \
        .inspect = inspect,                                                                        \
    }

LINEAR_POLICY(lin_ucb, "ridge regression with an upper confidence bound", ucb_options, init_full,
              score_ucb);
LINEAR_POLICY(lin_ts, "ridge regression with Thompson sampling", NULL, init_full, score_thompson);
LINEAR_POLICY(approx_lin_ucb, "lin_ucb with a diagonal covariance, for very wide contexts",
              ucb_options, init_diagonal, score_ucb);
LINEAR_POLICY(approx_lin_ts, "lin_ts with a diagonal covariance, for very wide contexts", NULL,
              init_diagonal, score_thompson);
