#include "bandit/scaler.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

/* In deviations: where a value is left out of the statistics, and where a scaled one is clipped. */
enum { OUTLIER = 6, LIMIT = 10 };
/* Each uncovers the outliers that larger ones had hidden. */
enum { MOST_PASSES = 4 };

pullarm_status pa_scaler_init(pa_scaler *scaler, size_t width) {
    *scaler = (pa_scaler){.width = width, .unknown = width};
    PA_TRY(PA_ALLOC(scaler->centres, width));
    PA_TRY(PA_ALLOC(scaler->factors, width));
    return PA_ALLOC(scaler->centred, width);
}

void pa_scaler_free(pa_scaler *scaler) {
    PA_FREE_ALL(scaler->centres, scaler->factors, scaler->centred);
    pa_rows_free(&scaler->scaled);
}

static void take_stock(pa_scaler *scaler) {
    scaler->centred_count = scaler->unknown = 0;
    for (uint32_t j = 0; j < scaler->width; j++) {
        scaler->unknown += scaler->factors[j] == 0;
        if (scaler->centres[j] != 0)
            scaler->centred[scaler->centred_count++] = j;
    }
}

void pa_scaler_transfer(pa_scaler *scaler, pa_store *store) {
    if (store->format == 1) /* the features' running moments */
        pa_store_skip(store, scaler->width * sizeof(pa_moments));
    PA_STORE_ARRAY(store, scaler->centres, scaler->width);
    PA_STORE_ARRAY(store, scaler->factors, scaler->width);
    if (store->loading)
        take_stock(scaler);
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
    for (walk at = {0}; scaler->unknown && step(scaler, x, &at);) {
        const size_t j = at.column;
        if (scaler->factors[j] == 0 && at.value != scaler->centres[j]) {
            scaler->factors[j] = 1 / fabs(at.value - scaler->centres[j]);
            scaler->unknown--;
        }
    }
}

/* The moments of each feature's non-zero values, but for those that `before` makes outliers.
 * Returns how many values that is. */
static size_t measure(const pa_vector *rows, size_t count, const pa_moments *before,
                      pa_moments *moments) {
    size_t used = 0;
    for (const pa_vector *x = rows; x < rows + count; x++)
        for (size_t i = 0; i < x->count; i++) {
            const size_t j = pa_vector_column(*x, i);
            const double departure = x->values[i] - before[j].mean;
            if (x->values[i] != 0 &&
                departure * departure * before[j].count <= OUTLIER * OUTLIER * before[j].squares) {
                pa_moments_add(&moments[j], x->values[i]);
                used++;
            }
        }
    return used;
}

static void set_scale(pa_scaler *scaler, size_t j, const pa_moments *nonzero, size_t rows) {
    const double share = nonzero->count / (double)rows;
    const double within = nonzero->squares / nonzero->count;
    const double mean = nonzero->mean;
    const bool centre = share > 0.5;
    const double size =
        centre ? share * (within + (1 - share) * mean * mean) : within + mean * mean;
    scaler->centres[j] = centre ? share * mean : 0;
    scaler->factors[j] = size > 0 ? 1 / sqrt(size) : 0;
}

pullarm_status pa_scaler_fit(pa_scaler *scaler, const pa_vector *rows, size_t count) {
    const size_t width = scaler->width;
    pa_moments *moments; /* of the last pass, of the one before, and of the first */
    PA_TRY(PA_ALLOC(moments, 3 * width));
    pa_moments *before = moments + width;
    pa_moments *all = before + width;
    const size_t all_used = measure(rows, count, before, all);
    size_t used = all_used;
    memcpy(moments, all, width * sizeof *moments);
    for (size_t pass = 1, last = 0; pass < MOST_PASSES && used != last; pass++) {
        last = used;
        memcpy(before, moments, width * sizeof *moments);
        memset(moments, 0, width * sizeof *moments);
        used = measure(rows, count, before, moments);
    }
    for (size_t j = 0; j < width; j++)
        if (moments[j].count > 0)
            set_scale(scaler, j, &moments[j], count - (size_t)(all[j].count - moments[j].count));
    take_stock(scaler);
    for (size_t r = 0; r < count && used < all_used; r++) /* outliers may be all that varies */
        pa_scaler_observe(scaler, rows[r]);
    free(moments);
    return PULLARM_OK;
}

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
