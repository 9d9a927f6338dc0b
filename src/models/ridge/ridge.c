#include "base/memory.h"
#include "kernels/bank.h"
#include "models/ridge/ridge_layout.h"

#include <string.h>

static size_t coefficients(const pa_ridge *ridge, size_t models) {
    return pa_round_up(models, ridge->layout->lanes) * ridge->width;
}

static size_t offset(const pa_ridge *ridge, size_t model) {
    return pa_ridge_offset(ridge->width, ridge->layout->lanes, model);
}

pullarm_status pa_ridge_grow(pa_ridge *ridge, size_t models) {
    const double width = (double)ridge->width;
    const bool full = ridge->layout != &pa_ridge_diagonal;
    char what[96];
    pa_format(what, sizeof what, "a %s model of %zu features for %zu arm%s",
              full ? "full linear" : "linear", ridge->width, models, models == 1 ? "" : "s");
    const double numbers = (full ? width / 2 + 4 : 4) * width * (double)models;
    PA_TRY(pa_memory_check(numbers * sizeof(double), what));
    const size_t count = coefficients(ridge, models);
    PA_TRY(PA_RESERVE(ridge->theta, ridge->theta_capacity, count));
    PA_TRY(PA_RESERVE(ridge->b, ridge->b_capacity, count));
    if (ridge->held_theta)
        PA_TRY(PA_RESERVE(ridge->held_theta, ridge->held_capacity, count));
    PA_TRY(ridge->layout->grow(ridge, models));
    ridge->models = models;
    return PULLARM_OK;
}

static pullarm_status init(pa_ridge *ridge, const pa_ridge_setup *setup) {
    const bool small = setup->models > 0 && setup->width <= PA_BANK_MAX_WIDTH;
    ridge->layout = setup->diagonal ? &pa_ridge_diagonal
                    : small         ? &pa_ridge_bank
                                    : &pa_ridge_triangle;
    ridge->width = setup->width;
    ridge->prior = 1 / setup->penalty;
    ridge->inverse = pa_allocate(1, ridge->layout->inverse_size);
    if (!ridge->inverse)
        return PULLARM_NO_MEMORY;
    PA_TRY(pa_ridge_grow(ridge, PA_MAX(setup->models, 1)));
    return PA_ALLOC(ridge->result, ridge->width);
}

pullarm_status pa_ridge_create(const pa_ridge_setup *setup, pa_ridge **ridge) {
    PA_TRY(PA_ALLOC(*ridge, 1));
    const pullarm_status status = init(*ridge, setup);
    if (status) {
        pa_ridge_destroy(*ridge);
        *ridge = NULL;
    }
    return status;
}

void pa_ridge_destroy(pa_ridge *ridge) {
    if (!ridge)
        return;
    if (ridge->inverse)
        ridge->layout->release(ridge);
    PA_FREE_ALL(ridge->inverse, ridge->result, ridge->held_theta, ridge->b, ridge->theta, ridge);
}

void pa_ridge_transfer(pa_ridge *ridge, pa_store *store) {
    const size_t count = coefficients(ridge, ridge->models);
    PA_STORE_ARRAY(store, ridge->theta, count);
    PA_STORE_ARRAY(store, ridge->b, count);
    pa_store_flag(store, &ridge->holding);
    if (ridge->holding &&
        pa_store_try(store, PA_RESERVE(ridge->held_theta, ridge->held_capacity, count)))
        PA_STORE_ARRAY(store, ridge->held_theta, count);
    ridge->layout->transfer(ridge, store);
}

void pa_ridge_predict(pa_ridge *ridge, pa_vector x, double *means, double *deviations) {
    ridge->layout->predict(ridge, x, means, deviations);
}

double pa_ridge_mean(const pa_ridge *ridge, size_t model, pa_vector x) {
    const size_t lanes = ridge->layout->lanes;
    const double *theta = pa_ridge_visible_theta(ridge) + offset(ridge, model);
    if (lanes == 1)
        return pa_vector_dot(x, theta);
    double mean = 0;
    for (size_t i = 0; i < x.count; i++)
        mean += x.values[i] * theta[pa_vector_column(x, i) * lanes];
    return mean;
}

