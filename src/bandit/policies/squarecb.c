/* SquareCB (Foster and Rakhlin 2020). With predicted rewards y, best arm b and K arms on offer,
 * every other arm a is played with probability 1 / (K + γ(y_b − y_a)), and b takes the rest.
 *
 * The predictions come from an online linear model whose cost is that of the non-zero features. It
 * needs no scaling: features are measured against their own usual size, rewards against their mean,
 * and gaps against the range of the rewards so far. Outliers among the rewards are drawn in, and an
 * arm that is owed pulls has no gap. */
#include "bandit/exploration.h"
#include "base/memory.h"
#include "kernels/rows.h"

#include <math.h>
#include <string.h>

/* No feature counts for more than this many times its usual size. */
#define CLIP 5.0
/* Nor for more than this many in setting that size. */
#define SIZE_CLIP 100.0

typedef struct feature_size {
    double sum, count; /* of the magnitudes that were not zero */
} feature_size;

typedef struct squarecb {
    pa_joiner joiner;
    size_t width, models; /* the width counts an intercept, which comes last */
    double rate;
    pa_gamma gamma;
    feature_size *sizes;
    double *weights, *squares; /* [models][width]; squares: Σ z² over what the model has seen */
    size_t weight_capacity, square_capacity;
    struct {
        double rounds, weight;
        double length; /* the mean of |z|² */
        double mean;   /* of the rewards */
    } seen;
    pa_rewards rewards;
    pa_payouts payouts;
    pa_errors errors;
    float *values; /* the latest z */
    uint32_t *columns;
    double *steps;
} squarecb;

static pullarm_status add_arms(void *state, size_t models) {
    squarecb *self = state;
    const size_t count = pa_times(models, self->width);
    PA_TRY(pa_memory_check(2.0 * (double)count * sizeof(double), "a model for each arm"));
    PA_TRY(PA_RESERVE(self->weights, self->weight_capacity, count));
    PA_TRY(PA_RESERVE(self->squares, self->square_capacity, count));
    self->models = models;
    return PULLARM_OK;
}

static pullarm_status init(void *state, const pa_policy_setup *setup) {
    squarecb *self = state;
    self->width = pa_shape_width(&setup->shape) + 1;
    self->rate = pa_get_real(setup->options, "step_size");
    self->gamma = pa_gamma_of(setup->options);
    pa_payouts_init(&self->payouts, setup);
    PA_TRY(add_arms(self, setup->shape.per_arm_width ? 1 : setup->shape.arms));
    PA_TRY(pa_joiner_init(&self->joiner, &setup->shape));
    PA_TRY(PA_ALLOC(self->sizes, self->width));
    PA_TRY(PA_ALLOC(self->values, self->width));
    PA_TRY(PA_ALLOC(self->columns, self->width));
    return PA_ALLOC(self->steps, self->width);
}

static void release(void *state) {
    squarecb *self = state;
    pa_payouts_free(&self->payouts);
    pa_joiner_free(&self->joiner);
    PA_FREE_ALL(self->sizes, self->weights, self->squares, self->values, self->columns,
                self->steps);
}

/* The first value is held to the second, as each later one is to their mean. */
static void add_size(feature_size *size, double value) {
    if (size->count == 1)
        size->sum = PA_MIN(size->sum, SIZE_CLIP * value);
    const bool wild = size->count > 0 && value * size->count > SIZE_CLIP * size->sum;
    size->sum += wild ? SIZE_CLIP * size->sum / size->count : value;
    size->count++;
}

/* z: the non-zero features in units of their mean size, this one included, and the intercept. */
static pa_vector normalize(squarecb *self, pa_vector shared, pa_vector row, bool remember) {
    const pa_vector x =
        pa_vector_compress(pa_join(&self->joiner, shared, row), self->values, self->columns);
    for (size_t i = 0; i < x.count; i++) {
        feature_size *size = &self->sizes[x.columns[i]];
        const double magnitude = fabsf(x.values[i]);
        const double z = x.values[i] * (size->count + 1) / (size->sum + magnitude);
        self->values[i] = (float)PA_MAX(PA_MIN(z, CLIP), -CLIP);
        if (remember)
            add_size(size, magnitude);
    }
    self->values[x.count] = 1;
    self->columns[x.count] = (uint32_t)self->width - 1;
    return (pa_vector){x.count + 1, self->values, self->columns};
}

