/* Views of feature vectors, dense or sparse. They own nothing. */
#ifndef PA_KERNELS_VECTOR_H
#define PA_KERNELS_VECTOR_H

#include "base/store.h"
#include "pullarm/context.h"

enum { PA_MAX_WIDTH = 1 << 26 };

typedef struct pa_vector {
    size_t count; /* of values: the width, when dense */
    const float *values;
    const uint32_t *columns; /* ascending; NULL when dense */
} pa_vector;

static inline size_t pa_vector_column(pa_vector x, size_t i) {
    return x.columns ? x.columns[i] : i;
}

static inline pa_vector pa_matrix_row(const pullarm_matrix *matrix, size_t row) {
    if (matrix->width == 0)
        return (pa_vector){0};
    if (!matrix->starts)
        return (pa_vector){matrix->width, matrix->values + row * matrix->width, NULL};
    const size_t start = matrix->starts[row];
    return (pa_vector){matrix->starts[row + 1] - start, matrix->values + start,
                       matrix->columns + start};
}

/* The rows from `first` on. */
static inline pullarm_matrix pa_matrix_from(pullarm_matrix matrix, size_t first) {
    if (matrix.starts)
        matrix.starts += first;
    else if (matrix.width)
        matrix.values += first * matrix.width;
    return matrix;
}

float pa_vector_at(pa_vector x, size_t column);
double pa_vector_dot(pa_vector x, const double *weights);
/* Continues a hash. It is the same for a dense vector and its sparse form. */
uint64_t pa_vector_hash(pa_vector x, uint64_t hash);
/* out[r] = row r · weights */
void pa_matrix_times(const pullarm_matrix *rows, size_t count, const double *weights, double *out);

/* Writes all `width` values. */
void pa_vector_to_dense(pa_vector x, size_t width, float *out);

/* Copies the non-zero values into arrays with room for x.count, and returns a view of them. */
pa_vector pa_vector_compress(pa_vector x, float *values, uint32_t *columns);

/* Arms that have rows may come and go without end. What is kept about each wraps around. */
static inline size_t pa_arm_slot(size_t arm, bool has_row) {
    return has_row ? arm % (1 << 15) : arm;
}

/* A growing sparse matrix that owns its rows; start from {0}. */
typedef struct pa_rows {
    size_t count;
    size_t *starts;
    float *values;
    uint32_t *columns;
    size_t start_capacity, value_capacity, column_capacity;
} pa_rows;

/* Makes room for a row of up to `most` values, to be written from pa_rows_end on. */
pullarm_status pa_rows_reserve(pa_rows *rows, size_t most);
static inline size_t pa_rows_end(const pa_rows *rows) {
    return rows->count ? rows->starts[rows->count] : 0;
}
/* Ends the row so written. */
static inline void pa_rows_close(pa_rows *rows, size_t length) {
    rows->starts[rows->count + 1] = pa_rows_end(rows) + length;
    rows->count++;
}
/* Appends the non-zero values of x. */
pullarm_status pa_rows_add(pa_rows *rows, pa_vector x);

static inline pa_vector pa_rows_at(const pa_rows *rows, size_t row) {
    const size_t start = rows->starts[row];
    return (pa_vector){rows->starts[row + 1] - start, rows->values + start, rows->columns + start};
}
static inline pullarm_matrix pa_rows_matrix(const pa_rows *rows, size_t width) {
    return (pullarm_matrix){width, rows->values, rows->columns, rows->starts};
}

void pa_rows_transfer(pa_rows *rows, size_t width, pa_store *store);
void pa_rows_free(pa_rows *rows);

#endif