void pa_ridge_joint_predict(pa_ridge *ridge, const pullarm_matrix *rows, size_t count,
                            double *means, double *deviations) {
    ridge->layout->joint_predict(ridge, rows, count, means, deviations);
}

pullarm_status pa_ridge_product_deviations(pa_ridge *ridge, pa_vector shared,
                                           const pullarm_matrix *rows, size_t count,
                                           double *deviations) {
    return ridge->layout->product_deviations(ridge, shared, rows, count, deviations);
}

const double *pa_ridge_joint_theta(const pa_ridge *ridge) { return pa_ridge_visible_theta(ridge); }

const double *pa_ridge_joint_draw(pa_ridge *ridge, double noise, pa_rng *rng) {
    const double *theta = pa_ridge_joint_theta(ridge);
    ridge->layout->joint_noise(ridge, rng);
    for (size_t i = 0; i < ridge->width; i++)
        ridge->result[i] = theta[i] + noise * ridge->result[i];
    return ridge->result;
}

static void add_to_b(pa_ridge *ridge, size_t model, pa_vector x, double reward) {
    const size_t lanes = ridge->layout->lanes;
    double *b = ridge->b + offset(ridge, model);
    for (size_t i = 0; i < x.count; i++)
        b[pa_vector_column(x, i) * lanes] += reward * x.values[i];
}

pullarm_status pa_ridge_learn(pa_ridge *ridge, size_t model, pa_vector x, double reward,
                              double weight) {
    PA_TRY(ridge->layout->learn(ridge, model, x, reward, weight));
    add_to_b(ridge, model, x, weight * reward);
    return PULLARM_OK;
}

/* A reward of 0 leaves b alone, so θ remains A⁻¹b and the true reward can be added later. */
pullarm_status pa_ridge_anticipate(pa_ridge *ridge, size_t model, pa_vector x) {
    if (!ridge->holding) {
        const size_t count = coefficients(ridge, ridge->models);
        PA_TRY(PA_RESERVE(ridge->held_theta, ridge->held_capacity, count));
        memcpy(ridge->held_theta, ridge->theta, count * sizeof *ridge->theta);
        ridge->holding = true;
    }
    return ridge->layout->learn(ridge, model, x, 0, 1);
}

/* A⁻¹x, valid until the next call. */
static const double *solve(pa_ridge *ridge, size_t model, pa_vector x) {
    ridge->layout->solve(ridge, model, x);
    return ridge->result;
}

void pa_ridge_add_reward(pa_ridge *ridge, size_t model, pa_vector x, double reward) {
    if (reward == 0)
        return;
    const double *direction = solve(ridge, model, x);
    double *theta = ridge->theta + offset(ridge, model);
    for (size_t i = 0; i < ridge->width; i++)
        theta[i * ridge->layout->lanes] += reward * direction[i];
    add_to_b(ridge, model, x, reward);
}

void pa_ridge_settle(pa_ridge *ridge) { ridge->holding = false; }

void pa_ridge_forget(pa_ridge *ridge, double factor) {
    const size_t count = coefficients(ridge, ridge->models);
    for (size_t i = 0; i < count; i++)
        ridge->b[i] *= factor;
    ridge->layout->forget(ridge, factor);
}

pullarm_status pa_ridge_inspect(pa_ridge *ridge, const char *part, double **numbers,
                                size_t *count) {
    const size_t width = ridge->width;
    const bool inverse = strcmp(part, "inverse") == 0;
    const double *vector = strcmp(part, "theta") == 0 ? pa_ridge_visible_theta(ridge)
                           : strcmp(part, "b") == 0   ? ridge->b
                                                      : NULL;
    if (!inverse && !vector)
        return PULLARM_OK;
    *count = pa_times(ridge->models * width, inverse ? width : 1);
    PA_TRY(PA_ALLOC(*numbers, *count));
    const float one = 1;
    for (size_t model = 0; model < ridge->models; model++)
        for (uint32_t i = 0; i < width; i++) {
            const size_t at = model * width + i;
            if (vector)
                (*numbers)[at] = vector[offset(ridge, model) + i * ridge->layout->lanes];
            else
                memcpy(*numbers + at * width, solve(ridge, model, (pa_vector){1, &one, &i}),
                       width * sizeof **numbers);
        }
    return PULLARM_OK;
}
