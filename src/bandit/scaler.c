#include "bandit/scaler.h"

#include "base/memory.h"

#include <math.h>

pullarm_status pa_scaler_init(pa_scaler *scaler, size_t width) {
    *scaler = (pa_scaler){.width = width};
    PA_TRY(PA_ALLOC(scaler->nonzero, width));
    PA_TRY(PA_ALLOC(scaler->centres, width));
    PA_TRY(PA_ALLOC(scaler->factors, width));
    return PA_ALLOC(scaler->centred, width);
}

void pa_scaler_free(pa_scaler *scaler) {
    PA_FREE_ALL(scaler->nonzero, scaler->centres, scaler->factors, scaler->centred);
    pa_rows_free(&scaler->scaled);
}

static void list_centred(pa_scaler *scaler) {
    scaler->centred_count = 0;
    for (uint32_t j = 0; j < scaler->width; j++)
        if (scaler->centres[j] != 0)
            scaler->centred[scaler->centred_count++] = j;
}

void pa_scaler_transfer(pa_scaler *scaler, pa_store *store) {
    PA_STORE(store, scaler->seen);
    PA_STORE_ARRAY(store, scaler->nonzero, scaler->width);
    PA_STORE_ARRAY(store, scaler->centres, scaler->width);
    PA_STORE_ARRAY(store, scaler->factors, scaler->width);
    if (store->loading)
        list_centred(scaler);
}

/* Visits, in order, the features that x has or that are centred: all that can scale to non-zero. */
typedef struct walk {
    size_t in_x, in_centred;
    size_t column;
    double value;
} walk;

static inline bool step(const pa_scaler *scaler, pa_vector x, walk *at) {
    const size_t own = at->in_x < x.count ? pa_vector_column(x, at->in_x) : SIZE_MAX;
    const size_t centred =
        at->in_centred < scaler->centred_count ? scaler->centred[at->in_centred] : SIZE_MAX;
    at->column = PA_MIN(own, centred);
    if (at->column == SIZE_MAX)
        return false;
    at->value = own == at->column ? x.values[at->in_x++] : 0;
    at->in_centred += centred == at->column;
    return true;
}

void pa_scaler_observe(pa_scaler *scaler, pa_vector x) {
    scaler->seen++;
    for (walk at = {0}; step(scaler, x, &at);) {
        const size_t j = at.column;
        if (at.value != 0)
            pa_moments_add(&scaler->nonzero[j], at.value);
        if (scaler->factors[j] == 0 && at.value != scaler->centres[j])
            scaler->factors[j] = 1 / fabs(at.value - scaler->centres[j]);
    }
}

void pa_scaler_refit(pa_scaler *scaler) {
    for (size_t j = 0; j < scaler->width; j++) {
        const pa_moments *m = &scaler->nonzero[j];
        if (m->count == 0)
            continue;
        const double share = m->count / (double)scaler->seen;
        const double within = m->squares / m->count;
        const bool centre = share > 0.5;
        const double size = centre ? share * (within + (1 - share) * m->mean * m->mean)
                                   : within + m->mean * m->mean;
        scaler->centres[j] = centre ? share * m->mean : 0;
        scaler->factors[j] = size > 0 ? 1 / sqrt(size) : 0;
    }
    list_centred(scaler);
}

enum { LIMIT = 1000000 }; /* keeps the wildest outlier finite in all that follows */

static inline float scaled(const pa_scaler *scaler, size_t column, double value) {
    const double departure = value - scaler->centres[column];
    const double z = departure * scaler->factors[column];
    if (scaler->factors[column] == 0)
        return (float)((departure > 0) - (departure < 0));
    return (float)(fabs(z) <= LIMIT ? z : copysign(LIMIT, z));
}

static pullarm_status append_scaled(pa_scaler *scaler, pa_vector x) {
    pa_rows *out = &scaler->scaled;
    PA_TRY(pa_rows_reserve(out, x.count + scaler->centred_count + 1));
    float *values = out->values + pa_rows_end(out);
    uint32_t *columns = out->columns + pa_rows_end(out);
    size_t count = 0;
    for (walk at = {0}; step(scaler, x, &at); count++) {
        values[count] = scaled(scaler, at.column, at.value);
        columns[count] = (uint32_t)at.column;
    }
    values[count] = 1;
    columns[count] = (uint32_t)scaler->width;
    pa_rows_close(out, count + 1);
    return PULLARM_OK;
}

/* With every feature at hand there are no columns to merge, and the usual case vectorises. */
static void scale_full(const pa_scaler *scaler, const float *x, float *restrict values) {
    int unusual = 0;
    for (size_t j = 0; j < scaler->width; j++) {
        values[j] = (float)((x[j] - scaler->centres[j]) * scaler->factors[j]);
        unusual |= (fabsf(values[j]) >= LIMIT) | ((float)scaler->factors[j] == 0);
    }
    for (size_t j = 0; unusual && j < scaler->width; j++)
        values[j] = scaled(scaler, j, x[j]);
    values[scaler->width] = 1;
}

static pullarm_status scale_full_rows(pa_scaler *scaler, const float *rows, size_t count) {
    const size_t width = scaler->width;
    PA_TRY(pa_rows_reserve(&scaler->scaled, count * (width + 1)));
    for (size_t r = 0; r < count; r++)
        scale_full(scaler, rows + r * width, scaler->scaled.values + r * (width + 1));
    return PULLARM_OK;
}

pullarm_status pa_scale_rows(pa_scaler *scaler, pullarm_matrix *rows, size_t count) {
    if (scaler->width == 0)
        return PULLARM_OK;
    scaler->scaled.count = 0;
    if (!rows->starts) {
        PA_TRY(scale_full_rows(scaler, rows->values, count));
        *rows = (pullarm_matrix){scaler->width + 1, scaler->scaled.values, NULL, NULL};
        return PULLARM_OK;
    }
    for (size_t r = 0; r < count; r++)
        PA_TRY(append_scaled(scaler, pa_matrix_row(rows, r)));
    *rows = pa_rows_matrix(&scaler->scaled, scaler->width + 1);
    return PULLARM_OK;
}

pullarm_status pa_scale_vector(pa_scaler *scaler, pa_vector *x) {
    if (scaler->width == 0)
        return PULLARM_OK;
    scaler->scaled.count = 0;
    if (x->count == scaler->width) {
        PA_TRY(scale_full_rows(scaler, x->values, 1));
        *x = (pa_vector){scaler->width + 1, scaler->scaled.values, NULL};
        return PULLARM_OK;
    }
    PA_TRY(append_scaled(scaler, *x));
    *x = pa_rows_at(&scaler->scaled, 0);
    if (x->count == scaler->width + 1)
        x->columns = NULL;
    return PULLARM_OK;
}
