/* Wide models, each with a triangle of its own over just the features that it has met.
 *
 * A feature that has always been zero is still at its prior and needs no row. Rows are handed out
 * in order of first appearance, so common features get the short ones. Scoring a sparse x reads
 * only its own rows, which on images or words are a small and cache-friendly part of the whole. */
#include "models/ridge/ridge_triangle.h"

#include "base/memory.h"
#include "kernels/rows.h"

#include <math.h>
#include <string.h>

static pa_factor *factor_of(const pa_ridge *ridge, size_t model) {
    return ((pa_factors *)ridge->inverse)->models + model;
}

static pullarm_status grow(pa_ridge *ridge, size_t models) {
    pa_factors *all = ridge->inverse;
    all->kernels = pa_triangle_kernels_for(pa_isa());
    pa_foresight_drop(&all->ahead);
    const size_t padded = ridge->width + PA_PAD_DOUBLES;
    if (ridge->models == 0 &&
        (PA_ALLOC(all->known_values, padded) || PA_ALLOC(all->f, padded) ||
         PA_ALLOC(all->v, padded) || PA_ALLOC(all->gain, padded) ||
         PA_ALLOC(all->known_rows, padded) || PA_ALLOC(all->columns, padded) ||
         PA_ALLOC(all->values, padded) || PA_ALLOC(all->tile, padded * PA_TILE_ROWS)))
        return PULLARM_NO_MEMORY;
    PA_TRY(PA_RESERVE(all->models, all->capacity, models));
    for (pa_factor *m = all->models + ridge->models; m < all->models + models; m++)
        if ((!m->triangle.d && PA_ALLOC(m->triangle.d, padded)) ||
            (!m->features && PA_ALLOC(m->features, ridge->width)) ||
            (!m->rows && PA_ALLOC(m->rows, ridge->width)))
            return PULLARM_NO_MEMORY;
    return PULLARM_OK;
}

static void release(pa_ridge *ridge) {
    pa_factors *all = ridge->inverse;
    for (size_t model = 0; model < all->capacity; model++) {
        PA_FREE_ALL(all->models[model].triangle.w, all->models[model].triangle.d,
                    all->models[model].features, all->models[model].rows);
    }
    pa_foresight_free(&all->ahead);
    PA_FREE_ALL(all->models, all->known_values, all->f, all->v, all->gain, all->known_rows,
                all->columns, all->values, all->tile, all->contraction);
}

static void transfer(pa_ridge *ridge, pa_store *store) {
    for (size_t model = 0; model < ridge->models; model++) {
        pa_factor *m = factor_of(ridge, model);
        pa_store_size(store, &m->triangle.size, ridge->width);
        const size_t size = m->triangle.size;
        if (!pa_store_try(store,
                          PA_RESERVE(m->triangle.w, m->w_capacity, pa_triangle_row(size + 1))))
            return;
        PA_STORE_ARRAY(store, m->features, size);
        PA_STORE_ARRAY(store, m->triangle.d, size);
        for (size_t i = 0; i < size; i++) {
            PA_STORE_ARRAY(store, m->triangle.w + pa_triangle_row(i), i + 1);
            const uint32_t feature = m->features[i];
            if (store->loading &&
                pa_store_check(store, feature < ridge->width && !m->rows[feature]))
                m->rows[feature] = (uint32_t)i + 1;
        }
    }
}

static pa_vector nonzero(const pa_ridge *ridge, pa_vector x) {
    pa_factors *all = ridge->inverse;
    return pa_vector_compress(x, all->values, all->columns);
}

/* Leaves Wᵀx in `f` and returns xᵀA⁻¹x. x is sparse. */
static double project(const pa_ridge *ridge, const pa_factor *m, pa_vector x) {
    pa_factors *all = ridge->inverse;
    size_t known = 0;
    double unknown = 0;
    for (size_t i = 0; i < x.count; i++) {
        const uint32_t row = m->rows[x.columns[i]];
        const double value = x.values[i];
        all->known_rows[known] = row - 1;
        all->known_values[known] = value;
        known += row != 0;
        if (!row)
            unknown += value * value;
    }
    return unknown * ridge->prior +
           all->kernels->project(&m->triangle, all->known_rows, all->known_values, known, all->f);
}

/* v = Df, padded with zeros. */
static void weigh(const pa_factors *all, const pa_triangle *triangle) {
    for (size_t j = 0; j < triangle->size + PA_PAD_DOUBLES; j++)
        all->v[j] = triangle->d[j] * all->f[j];
}

