/* What tells stored results whether their data has changed. */
#include "base/random.h"
#include "datasets/dataset.h"

enum { LAZY_ROWS = 256 };

static uint64_t hash_vector(pa_vector x, uint64_t hash) {
    hash = pa_hash(x.values, x.count * sizeof *x.values, hash);
    return x.columns ? pa_hash(x.columns, x.count * sizeof *x.columns, hash) : hash;
}

static uint64_t hash_arms(const pa_context *context) {
    uint64_t hash = 0;
    for (size_t arm = 0; context->per_arm.width && arm < context->arms; arm++)
        hash = hash_vector(pa_matrix_row(&context->per_arm, arm), hash);
    return hash;
}

pullarm_status pa_dataset_checksum(const pullarm_dataset *dataset, uint64_t *checksum) {
    const size_t rows = dataset->rows;
    const size_t step = dataset->type->lazy ? (rows - 1) / LAZY_ROWS + 1 : 1;
    pullarm_matrix hashed = {0}; /* the arms' rows, which may be the same in every context */
    uint64_t arms = 0;
    pa_row row;
    pullarm_status status = pa_row_init(&row, &dataset->shape);
    *checksum = rows;
    for (size_t turn = 0; turn <= (rows - 1) / step && !status; turn++) {
        dataset->type->read(dataset, turn * step, &row);
        status = row.status;
        const pullarm_matrix *per_arm = &row.context.per_arm;
        if (per_arm->values == row.per_arm_room || per_arm->values != hashed.values ||
            per_arm->starts != hashed.starts)
            arms = hash_arms(&row.context);
        hashed = *per_arm;
        *checksum = hash_vector(row.context.shared, *checksum + arms);
        *checksum = pa_hash(row.rewards, row.context.arms * sizeof *row.rewards, *checksum);
    }
    pa_row_free(&row);
    return status;
}