/* Dense rows go a column at a time, across the arms, and their product with the shared vector is
 * never built. Leaves out the terms that are the same for every arm. */
static void predict_columns(const squarecb *self, const pa_context *context, double *y) {
    enum { BLOCK = 256 };
    const pa_shape *shape = &self->joiner.shape;
    const pa_rows_kernels *kernels = pa_rows_kernels_for(pa_isa());
    const float one = 1;
    const pa_vector factors = shape->product ? context->shared : (pa_vector){1, &one, NULL};
    const size_t width = shape->per_arm_width;
    const size_t offset = shape->product ? 0 : shape->shared_width;
    float column[BLOCK] = {0};
    memset(y, 0, pa_round_up(context->arms, PA_PAD_DOUBLES) * sizeof *y);
    for (size_t first = 0; first < context->arms; first += BLOCK) {
        const size_t count = PA_MIN(context->arms - first, BLOCK);
        for (size_t j = 0; j < width; j++) {
            for (size_t r = 0; r < count; r++)
                column[r] = context->per_arm.values[(first + r) * width + j];
            for (size_t i = 0; i < factors.count; i++) {
                const size_t at = offset + pa_vector_column(factors, i) * width + j;
                const feature_size size = self->sizes[at];
                const pa_relative_term term = {factors.values[i], self->weights[at], size.count + 1,
                                               size.sum, CLIP};
                if (term.factor != 0 && term.sum > 0) /* or else it has no weight yet */
                    kernels->add_term(column, count, &term, y + first);
            }
        }
    }
}

/* Leaves out the mean reward, which all arms share. */
static void predict_arms(squarecb *self, const pa_context *context, double *y) {
    const bool rows = self->joiner.shape.per_arm_width;
    pa_vector z = {0};
    for (size_t arm = 0; arm < context->arms; arm++) {
        if (rows || arm == 0)
            z = normalize(self, context->shared, pa_matrix_row(&context->per_arm, arm), false);
        y[arm] =
            pa_vector_dot(z, self->weights + (rows ? 0 : pa_arm_id(context, arm)) * self->width);
    }
}

/* The deviation is that of a regression on each feature alone. */
static pullarm_status predict(void *state, const pa_context *context, double *means,
                              double *deviations) {
    squarecb *self = state;
    const bool rows = self->joiner.shape.per_arm_width;
    for (size_t arm = 0; arm < context->arms; arm++) {
        const pa_vector z =
            normalize(self, context->shared, pa_matrix_row(&context->per_arm, arm), false);
        const size_t first = (rows ? 0 : pa_arm_id(context, arm)) * self->width;
        double leverage = 0;
        for (size_t i = 0; i < z.count; i++)
            leverage += z.values[i] * z.values[i] / (self->squares[first + z.columns[i]] + 1);
        means[arm] = self->seen.mean + pa_vector_dot(z, self->weights + first);
        deviations[arm] = pa_errors_size(&self->errors) * sqrt(leverage);
    }
    return PULLARM_OK;
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    squarecb *self = state;
    double *y = scores->values;
    if (context->per_arm.width && !context->per_arm.starts)
        predict_columns(self, context, y);
    else
        predict_arms(self, context, y);
    pa_weigh_gaps(pa_gamma_at(self->gamma, self->seen.rounds + 1), &self->rewards, &self->payouts,
                  context, scores);
    return PULLARM_OK;
}

static void count_observation(squarecb *self, double reward, double weight, pa_vector z) {
    double length = 0;
    for (size_t i = 0; i < z.count; i++)
        length += z.values[i] * z.values[i];
    self->seen.weight += weight;
    const double share = weight / self->seen.weight;
    self->seen.length += share * (length - self->seen.length);
    self->seen.mean += share * (reward - self->seen.mean);
}

/* Each weight's step falls as 1/√(Σ z²), as in AdaGrad (Duchi, Hazan and Singer 2011). The gradient
 * is taken at the new weights, so no step size or importance weight can overshoot the reward. */
