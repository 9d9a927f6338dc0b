/* Sums A and b, writes A = LᵀEL with L unit lower triangular and E diagonal, and inverts both:
 * W = L⁻¹ and D = E⁻¹ are the factors that the ridge goes on to update. */
#include "models/ridge/ridge_batch.h"

#include "base/memory.h"
#include "kernels/gram.h"
#include "models/ridge/ridge_layout.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 32 };

/* Forming A squares the rows' condition number. A pivot this far below its diagonal entry has
 * about five digits left, and then the rows are learned one by one, which squares nothing. */
#define LEAST_PIVOT 1e-11

typedef struct batch {
    const float *rows;
    const pa_outcome *outcomes;
    size_t count, width, stride;
    double penalty;
    bool joint;
    double *matrix; /* [stride][stride]: A, then L and E, then W and D */
    double *block;  /* [BLOCK_ROWS][stride] */
    double *b, *spare;
} batch;

static bool belongs(const batch *all, size_t row, size_t model) {
    return all->joint || all->outcomes[row].arm == model;
}

static void add_scaled(double *restrict to, double scale, const double *restrict from, size_t n) {
    for (size_t i = 0; i < n; i++)
        to[i] += scale * from[i];
}

static void sum_rows(const batch *all, size_t model) {
    const pa_gram_kernels *kernels = pa_gram_kernels_for(pa_isa());
    const size_t padded = pa_round_up(all->width, PA_GRAM_PAD);
    memset(all->matrix, 0, all->stride * all->stride * sizeof *all->matrix);
    memset(all->b, 0, all->width * sizeof *all->b);
    size_t held = 0;
    for (size_t n = 0; n < all->count; n++) {
        if (!belongs(all, n, model))
            continue;
        const double root = sqrt(all->outcomes[n].weight);
        double *row = all->block + held++ * all->stride;
        for (size_t i = 0; i < all->width; i++)
            row[i] = root * all->rows[n * all->width + i];
        add_scaled(all->b, root * all->outcomes[n].reward, row, all->width);
        if (held == BLOCK_ROWS) {
            kernels->add(held, padded, all->stride, all->block, all->matrix);
            held = 0;
        }
    }
    kernels->add(held, padded, all->stride, all->block, all->matrix);
}

static bool factor(const batch *all) {
    double *diagonal = all->spare;
    for (size_t j = 0; j < all->width; j++)
        diagonal[j] = all->matrix[j * all->stride + j] += all->penalty;
    for (size_t j = all->width; j-- > 0;) {
        double *row = all->matrix + j * all->stride;
        if (!(row[j] > LEAST_PIVOT * diagonal[j]))
            return false;
        const double inverse = 1 / row[j];
        for (size_t i = j; i-- > 0;) {
            add_scaled(all->matrix + i * all->stride, -row[i] * inverse, row, i + 1);
            row[i] *= inverse;
        }
    }
    return true;
}

/* Row i of LW = I gives row i of W from the rows above it. */
static void invert(const batch *all) {
    for (size_t i = 0; i < all->width; i++) {
        double *row = all->matrix + i * all->stride;
        for (size_t j = 0; j < i; j++) {
            row[j] = -row[j];
            add_scaled(row, row[j], all->matrix + j * all->stride, j);
        }
        row[i] = 1 / row[i];
    }
}

/* θ = W D Wᵀ b */
static void set_coefficients(const batch *all, pa_ridge *ridge, size_t model) {
    double *v = all->spare;
    memcpy(v, all->b, all->width * sizeof *v);
    for (size_t i = 0; i < all->width; i++)
        add_scaled(v, all->b[i], all->matrix + i * all->stride, i);
    const size_t lanes = ridge->layout->lanes;
    const size_t offset = pa_ridge_offset(all->width, lanes, model);
    for (size_t i = 0; i < all->width; i++) {
        const double *row = all->matrix + i * all->stride;
        double theta = v[i] *= row[i];
        for (size_t j = 0; j < i; j++)
            theta += row[j] * v[j];
        ridge->theta[offset + i * lanes] = theta;
        ridge->b[offset + i * lanes] = all->b[i];
    }
}

static pullarm_status fit_model(const batch *all, pa_ridge *ridge, size_t model) {
    size_t own = 0;
    for (size_t n = 0; n < all->count; n++)
        own += belongs(all, n, model);
    if (2 * own > all->width) { /* fewer rows cost less than factoring does */
        sum_rows(all, model);
        if (factor(all)) {
            invert(all);
            set_coefficients(all, ridge, model);
            return ridge->layout->assign(ridge, model, all->matrix, all->stride);
        }
    }
    for (size_t n = 0; n < all->count; n++)
        if (belongs(all, n, model))
            PA_TRY(pa_ridge_learn(ridge, model,
                                  (pa_vector){all->width, all->rows + n * all->width, NULL},
                                  all->outcomes[n].reward, all->outcomes[n].weight));
    return PULLARM_OK;
}

pullarm_status pa_ridge_fit(const pa_ridge_setup *setup, const float *rows,
                            const pa_outcome *outcomes, size_t count, pa_ridge **ridge) {
    /* An odd number of cache lines to a row spreads a column over the whole cache. */
    const size_t stride = pa_round_up(setup->width, PA_GRAM_PAD) + PA_PAD_DOUBLES;
    batch all = {
        rows, outcomes, count, setup->width, stride, setup->penalty, .joint = setup->models == 0};
    PA_TRY(PA_ALLOC(all.matrix, pa_times(stride + BLOCK_ROWS + 2, stride)));
    all.block = all.matrix + stride * stride;
    all.b = all.block + BLOCK_ROWS * stride;
    all.spare = all.b + stride;
    pullarm_status status = pa_ridge_create(setup, ridge);
    for (size_t model = 0; !status && model < (*ridge)->models; model++)
        status = fit_model(&all, *ridge, model);
    free(all.matrix);
    if (status) {
        pa_ridge_destroy(*ridge);
        *ridge = NULL;
    }
    return status;
}
