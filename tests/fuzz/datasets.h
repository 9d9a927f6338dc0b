/* What every dataset that opens must hold to, whatever its files were. */
#ifndef TESTS_FUZZ_DATASETS_H
#define TESTS_FUZZ_DATASETS_H

#include "datasets/dataset.h"
#include "fuzzing.h"

/* NULL if it is refused. `options` is a map without its braces, to which `key` adds the path. */
static inline pullarm_dataset *open_dataset(const char *name, const char *options, const char *key,
                                            const char *path) {
    char text[256];
    pullarm_value *map = NULL;
    pullarm_dataset *dataset = NULL;
    pa_format(text, sizeof text, "{%s}", options);
    fuzz_assert(accepted(pullarm_value_parse(text, &map)));
    pa_put_string(map, key, path);
    (void)accepted(pullarm_dataset_open(name, map, fuzz_observer(1000), &dataset));
    pullarm_value_destroy(map);
    return dataset;
}

static inline void check_vector(pa_vector x, size_t width) {
    for (size_t i = 0; i < x.count; i++) {
        fuzz_assert(isfinite(x.values[i]) && pa_vector_column(x, i) < width);
        fuzz_assert(i == 0 || pa_vector_column(x, i) > pa_vector_column(x, i - 1));
    }
}

static inline bool vectors_equal(pa_vector a, pa_vector b) {
    bool equal = a.count == b.count;
    for (size_t i = 0; equal && i < a.count; i++)
        equal = a.values[i] == b.values[i] && pa_vector_column(a, i) == pa_vector_column(b, i);
    return equal;
}

static inline void check_rows(const pullarm_dataset *dataset) {
    const pa_shape *shape = &dataset->shape;
    pa_row row;
    const bool fits = accepted(pa_row_init(&row, shape));
    for (size_t index = 0; fits && index < dataset->rows; index++) {
        dataset->type->read(dataset, index, &row);
        check_vector(row.context.shared, shape->shared_width);
        for (size_t arm = 0; arm < shape->arms; arm++)
            check_vector(pa_matrix_row(&row.context.per_arm, arm), shape->per_arm_width);
        for (size_t arm = 0; arm < shape->arms; arm++)
            fuzz_assert(pa_is_eligible(&row.context, arm) == (fabs(row.rewards[arm]) <= 2e30));
    }
    pa_row_free(&row);
}

#endif
