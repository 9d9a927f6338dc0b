/* The rows that a seed plays. */
#include "bandit/selector.h"
#include "base/memory.h"
#include "datasets/dataset.h"

/* A stable counting sort by each row's best arm. */
static pullarm_status sort_rows(const pullarm_dataset *dataset, uint32_t *order, size_t count) {
    const size_t arms = dataset->shape.arms;
    pa_row row;
    uint32_t *keys = NULL; /* [count] keys, [count] rows, then [arms + 1] places */
    const pullarm_status status =
        pa_row_init(&row, &dataset->shape) || PA_ALLOC(keys, 2 * count + arms + 1)
            ? PULLARM_NO_MEMORY
            : PULLARM_OK;
    if (!status) {
        uint32_t *rows = keys + count;
        uint32_t *places = rows + count;
        for (size_t i = 0; i < count; i++) {
            rows[i] = order[i];
            dataset->type->read(dataset, order[i], &row);
            pa_top_k(row.rewards, NULL, arms, 1, &keys[i]);
            places[keys[i] + 1]++;
        }
        for (size_t arm = 1; arm < arms; arm++)
            places[arm] += places[arm - 1];
        for (size_t i = 0; i < count; i++)
            order[places[keys[i]]++] = rows[i];
    }
    free(keys);
    pa_row_free(&row);
    return status;
}

pullarm_status pa_row_order(const pullarm_dataset *dataset, size_t rounds, bool sorted,
                            uint64_t seed, uint32_t **order) {
    *order = NULL;
    const bool drawn = dataset->redrawn;
    if (drawn && !sorted)
        return PULLARM_OK;
    const size_t count = drawn ? rounds : dataset->rows;
    if (count > UINT32_MAX)
        return PA_INVALID("cannot shuffle or sort %zu rows; the limit is 2^32", count);
    PA_TRY(PA_ALLOC(*order, count));
    for (uint32_t i = 0; i < count; i++)
        (*order)[i] = i;
    pa_rng rng = pa_rng_from(seed, "rows");
    pa_rng_shuffle(&rng, *order, count, drawn ? 0 : rounds);
    return sorted ? sort_rows(dataset, *order, rounds) : PULLARM_OK;
}

pullarm_status pa_dataset_redraw(const pullarm_dataset *original, uint64_t seed,
                                 pullarm_dataset **dataset) {
    pullarm_value *options;
    PA_TRY(pa_value_copy(original->options, &options));
    pa_member(options, "seed")->integer = (int64_t)seed;
    const pullarm_status status = pa_dataset_open(original->type, options, NULL, dataset);
    pullarm_value_destroy(options);
    if (!status)
        (*dataset)->redrawn = true;
    return status;
}
