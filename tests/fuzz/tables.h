/* What every table that opens must hold to, whatever its format. */
#ifndef TESTS_FUZZ_TABLES_H
#define TESTS_FUZZ_TABLES_H

#include "bandit/policy.h"
#include "datasets.h"
#include "datasets/table.h"

/* A saved policy must make of the raw row what the run made of it. */
static inline void check_record(const pullarm_dataset *dataset, size_t index,
                                pullarm_policy *policy) {
    pullarm_value *record = NULL;
    const char **words = NULL;
    pa_row room;
    fuzz_assert(accepted(pullarm_dataset_record(dataset, index, &record)));
    fuzz_assert(accepted(PA_ALLOC(words, 2 * record->count)));
    fuzz_assert(accepted(pa_row_init(&room, &dataset->shape)));
    for (size_t i = 0; i < record->count; i++) {
        words[i] = record->items[i]->key;
        words[record->count + i] = record->items[i]->text;
    }
    const pullarm_records row = {sizeof row, 1, record->count, words, words + record->count, NULL};
    const pullarm_contexts *contexts = NULL;
    fuzz_assert(accepted(pullarm_policy_encode(policy, &row, &contexts)));
    fuzz_assert(vectors_equal(pa_matrix_row(&contexts->shared, 0),
                              pa_table_features(dataset, index, &room)));
    pa_row_free(&room);
    free(words);
    pullarm_value_destroy(record);
}

static inline void check_table(const char *options, const char *bytes, size_t length) {
    pullarm_dataset *dataset =
        open_dataset("table", options, "path", fuzz_file("table", bytes, length));
    if (dataset && dataset->shape.shared_width < 1 << 16) { /* a row's room is dense */
        pullarm_policy *policy = NULL;
        check_rows(dataset);
        fuzz_assert(accepted(pullarm_policy_create("random", NULL, &policy)));
        fuzz_assert(accepted(pa_dataset_equip(dataset, policy)));
        fuzz_assert(policy->encoding->width == dataset->shape.shared_width);
        fuzz_assert(policy->encoding->arms.count == dataset->shape.arms &&
                    dataset->shape.arms >= 2);
        for (size_t index = 0; index < PA_MIN(dataset->rows, 50); index++)
            check_record(dataset, index, policy);
        pullarm_policy_destroy(policy);
    }
    pullarm_dataset_destroy(dataset);
}

#endif
