/* The approximation that keeps only A's diagonal, so that θ[i] = b[i] / A[i][i]. */
#include "base/memory.h"
#include "models/ridge/ridge_layout.h"

#include <math.h>
#include <string.h>

typedef struct diagonals {
    double *inverses; /* [models][width] */
    size_t capacity;
} diagonals;

static double *inverse_of(const pa_ridge *ridge, size_t model) {
    return ((diagonals *)ridge->inverse)->inverses + model * ridge->width;
}

static pullarm_status grow(pa_ridge *ridge, size_t models) {
    diagonals *all = ridge->inverse;
    PA_TRY(PA_RESERVE(all->inverses, all->capacity, models * ridge->width));
    for (size_t i = ridge->models * ridge->width; i < models * ridge->width; i++)
        all->inverses[i] = ridge->prior;
    return PULLARM_OK;
}

static void release(pa_ridge *ridge) { free(((diagonals *)ridge->inverse)->inverses); }

static void transfer(pa_ridge *ridge, pa_store *store) {
    PA_STORE_ARRAY(store, inverse_of(ridge, 0), ridge->models * ridge->width);
}

static double deviation(const double *inverse, pa_vector x) {
    double variance = 0;
    for (size_t i = 0; i < x.count; i++)
        variance += (double)x.values[i] * x.values[i] * inverse[pa_vector_column(x, i)];
    return sqrt(variance);
}

static void predict(pa_ridge *ridge, pa_vector x, double *means, double *deviations) {
    for (size_t model = 0; model < ridge->models; model++) {
        means[model] = pa_vector_dot(x, pa_ridge_visible_theta(ridge) + model * ridge->width);
        deviations[model] = deviation(inverse_of(ridge, model), x);
    }
}

static pullarm_status learn(pa_ridge *ridge, size_t model, pa_vector x, double reward,
                            double weight) {
    double *inverse = inverse_of(ridge, model);
    double *theta = ridge->theta + model * ridge->width;
    for (size_t i = 0; i < x.count; i++) {
        const size_t j = pa_vector_column(x, i);
        const double value = x.values[i];
        const double kept = 1 / (1 + weight * value * value * inverse[j]);
        inverse[j] *= kept;
        theta[j] = theta[j] * kept + weight * reward * value * inverse[j];
    }
    return PULLARM_OK;
}

static void forget(pa_ridge *ridge, double factor) {
    double *inverses = inverse_of(ridge, 0);
    for (size_t i = 0; i < ridge->models * ridge->width; i++)
        inverses[i] = fmin(inverses[i] / factor, ridge->prior);
}

static void solve(pa_ridge *ridge, size_t model, pa_vector x) {
    memset(ridge->result, 0, ridge->width * sizeof *ridge->result);
    for (size_t i = 0; i < x.count; i++) {
        const size_t j = pa_vector_column(x, i);
        ridge->result[j] = inverse_of(ridge, model)[j] * x.values[i];
    }
}

static void joint_predict(pa_ridge *ridge, const pullarm_matrix *rows, size_t count, double *means,
                          double *deviations) {
    pa_matrix_times(rows, count, pa_ridge_visible_theta(ridge), means);
    for (size_t r = 0; r < count; r++)
        deviations[r] = deviation(inverse_of(ridge, 0), pa_matrix_row(rows, r));
}

static pullarm_status product_deviations(pa_ridge *ridge, pa_vector shared,
                                         const pullarm_matrix *rows, size_t count,
                                         double *deviations) {
    double *contracted = ridge->result;
    memset(contracted, 0, rows->width * sizeof *contracted);
    for (size_t i = 0; i < shared.count; i++) {
        const double *inverse = inverse_of(ridge, 0) + pa_vector_column(shared, i) * rows->width;
        for (size_t j = 0; j < rows->width; j++)
            contracted[j] += (double)shared.values[i] * shared.values[i] * inverse[j];
    }
    for (size_t r = 0; r < count; r++)
        deviations[r] = deviation(contracted, pa_matrix_row(rows, r));
    return PULLARM_OK;
}

static void joint_noise(pa_ridge *ridge, pa_rng *rng) {
    for (size_t i = 0; i < ridge->width; i++)
        ridge->result[i] = sqrt(inverse_of(ridge, 0)[i]) * pa_rng_normal(rng);
}

const pa_ridge_layout pa_ridge_diagonal = {
    .lanes = 1,
    .inverse_size = sizeof(diagonals),
    .grow = grow,
    .release = release,
    .transfer = transfer,
    .predict = predict,
    .learn = learn,
    .forget = forget,
    .solve = solve,
    .joint_predict = joint_predict,
    .product_deviations = product_deviations,
    .joint_noise = joint_noise,
};
