/* Many models of few features. They lie side by side in vector lanes, so that one pass over a
 * triangle scores eight arms and no sum ever crosses lanes. */
#include "base/memory.h"
#include "kernels/bank.h"
#include "models/ridge/ridge_layout.h"

#include <math.h>

typedef struct banks {
    const pa_bank_kernels *kernels;
    double *factors;
    size_t capacity;
} banks;

static size_t factor_count(const pa_ridge *ridge, size_t models) {
    return pa_round_up(models, PA_BANK_LANES) / PA_BANK_LANES * pa_bank_entry(ridge->width, 0);
}

static pa_bank bank_of(const pa_ridge *ridge, double *theta, size_t model) {
    const banks *all = ridge->inverse;
    const size_t first = model - model % PA_BANK_LANES;
    return (pa_bank){ridge->width, all->factors + factor_count(ridge, first),
                     theta + first * ridge->width};
}

/* The model's own lane of its bank's factor. */
static double *factor_of(const pa_ridge *ridge, size_t model) {
    return bank_of(ridge, ridge->theta, model).factor + model % PA_BANK_LANES;
}

static const float *dense(const pa_ridge *ridge, pa_vector x, float *room) {
    if (x.count == ridge->width)
        return x.values;
    pa_vector_to_dense(x, ridge->width, room);
    return room;
}

static pullarm_status grow(pa_ridge *ridge, size_t models) {
    banks *all = ridge->inverse;
    /* An update is a chain of divisions for one lane. With 512 bits those were measured to be as
     * fast on an EPYC, and up to 40% slower on a Xeon. */
    all->kernels = pa_bank_kernels_for(PA_MIN(pa_isa(), PA_AVX2));
    PA_TRY(PA_RESERVE(all->factors, all->capacity, factor_count(ridge, models)));
    for (size_t model = ridge->models; model < models; model++)
        for (size_t j = 0; j < ridge->width; j++)
            factor_of(ridge, model)[pa_bank_entry(j, j)] = ridge->prior;
    return PULLARM_OK;
}

static void release(pa_ridge *ridge) { free(((banks *)ridge->inverse)->factors); }

static void transfer(pa_ridge *ridge, pa_store *store) {
    PA_STORE_ARRAY(store, ((banks *)ridge->inverse)->factors, factor_count(ridge, ridge->models));
}

static void predict(pa_ridge *ridge, pa_vector x, double *means, double *deviations) {
    float room[PA_BANK_MAX_WIDTH];
    const float *values = dense(ridge, x, room);
    for (size_t model = 0; model < ridge->models; model += PA_BANK_LANES) {
        const pa_bank bank = bank_of(ridge, pa_ridge_visible_theta(ridge), model);
        ((banks *)ridge->inverse)
            ->kernels->predict(&bank, values, means + model, deviations + model);
    }
}

static pullarm_status learn(pa_ridge *ridge, size_t model, pa_vector x, double reward,
                            double weight) {
    float room[PA_BANK_MAX_WIDTH];
    const pa_bank bank = bank_of(ridge, ridge->theta, model);
    ((banks *)ridge->inverse)
        ->kernels->update(&bank, model % PA_BANK_LANES, dense(ridge, x, room), reward, weight);
    return PULLARM_OK;
}

static void forget(pa_ridge *ridge, double factor) {
    for (size_t model = 0; model < ridge->models; model++)
        for (size_t j = 0; j < ridge->width; j++) {
            double *d = factor_of(ridge, model) + pa_bank_entry(j, j);
            *d = fmin(*d / factor, ridge->prior);
        }
}

static pullarm_status assign(pa_ridge *ridge, size_t model, const double *factor, size_t stride) {
    for (size_t i = 0; i < ridge->width; i++)
        for (size_t j = 0; j <= i; j++)
            factor_of(ridge, model)[pa_bank_entry(i, j)] = factor[i * stride + j];
    return PULLARM_OK;
}

static void solve(pa_ridge *ridge, size_t model, pa_vector x) {
    float room[PA_BANK_MAX_WIDTH];
    const float *values = dense(ridge, x, room);
    const double *factor = factor_of(ridge, model);
    for (size_t j = ridge->width; j-- > 0;) {
        double f = values[j];
        for (size_t i = j + 1; i < ridge->width; i++)
            f += values[i] * factor[pa_bank_entry(i, j)];
        ridge->result[j] = f * factor[pa_bank_entry(j, j)];
        for (size_t i = j + 1; i < ridge->width; i++)
            ridge->result[i] += factor[pa_bank_entry(i, j)] * ridge->result[j];
    }
}

const pa_ridge_layout pa_ridge_bank = {
    .lanes = PA_BANK_LANES,
    .inverse_size = sizeof(banks),
    .grow = grow,
    .release = release,
    .transfer = transfer,
    .predict = predict,
    .learn = learn,
    .forget = forget,
    .assign = assign,
    .solve = solve,
};