static void predict(pa_ridge *ridge, pa_vector x, double *means, double *deviations) {
    x = nonzero(ridge, x);
    const struct pa_foreseen *foreseen = pa_foresight_find(ridge, x);
    for (size_t model = 0; model < ridge->models; model++) {
        means[model] = pa_vector_dot(x, pa_ridge_visible_theta(ridge) + model * ridge->width);
        const bool known = foreseen && foreseen[model].variance > foreseen[model].least;
        deviations[model] =
            sqrt(known ? foreseen[model].variance : project(ridge, factor_of(ridge, model), x));
    }
}

static pullarm_status admit(const pa_ridge *ridge, pa_factor *m, pa_vector x) {
    pa_triangle *triangle = &m->triangle;
    size_t size = triangle->size;
    for (size_t i = 0; i < x.count; i++)
        size += !m->rows[pa_vector_column(x, i)];
    /* A model that has met a quarter of the features will meet most, and is spared the copying. */
    const size_t room = 4 * size > ridge->width ? ridge->width : size;
    PA_TRY(PA_RESERVE(triangle->w, m->w_capacity, pa_triangle_row(room + 1)));
    for (size_t i = 0; triangle->size < size; i++) {
        if (m->rows[pa_vector_column(x, i)])
            continue;
        const size_t row = triangle->size++;
        triangle->w[pa_triangle_row(row) + row] = 1;
        triangle->d[row] = ridge->prior;
        m->features[row] = (uint32_t)pa_vector_column(x, i);
        m->rows[pa_vector_column(x, i)] = (uint32_t)row + 1;
    }
    return PULLARM_OK;
}

static pullarm_status learn(pa_ridge *ridge, size_t model, pa_vector x, double reward,
                            double weight) {
    pa_factors *all = ridge->inverse;
    pa_factor *m = factor_of(ridge, model);
    const pa_triangle *triangle = &m->triangle;
    x = nonzero(ridge, x);
    PA_TRY(admit(ridge, m, x));
    project(ridge, m, x);
    weigh(all, triangle);

    double *beta = all->f;
    double alpha = 1 / weight;
    double inverse = weight;
    for (size_t j = triangle->size; j-- > 0;) {
        const double before = alpha;
        alpha += all->f[j] * all->v[j];
        beta[j] = -all->f[j] * inverse;
        inverse = 1 / alpha;
        triangle->d[j] *= before * inverse;
    }
    all->kernels->downdate(triangle, all->v, beta, all->gain);
    pa_foresight_correct(ridge, model, inverse);

    double *theta = ridge->theta + model * ridge->width;
    const double step = (reward - pa_vector_dot(x, theta)) * inverse;
    for (size_t i = 0; i < triangle->size; i++)
        theta[m->features[i]] += step * all->gain[i];
    return PULLARM_OK;
}

static void forget(pa_ridge *ridge, double factor) {
    pa_foresight_drop(&((pa_factors *)ridge->inverse)->ahead);
    for (size_t model = 0; model < ridge->models; model++) {
        const pa_triangle *triangle = &factor_of(ridge, model)->triangle;
        for (size_t j = 0; j < triangle->size; j++)
            triangle->d[j] = fmin(triangle->d[j] / factor, ridge->prior);
    }
}

static pullarm_status assign(pa_ridge *ridge, size_t model, const double *factor, size_t stride) {
    pa_factor *m = factor_of(ridge, model);
    PA_TRY(admit(ridge, m, (pa_vector){.count = ridge->width}));
    for (size_t i = 0; i < ridge->width; i++) {
        memcpy(m->triangle.w + pa_triangle_row(i), factor + i * stride, i * sizeof *factor);
        m->triangle.d[i] = factor[i * stride + i];
    }
    return PULLARM_OK;
}

/* Writes Wv over the features of `result` that have rows. */
static void scatter_product(pa_ridge *ridge, const pa_factor *m) {
    const pa_factors *all = ridge->inverse;
    all->kernels->multiply(&m->triangle, all->v, all->gain);
    for (size_t i = 0; i < m->triangle.size; i++)
        ridge->result[m->features[i]] = all->gain[i];
}

static void solve(pa_ridge *ridge, size_t model, pa_vector x) {
    const pa_factor *m = factor_of(ridge, model);
    x = nonzero(ridge, x);
    memset(ridge->result, 0, ridge->width * sizeof *ridge->result);
    for (size_t i = 0; i < x.count; i++)
        ridge->result[x.columns[i]] = ridge->prior * x.values[i];
    project(ridge, m, x);
    weigh(ridge->inverse, &m->triangle);
    scatter_product(ridge, m);
}