static pullarm_status learn(void *state, const pa_observation *seen) {
    squarecb *self = state;
    const pa_vector z = normalize(self, seen->shared, seen->row, true);
    pa_rewards_add(&self->rewards, seen->reward, seen->weight);
    PA_TRY(pa_payouts_add(&self->payouts, &self->rewards, seen));
    const double reward = pa_believed(&self->rewards, seen->reward);
    count_observation(self, reward, seen->weight, z);
    const size_t first = (self->joiner.shape.per_arm_width ? 0 : seen->arm) * self->width;
    double *weights = self->weights + first;
    double *squares = self->squares + first;
    double reach = 0; /* how far the prediction moves for each unit of `steps` */
    for (size_t i = 0; i < z.count; i++) {
        const double value = z.values[i];
        const double sum = squares[z.columns[i]] += seen->weight * value * value;
        self->steps[i] = sum > 0 ? value / sqrt(sum) : 0;
        reach += self->steps[i] * value;
    }
    const double rate = seen->weight * self->rate / sqrt(self->seen.length);
    const double error = reward - self->seen.mean - pa_vector_dot(z, weights);
    pa_errors_add(&self->errors, error, seen->weight);
    const double step = rate * error / (1 + rate * reach);
    for (size_t i = 0; i < z.count; i++)
        weights[z.columns[i]] += step * self->steps[i];
    return PULLARM_OK;
}

static pullarm_status update(void *state, size_t contexts) {
    ((squarecb *)state)->seen.rounds += (double)contexts;
    return PULLARM_OK;
}

/* Format 1 kept only the least and the largest reward. */
static void migrate_rewards(squarecb *self, pa_store *store) {
    double ends[2] = {0};
    PA_STORE(store, ends);
    for (size_t i = 0; i < 2 && self->seen.weight > 0; i++)
        pa_rewards_add(&self->rewards, ends[i], self->seen.weight / 2);
}

static void transfer(void *state, pa_store *store) {
    squarecb *self = state;
    PA_STORE(store, self->seen);
    if (store->format == 1) {
        migrate_rewards(self, store);
    } else {
        PA_STORE(store, self->rewards);
        PA_STORE(store, self->errors);
        pa_payouts_transfer(&self->payouts, store);
    }
    PA_STORE_ARRAY(store, self->sizes, self->width);
    PA_STORE_ARRAY(store, self->weights, self->models * self->width);
    PA_STORE_ARRAY(store, self->squares, self->models * self->width);
}

/* In the features' own units. `at` counts through [models][width], with the intercept last. */
static double theta_at(const squarecb *self, size_t at) {
    const feature_size *size = &self->sizes[at % self->width];
    if (at % self->width == self->width - 1)
        return self->weights[at] + self->seen.mean;
    return size->count > 0 ? self->weights[at] * size->count / size->sum : 0;
}

static void coefficients(void *state, pa_coefficients *out) {
    const squarecb *self = state;
    const size_t length = pa_coefficients_length(out);
    for (size_t model = 0; model < self->models; model++)
        for (size_t j = 0; j < self->width; j++) {
            const size_t place =
                j + 1 < self->width ? pa_coefficient_of(out, &self->joiner.shape, j) : length - 1;
            out->numbers[model * length + place] += theta_at(self, model * self->width + j);
        }
}

static pullarm_status inspect(void *state, const char *part, double **numbers, size_t *count) {
    const squarecb *self = state;
    if (strcmp(part, "theta") != 0)
        return PULLARM_OK;
    *count = self->models * self->width;
    PA_TRY(PA_ALLOC(*numbers, *count));
    for (size_t at = 0; at < *count; at++)
        (*numbers)[at] = theta_at(self, at);
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    PA_GAMMA_OPTIONS,
    {"step_size", PULLARM_REAL, "1.0", "(0, 1e6]", "multiplies the linear model's steps"},
    {0},
};

const pa_policy_type pa_policy_squarecb = {
    .component = {"squarecb", "a fast online linear model, with exact probabilities for every arm",
                  options, NULL},
    .state_size = sizeof(squarecb),
    .reads_order = true,
    .init = init,
    .release = release,
    .score = score,
    .predict = predict,
    .learn = learn,
    .update = update,
    .add_arms = add_arms,
    .transfer = transfer,
    .coefficients = coefficients,
    .inspect = inspect,
};
