/* Policies on ridge regression: LinUCB (Li et al. 2010), which scores xᵀθ + α√(xᵀA⁻¹x), and linear
 * Thompson sampling (Agrawal and Goyal 2013), which scores xᵀθ̃ with θ̃ drawn from N(θ, A⁻¹). Each
 * has an approximate twin that keeps only A's diagonal. */
#include "bandit/policy_type.h"
#include "base/memory.h"
#include "kernels/dispatch.h"
#include "models/ridge/ridge.h"

#include <string.h>

typedef struct linear {
    pa_ridge *ridge;
    pa_joiner joiner;
    double exploration_rate; /* 0 for Thompson sampling, which has none */
    double forgetting;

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
    self->exploration_rate = pa_get_real(setup->options, "exploration_rate");
    self->forgetting = pa_get_real(setup->options, "forgetting");
    const pa_ridge_setup ridge = {
        .width = pa_shape_width(shape),
        .models = shape->per_arm_width ? 0 : shape->arms,
        .penalty = pa_get_real(setup->options, "lambda_") + pa_get_real(setup->options, "eps"),
        .diagonal = diagonal,
    };
    const pullarm_status status = pa_ridge_create(&ridge, &self->ridge);
    if (status == PULLARM_NO_MEMORY && !diagonal && setup->component)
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

static pullarm_status predict_product(linear *self, const pa_context *context, pa_scores *scores) {
    weigh_arms(self, context, pa_ridge_joint_theta(self->ridge), scores->values);
    return pa_ridge_product_deviations(self->ridge, context->shared, &context->per_arm,
                                       context->arms, scores->deviations);
}

/* Both costs are in rows of the covariance read. Few or very sparse rows are cheaper one by one. */
static bool is_worth_contracting(const pa_context *context) {
    const pullarm_matrix *rows = &context->per_arm;
    const size_t values =
        rows->starts ? rows->starts[context->arms] - rows->starts[0] : context->arms * rows->width;
    return pa_times(values, context->shared.count) >
           rows->width * (context->shared.count + rows->width);
}

static pullarm_status predict_rows(linear *self, const pa_context *context, pa_scores *scores) {
    pullarm_matrix rows = context->per_arm;
    if (self->joiner.shape.shared_width) {
        self->joined.count = 0;
        for (size_t arm = 0; arm < context->arms; arm++)
            PA_TRY(pa_rows_add(&self->joined,
                               pa_join(&self->joiner, context->shared, pa_matrix_row(&rows, arm))));
        rows = pa_rows_matrix(&self->joined, pa_shape_width(&self->joiner.shape));
    }
    pa_ridge_joint_predict(self->ridge, &rows, context->arms, scores->values, scores->deviations);
    return PULLARM_OK;
}

static void predict_arms(linear *self, const pa_context *context, pa_scores *scores) {
    if (!context->arm_ids) {
        pa_ridge_predict(self->ridge, context->shared, scores->values, scores->deviations);
        return;
    }
    pa_ridge_predict(self->ridge, context->shared, self->means, self->deviations);
    for (size_t arm = 0; arm < context->arms; arm++) {
        scores->values[arm] = self->means[context->arm_ids[arm]];
        scores->deviations[arm] = self->deviations[context->arm_ids[arm]];
    }
}

static pullarm_status score_ucb(void *state, const pa_context *context, pa_scores *scores) {
    linear *self = state;
    if (!self->joiner.shape.per_arm_width)
        predict_arms(self, context, scores);
    else if (self->joiner.shape.product && is_worth_contracting(context))
        PA_TRY(predict_product(self, context, scores));
    else
        PA_TRY(predict_rows(self, context, scores));
    for (size_t arm = 0; arm < context->arms; arm++)
        scores->values[arm] += self->exploration_rate * scores->deviations[arm];
    return PULLARM_OK;
}

/* Where each arm has a model of its own, drawing xᵀθ̃ is the same as drawing θ̃, and far cheaper. */
static pullarm_status score_thompson(void *state, const pa_context *context, pa_scores *scores) {
    linear *self = state;
    if (self->joiner.shape.per_arm_width) {
        scores->kind = PA_SCORES_SAMPLED;
        weigh_arms(self, context, pa_ridge_joint_draw(self->ridge, scores->rng), scores->values);
    } else {
        scores->kind = PA_SCORES_GAUSSIAN;
        predict_arms(self, context, scores);
    }
    return PULLARM_OK;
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
    if (self->forgetting < 1)
        pa_ridge_forget(self->ridge, self->forgetting);
    if (!seen->anticipated)
        return pa_ridge_learn(self->ridge, model_of(self, seen), x, seen->reward, seen->weight);
    pa_ridge_add_reward(self->ridge, model_of(self, seen), x, seen->reward);
    return PULLARM_OK;
}

static pullarm_status update(void *state, size_t contexts) {
    (void)contexts;
    pa_ridge_settle(((linear *)state)->ridge);
    return PULLARM_OK;
}

static void transfer(void *state, pa_store *store) {
    pa_ridge_transfer(((linear *)state)->ridge, store);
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
        .init = init_function,                                                                     \
        .release = release,                                                                        \
        .score = score_function,                                                                   \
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
