/* SquareCB (Foster and Rakhlin 2020). With predicted rewards y, best arm b and K arms on offer,
 * every other arm a is played with probability 1 / (K + γ(y_b − y_a)), and b takes the rest.
 *
 * The predictions come from an online linear model whose cost is that of the non-zero features. It
 * needs no scaling: features are measured against their own usual size, rewards against their mean,
 * and gaps against the range of the rewards so far. */
#include "bandit/policy_type.h"
#include "base/memory.h"
#include "kernels/rows.h"

#include <math.h>
#include <string.h>

/* No feature counts for more than this many times its usual size. */
#define CLIP 5.0

typedef struct feature_size {
    double sum, count; /* of the magnitudes that were not zero */
} feature_size;

typedef struct squarecb {
    pa_joiner joiner;
    size_t width, models; /* the width counts an intercept, which comes last */
    double rate, gamma_scale, gamma_exponent;
    feature_size *sizes;
    double *weights, *squares; /* [models][width]; squares: Σ z² over what the model has seen */
    size_t weight_capacity, square_capacity;
    struct {
        double rounds, weight;
        double length;            /* the mean of |z|² */
        double mean, least, most; /* of the rewards */
    } seen;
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
    self->gamma_scale = pa_get_real(setup->options, "gamma_scale");
    self->gamma_exponent = pa_get_real(setup->options, "gamma_exponent");
    PA_TRY(add_arms(self, setup->shape.per_arm_width ? 1 : setup->shape.arms));
    PA_TRY(pa_joiner_init(&self->joiner, &setup->shape));
    PA_TRY(PA_ALLOC(self->sizes, self->width));
    PA_TRY(PA_ALLOC(self->values, self->width));
    PA_TRY(PA_ALLOC(self->columns, self->width));
    return PA_ALLOC(self->steps, self->width);
}

static void release(void *state) {
    squarecb *self = state;
    pa_joiner_free(&self->joiner);
    PA_FREE_ALL(self->sizes, self->weights, self->squares, self->values, self->columns,
                self->steps);
}

/* z: the non-zero features in units of their mean size, this one included, and the intercept. */
static pa_vector normalize(squarecb *self, pa_vector shared, pa_vector row, bool remember) {
    const pa_vector x =
        pa_vector_compress(pa_join(&self->joiner, shared, row), self->values, self->columns);
    for (size_t i = 0; i < x.count; i++) {
        feature_size *size = &self->sizes[x.columns[i]];
        const feature_size next = {size->sum + fabsf(x.values[i]), size->count + 1};
        const double z = x.values[i] * next.count / next.sum;
        self->values[i] = (float)PA_MAX(PA_MIN(z, CLIP), -CLIP);
        if (remember)
            *size = next;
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
static void predict(squarecb *self, const pa_context *context, double *y) {
    const bool rows = self->joiner.shape.per_arm_width;
    pa_vector z = {0};
    for (size_t arm = 0; arm < context->arms; arm++) {
        if (rows || arm == 0)
            z = normalize(self, context->shared, pa_matrix_row(&context->per_arm, arm), false);
        y[arm] =
            pa_vector_dot(z, self->weights + (rows ? 0 : pa_arm_id(context, arm)) * self->width);
    }
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    squarecb *self = state;
    double *y = scores->values;
    if (context->per_arm.width && !context->per_arm.starts)
        predict_columns(self, context, y);
    else
        predict(self, context, y);
    size_t best = 0;
    double offered = 0;
    for (size_t arm = 0; arm < context->arms; arm++)
        if (pa_is_eligible(context, arm) && (offered++ == 0 || y[arm] > y[best]))
            best = arm;
    const double range = self->seen.most - self->seen.least;
    const double round = self->seen.rounds + 1;
    const double gamma =
        self->gamma_scale *
        (self->gamma_exponent == 0.5 ? sqrt(round) : pow(round, self->gamma_exponent));
    const double top = y[best];
    double rest = 1;
    for (size_t arm = 0; arm < context->arms; arm++) {
        const bool rival = arm != best && pa_is_eligible(context, arm);
        y[arm] = rival ? 1 / (offered + (range > 0 ? gamma * ((top - y[arm]) / range) : 0)) : 0;
        rest -= y[arm];
    }
    y[best] = rest;
    scores->kind = PA_SCORES_WEIGHTS;
    return PULLARM_OK;
}

static void count_observation(squarecb *self, const pa_observation *seen, pa_vector z) {
    double length = 0;
    for (size_t i = 0; i < z.count; i++)
        length += z.values[i] * z.values[i];
    const bool first = self->seen.weight == 0;
    self->seen.weight += seen->weight;
    const double share = seen->weight / self->seen.weight;
    self->seen.length += share * (length - self->seen.length);
    self->seen.mean += share * (seen->reward - self->seen.mean);
    self->seen.least = first ? seen->reward : PA_MIN(self->seen.least, seen->reward);
    self->seen.most = first ? seen->reward : PA_MAX(self->seen.most, seen->reward);
}

/* Each weight's step falls as 1/√(Σ z²), as in AdaGrad (Duchi, Hazan and Singer 2011). The gradient
 * is taken at the new weights, so no step size or importance weight can overshoot the reward. */
static pullarm_status learn(void *state, const pa_observation *seen) {
    squarecb *self = state;
    const pa_vector z = normalize(self, seen->shared, seen->row, true);
    count_observation(self, seen, z);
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
    const double error = seen->reward - self->seen.mean - pa_vector_dot(z, weights);
    const double step = rate * error / (1 + rate * reach);
    for (size_t i = 0; i < z.count; i++)
        weights[z.columns[i]] += step * self->steps[i];
    return PULLARM_OK;
}

static pullarm_status update(void *state, size_t contexts) {
    ((squarecb *)state)->seen.rounds += (double)contexts;
    return PULLARM_OK;
}

static void transfer(void *state, pa_store *store) {
    squarecb *self = state;
    PA_STORE(store, self->seen);
    PA_STORE_ARRAY(store, self->sizes, self->width);
    PA_STORE_ARRAY(store, self->weights, self->models * self->width);
    PA_STORE_ARRAY(store, self->squares, self->models * self->width);
}

/* "theta" is [models][width] in the features' own units, with the intercept last. */
static pullarm_status inspect(void *state, const char *part, double **numbers, size_t *count) {
    const squarecb *self = state;
    if (strcmp(part, "theta") != 0)
        return PULLARM_OK;
    *count = self->models * self->width;
    PA_TRY(PA_ALLOC(*numbers, *count));
    for (size_t i = 0; i < *count; i++) {
        const feature_size *size = &self->sizes[i % self->width];
        if (i % self->width == self->width - 1)
            (*numbers)[i] = self->weights[i] + self->seen.mean;
        else if (size->count > 0)
            (*numbers)[i] = self->weights[i] * size->count / size->sum;
    }
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    {"gamma_scale", PULLARM_REAL, "10", "[0, 1e30]",
     "γ at the first round; larger is greedier, and 0 is uniform"},
    {"gamma_exponent", PULLARM_REAL, "0.5", "[0, 2]", "γ grows as the round to this power"},
    {"step_size", PULLARM_REAL, "1.0", "(0, 1e6]", "multiplies the linear model's steps"},
    {0},
};

const pa_policy_type pa_policy_squarecb = {
    .component = {"squarecb", "a fast online linear model, with exact probabilities for every arm",
                  options, NULL},
    .state_size = sizeof(squarecb),
    .init = init,
    .release = release,
    .score = score,
    .learn = learn,
    .update = update,
    .add_arms = add_arms,
    .transfer = transfer,
    .inspect = inspect,
};
