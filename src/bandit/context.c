#include "bandit/context.h"

#include "base/memory.h"
#include "kernels/rows.h"

#include <math.h>

const pa_vector pa_constant_feature = {1, (const float[]){1}, NULL};

/* The position of the first value that is NaN or infinite, or `count`. */
static size_t first_not_finite(const float *values, size_t count) {
    enum { FEW = 64 };
    size_t at = count > FEW && pa_rows_kernels_for(pa_isa())->all_finite(values, count) ? count : 0;
    while (at < count && isfinite(values[at]))
        at++;
    return at;
}

static pullarm_status not_finite(const char *part, size_t row, size_t column, float value) {
    return PA_INVALID("%s: row %zu, feature %zu is %g; features must be finite as float32", part,
                      row, column, value);
}

static pullarm_status check_sparse_row(const pullarm_matrix *matrix, size_t row, const char *part) {
    if (matrix->starts[row + 1] < matrix->starts[row])
        return PA_INVALID("%s: the starts of rows must not decrease, as at row %zu", part, row);
    const pa_vector x = pa_matrix_row(matrix, row);
    for (size_t i = 0; i < x.count; i++) {
        if (x.columns[i] >= matrix->width || (i > 0 && x.columns[i] <= x.columns[i - 1]))
            return PA_INVALID("%s: row %zu has column %u; columns must ascend and be below %zu",
                              part, row, x.columns[i], matrix->width);
        if (!isfinite(x.values[i]))
            return not_finite(part, row, x.columns[i], x.values[i]);
    }
    return PULLARM_OK;
}

static pullarm_status check_matrix(const pullarm_matrix *matrix, size_t rows, const char *part) {
    if (matrix->width == 0 || rows == 0)
        return PULLARM_OK;
    if (!matrix->values || !matrix->starts != !matrix->columns)
        return PA_INVALID("%s: a matrix needs values, and a sparse one both columns and starts",
                          part);
    if (matrix->starts) {
        for (size_t row = 0; row < rows; row++)
            PA_TRY(check_sparse_row(matrix, row, part));
        return PULLARM_OK;
    }
    const size_t at = first_not_finite(matrix->values, rows * matrix->width);
    if (at < rows * matrix->width)
        return not_finite(part, at / matrix->width, at % matrix->width, matrix->values[at]);
    return PULLARM_OK;
}

pullarm_status pa_shape_check(const pa_shape *shape) {
    if (shape->arms == 0 || shape->arms > PA_MAX_ARMS)
        return PA_INVALID("contexts offer %zu arms; there must be 1 to %d", shape->arms,
                          PA_MAX_ARMS);
    if (shape->product && !(shape->shared_width && shape->per_arm_width))
        return PA_INVALID("a product needs both a shared vector and per-arm rows");
    if (PA_MAX(shape->shared_width, shape->per_arm_width) > PA_MAX_WIDTH ||
        pa_shape_width(shape) > PA_MAX_WIDTH)
        return PA_INVALID("contexts have %zu features; the limit is %d", pa_shape_width(shape),
                          PA_MAX_WIDTH);
    return PULLARM_OK;
}

pullarm_status pa_contexts_check(const pullarm_contexts *contexts) {
    const pa_shape shape = pa_shape_of(contexts);
    PA_TRY(pa_shape_check(&shape));
    if (contexts->count > UINT32_MAX)
        return PA_INVALID("a batch of %zu contexts is above the limit of 2^32", contexts->count);
    PA_TRY(check_matrix(&contexts->shared, contexts->count, "shared"));
    return check_matrix(&contexts->per_arm, contexts->count * contexts->arms, "per_arm");
}

void pa_shape_describe(const pa_shape *shape, pullarm_value *map) {
    pa_put_integer(map, "arms", (int64_t)shape->arms);
    pa_put_integer(map, "shared_width", (int64_t)shape->shared_width);
    pa_put_integer(map, "per_arm_width", (int64_t)shape->per_arm_width);
    pa_put_bool(map, "product", shape->product);
}

size_t pa_shape_width(const pa_shape *shape) {
    return shape->product ? shape->shared_width * shape->per_arm_width
                          : shape->shared_width + shape->per_arm_width;
}

size_t pa_coefficient_of(const pa_coefficients *coefficients, const pa_shape *shape, size_t index) {
    if (shape->product)
        return pa_coefficient_at(coefficients, index / shape->per_arm_width,
                                 index % shape->per_arm_width);
    if (index < shape->shared_width)
        return pa_coefficient_at(coefficients, index, coefficients->row_width);
    return pa_coefficient_at(coefficients, coefficients->shared_width, index - shape->shared_width);
}

pullarm_status pa_joiner_init(pa_joiner *joiner, const pa_shape *shape) {
    *joiner = (pa_joiner){.shape = *shape};
    if (!shape->shared_width || !shape->per_arm_width)
        return PULLARM_OK;
    PA_TRY(PA_ALLOC(joiner->values, pa_shape_width(shape)));
    return PA_ALLOC(joiner->columns, pa_shape_width(shape));
}

void pa_joiner_free(pa_joiner *joiner) {
    free(joiner->values);
    free(joiner->columns);
}

/* Writes factor · x from `count` on, with its columns moved up by `shift`. Returns the new count.
 */
static size_t place(pa_joiner *joiner, size_t count, pa_vector x, float factor, size_t shift) {
    for (size_t i = 0; i < x.count; i++) {
        joiner->values[count + i] = factor * x.values[i];
        joiner->columns[count + i] = (uint32_t)(shift + pa_vector_column(x, i));
    }
    return count + x.count;
}

pa_vector pa_join(pa_joiner *joiner, pa_vector shared, pa_vector row) {
    const pa_shape *shape = &joiner->shape;
    if (!joiner->values)
        return shape->per_arm_width ? row : shared;
    size_t count = 0;
    if (shape->product)
        for (size_t i = 0; i < shared.count; i++)
            count = place(joiner, count, row, shared.values[i],
                          pa_vector_column(shared, i) * shape->per_arm_width);
    else
        count = place(joiner, place(joiner, 0, shared, 1, 0), row, 1, shape->shared_width);
    return (pa_vector){count, joiner->values,
                       count == pa_shape_width(shape) ? NULL : joiner->columns};
}
