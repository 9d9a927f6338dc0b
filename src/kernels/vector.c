#include "kernels/vector.h"

#include "base/memory.h"
#include "base/random.h"
#include "kernels/rows.h"

#include <string.h>

float pa_vector_at(pa_vector x, size_t column) {
    if (!x.columns)
        return x.values[column];
    size_t low = 0;
    for (size_t high = x.count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (x.columns[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return low < x.count && x.columns[low] == column ? x.values[low] : 0;
}

double pa_vector_dot(pa_vector x, const double *weights) {
    double sums[4] = {0}; /* so that the additions need not wait for each other */
    size_t i = 0;
    if (x.columns)
        for (; i + 4 <= x.count; i += 4)
            for (size_t lane = 0; lane < 4; lane++)
                sums[lane] += x.values[i + lane] * weights[x.columns[i + lane]];
    else
        for (; i + 4 <= x.count; i += 4)
            for (size_t lane = 0; lane < 4; lane++)
                sums[lane] += x.values[i + lane] * weights[i + lane];
    double sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    for (; i < x.count; i++)
        sum += x.values[i] * weights[pa_vector_column(x, i)];
    return sum;
}

uint64_t pa_vector_hash(pa_vector x, uint64_t hash) {
    for (size_t i = 0; i < x.count; i++) {
        uint32_t bits;
        memcpy(&bits, &x.values[i], sizeof bits);
        hash += x.values[i] != 0 ? pa_mix((uint64_t)pa_vector_column(x, i) << 32 | bits) : 0;
    }
    return pa_mix(hash);
}

void pa_matrix_times(const pullarm_matrix *rows, size_t count, const double *weights, double *out) {
    if (!rows->starts && rows->width) {
        pa_rows_kernels_for(pa_isa())->times(rows->values, count, rows->width, weights, out);
        return;
    }
    for (size_t r = 0; r < count; r++)
        out[r] = pa_vector_dot(pa_matrix_row(rows, r), weights);
}

void pa_vector_to_dense(pa_vector x, size_t width, float *out) {
    if (x.count && x.count == width) {
        memmove(out, x.values, width * sizeof *out);
        return;
    }
    if (x.count != width)
        memset(out, 0, width * sizeof *out);
    for (size_t i = 0; i < x.count; i++)
        out[pa_vector_column(x, i)] = x.values[i];
}

pa_vector pa_vector_compress(pa_vector x, float *values, uint32_t *columns) {
    size_t kept = 0;
    for (size_t i = 0; i < x.count; i++) { /* without a branch, which would be mispredicted */
        values[kept] = x.values[i];
        columns[kept] = (uint32_t)pa_vector_column(x, i);
        kept += x.values[i] != 0;
    }
    return (pa_vector){kept, values, columns};
}

pullarm_status pa_rows_reserve(pa_rows *rows, size_t most) {
    const size_t values = pa_rows_end(rows) + most;
    PA_TRY(PA_RESERVE(rows->starts, rows->start_capacity, rows->count + 2));
    PA_TRY(PA_RESERVE(rows->values, rows->value_capacity, values));
    return PA_RESERVE(rows->columns, rows->column_capacity, values);
}

pullarm_status pa_rows_add(pa_rows *rows, pa_vector x) {
    PA_TRY(pa_rows_reserve(rows, x.count));
    const size_t end = pa_rows_end(rows);
    pa_rows_close(rows, pa_vector_compress(x, rows->values + end, rows->columns + end).count);
    return PULLARM_OK;
}

void pa_rows_transfer(pa_rows *rows, size_t width, pa_store *store) {
    size_t count = rows->count;
    pa_store_size(store, &count, SIZE_MAX);
    if (store->loading)
        rows->count = 0;
    for (size_t row = 0; row < count && !store->status; row++) {
        size_t length = store->loading ? 0 : pa_rows_at(rows, row).count;
        pa_store_size(store, &length, width);
        if (store->loading) {
            if (!pa_store_try(store, pa_rows_reserve(rows, length)))
                return;
            pa_rows_close(rows, length);
        }
        uint32_t *columns = rows->columns + rows->starts[row];
        PA_STORE_ARRAY(store, rows->values + rows->starts[row], length);
        PA_STORE_ARRAY(store, columns, length);
        for (size_t i = 0; i < length; i++)
            pa_store_check(store, columns[i] < (i + 1 < length ? columns[i + 1] : width));
    }
}

void pa_rows_free(pa_rows *rows) {
    PA_FREE_ALL(rows->starts, rows->values, rows->columns);
    *rows = (pa_rows){0};
}
