/* A user's table: packing, characters, separator, header, inference and encoding. The first byte
 * picks the options. */
#include "datasets.h"
#include "datasets/table.h"

static const char *const options[] = {
    "label: 1",
    "label: y",
    "rewards: [1, 2]",
    "label: 2, header: true, skip_lines: 1, quote: single, exact: true",
    "label: 1, header: false, decimal: comma, dates: month_first, max_categories: 2",
    "label: 1, types: {2: number, 3: date}, missing: '-1,x', not_missing: NA",
    "label: 1, types: {2: text, 3: category}, text_features: 70, dates: year_first",
    "label: 1, separator: space, quote: none, ignore: [2], member: a.csv",
};

/* A saved policy's encoding must make of the raw row what the run made of it. */
static void check_record(const pullarm_dataset *dataset, size_t index, pa_encoding *saved) {
    pullarm_value *record = NULL;
    const char **names = NULL;
    pa_cell *cells = NULL;
    pa_rows encoded = {0};
    fuzz_assert(accepted(pullarm_dataset_record(dataset, index, &record)));
    fuzz_assert(accepted(PA_ALLOC(names, record->count)));
    fuzz_assert(accepted(PA_ALLOC(cells, record->count)));
    for (size_t i = 0; i < record->count; i++) {
        names[i] = record->items[i]->key;
        cells[i] = pa_cell_trim(pa_cell_of(record->items[i]->text));
    }
    fuzz_assert(accepted(pa_encoding_match(saved, names, record->count)));
    fuzz_assert(accepted(pa_encode_onto(saved, cells, NULL, &encoded)));
    const pa_table_data *table = dataset->state;
    fuzz_assert(vectors_equal(pa_rows_at(&encoded, 0), pa_rows_at(&table->features, index)));
    pa_rows_free(&encoded);
    PA_FREE_ALL(names, cells);
    pullarm_value_destroy(record);
}

void fuzz(const char *bytes, size_t length) {
    if (length == 0)
        return;
    pullarm_dataset *dataset = open_dataset("table", options[(uint8_t)*bytes % PA_COUNT(options)],
                                            "path", fuzz_file("table", bytes + 1, length - 1));
    if (!dataset)
        return;
    check_rows(dataset);
    pa_encoding *saved = NULL;
    fuzz_assert(accepted(pa_encoding_copy(dataset->encoding, &saved)));
    fuzz_assert(saved->width == dataset->shape.shared_width);
    fuzz_assert(saved->arms.count == dataset->shape.arms && dataset->shape.arms >= 2);
    for (size_t index = 0; index < PA_MIN(dataset->rows, 50) && !saved->numbered; index++)
        check_record(dataset, index, saved);
    pa_encoding_destroy(saved);
    pullarm_dataset_destroy(dataset);
}
