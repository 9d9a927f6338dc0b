/* LIBSVM's format. What is read must read the same once it is written out again. */
#include "datasets.h"
#include "formats/libsvm.h"

static bool read_rows(const char *path, pa_rows *rows) {
    pa_lines lines;
    pa_cell label = pa_cell_of("");
    bool sound = accepted(pa_lines_open(&lines, path, NULL, NULL));
    while (sound && label.text)
        sound = accepted(pa_libsvm_next(&lines, rows, &label));
    pa_lines_free(&lines);
    return sound;
}

static void check_round_trip(const pa_rows *rows) {
    pa_text text = {0};
    for (size_t row = 0; row < rows->count; row++) {
        const pa_vector x = pa_rows_at(rows, row);
        check_vector(x, PA_MAX_WIDTH);
        pa_text_add(&text, "\n1");
        for (size_t i = 0; i < x.count; i++)
            pa_text_printf(&text, " %u:%.17g", x.columns[i], x.values[i]);
    }
    pa_rows again = {0};
    fuzz_assert(read_rows(fuzz_file("again", text.data, text.length), &again));
    fuzz_assert(again.count == rows->count);
    for (size_t row = 0; row < rows->count; row++)
        fuzz_assert(vectors_equal(pa_rows_at(rows, row), pa_rows_at(&again, row)));
    pa_rows_free(&again);
    pa_text_free(&text);
}

void fuzz(const char *bytes, size_t length) {
    const char *path = fuzz_file("rows", bytes, length);
    pa_rows rows = {0};
    if (read_rows(path, &rows) && rows.count)
        check_round_trip(&rows);
    pa_rows_free(&rows);
    pullarm_dataset *dataset = open_dataset("table", "", "path", path);
    if (dataset && dataset->shape.shared_width < 1 << 16) /* a row's room is dense */
        check_rows(dataset);
    pullarm_dataset_destroy(dataset);
}