/* Up to PA_TILE_ROWS dense rows at once. */
static void predict_tile(const pa_ridge *ridge, const float *rows, size_t count, double *means,
                         double *deviations) {
    const pa_factors *all = ridge->inverse;
    const pa_factor *m = all->models;
    pa_tile_sums sums;
    pa_rows_kernels_for(pa_isa())->to_tile(rows, count, ridge->width, m->rows,
                                           pa_ridge_visible_theta(ridge), all->tile, &sums);
    double variances[PA_TILE_ROWS];
    all->kernels->tile_variances(&m->triangle, all->tile, variances);
    for (size_t r = 0; r < count; r++) {
        means[r] = sums.products[r];
        deviations[r] = sqrt(variances[r] + ridge->prior * sums.squares[r]);
    }
}

static void joint_predict(pa_ridge *ridge, const pullarm_matrix *rows, size_t count, double *means,
                          double *deviations) {
    if (rows->starts) {
        pa_matrix_times(rows, count, pa_ridge_visible_theta(ridge), means);
        for (size_t r = 0; r < count; r++)
            deviations[r] = sqrt(project(ridge, factor_of(ridge, 0), pa_matrix_row(rows, r)));
        return;
    }
    for (size_t r = 0; r < count; r += PA_TILE_ROWS)
        predict_tile(ridge, rows->values + r * ridge->width, PA_MIN(count - r, PA_TILE_ROWS),
                     means + r, deviations + r);
}

/* shared ⊗ e_j, for rows of `width` features */
static pa_vector spread(const pa_factors *all, pa_vector shared, size_t width, size_t j) {
    for (size_t i = 0; i < shared.count; i++)
        all->columns[i] = (uint32_t)(pa_vector_column(shared, i) * width + j);
    return (pa_vector){shared.count, shared.values, all->columns};
}

/* The contracted matrix has (shared ⊗ e_i)ᵀA⁻¹(shared ⊗ e_j) at i, j. Projecting all those vectors
 * reads W once. */
static pullarm_status product_deviations(pa_ridge *ridge, pa_vector shared,
                                         const pullarm_matrix *rows, size_t count,
                                         double *deviations) {
    pa_factors *all = ridge->inverse;
    const pa_factor *m = all->models;
    const size_t width = rows->width;
    const size_t stride = pa_round_up(width, PA_PAD_DOUBLES);
    const size_t length = pa_round_up(m->triangle.size, PA_PAD_DOUBLES);
    PA_TRY(PA_RESERVE(all->contraction, all->contraction_capacity, width * (stride + length)));
    double *matrix = all->contraction;
    double *projections = matrix + width * stride;
    double *variances = ridge->result; /* which count the features that W has no row for */
    for (size_t j = 0; j < width; j++) {
        variances[j] = project(ridge, m, spread(all, shared, width, j));
        memcpy(projections + j * length, all->f, length * sizeof *all->f);
    }
    all->kernels->covariances(&m->triangle, projections, length, width, matrix, stride);
    for (size_t j = 0; j < width; j++)
        matrix[j * stride + j] = variances[j];
    for (size_t r = 0; r < count; r++) {
        const pa_vector x = pa_matrix_row(rows, r);
        all->kernels->symmetric_times(matrix, stride, x.values, x.columns, x.count, all->gain);
        const double variance = pa_vector_dot(x, all->gain);
        deviations[r] = sqrt(variance < 0 ? 0 : variance);
    }
    return PULLARM_OK;
}

static void joint_noise(pa_ridge *ridge, pa_rng *rng) {
    const pa_factors *all = ridge->inverse;
    const pa_factor *m = all->models;
    for (size_t feature = 0; feature < ridge->width; feature++) {
        const uint32_t row = m->rows[feature];
        if (row)
            all->v[row - 1] = sqrt(m->triangle.d[row - 1]) * pa_rng_normal(rng);
        else
            ridge->result[feature] = sqrt(ridge->prior) * pa_rng_normal(rng);
    }
    scatter_product(ridge, m);
}

const pa_ridge_layout pa_ridge_triangle = {
    .lanes = 1,
    .inverse_size = sizeof(pa_factors),
    .grow = grow,
    .release = release,
    .transfer = transfer,
    .predict = predict,
    .learn = learn,
    .forget = forget,
    .assign = assign,
    .solve = solve,
    .joint_predict = joint_predict,
    .product_deviations = product_deviations,
    .joint_noise = joint_noise,
};
