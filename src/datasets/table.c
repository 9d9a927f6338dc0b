/* A user's own table, with a label or a column of rewards for each arm. */
#include "datasets/table.h"

#include "base/file.h"
#include "base/number.h"
#include "formats/csv/table.h"
#include "formats/libsvm.h"

static pullarm_status load(pullarm_dataset *dataset, pa_lines *lines,
                           const pullarm_observer *observer) {
    const pullarm_value *options = dataset->options;
    PA_TRY(pa_lines_open(lines, pa_get_string(options, "path"), pa_get_string(options, "member"),
                         NULL));
    if (pa_has(options, "name"))
        pa_source_rename(lines->source, dataset->name);
    bool libsvm = false;
    if (pa_is(options, "separator", "auto"))
        PA_TRY(pa_libsvm_recognise(lines, &libsvm));
    return libsvm ? pa_load_libsvm(dataset, lines, observer)
                  : pa_load_separated(dataset, lines, observer);
}

static pullarm_status open_table(pullarm_dataset *dataset, const pullarm_observer *observer) {
    const char *path = pa_get_string(dataset->options, "path");
    const char *name = pa_get_string(dataset->options, "name");
    if (!name)
        name = strcmp(path, "-") == 0 ? "standard input" : pa_path_base(path);
    dataset->name = pa_copy_text(name, strlen(name));
    if (!dataset->name)
        return PULLARM_NO_MEMORY;
    if (pa_has(dataset->options, "label") && pa_has(dataset->options, "rewards"))
        return PA_INVALID("a table has either a label or columns of rewards, not both");
    pa_lines lines;
    const pullarm_status status = load(dataset, &lines, observer);
    pa_lines_free(&lines);
    PA_TRY(status);
    dataset->shape =
        (pa_shape){.shared_width = dataset->encoding->width, .arms = dataset->encoding->arms.count};
    if (dataset->shape.shared_width == 0)
        pa_notice(observer,
                  "no column is left as a feature, so policies can only find the arm that "
                  "is best overall");
    return pullarm_dataset_standardize(dataset);
}

static void release_table(void *state) {
    pa_table_data *self = state;
    pa_rows_free(&self->features);
    pa_sheet_free(&self->sheet);
    PA_FREE_ALL(self->labels, self->rewards);
}

static void read_table(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const pa_table_data *self = dataset->state;
    if (dataset->shape.shared_width)
        row->context.shared = pa_rows_at(&self->features, index);
    if (self->rewards)
        row->rewards = self->rewards + index * dataset->shape.arms;
    else
        pa_row_reward_label(row, self->labels[index]);
}

static void prefetch_table(const pullarm_dataset *dataset, size_t index) {
    const pa_table_data *self = dataset->state;
    __builtin_prefetch(self->features.values + self->features.starts[index]);
    __builtin_prefetch(self->features.columns + self->features.starts[index]);
}

static void put_numbered(const pa_encoding *encoding, pa_vector x, pullarm_value *map) {
    for (size_t i = 0; i < x.count; i++) {
        char name[PA_NUMBER_SIZE];
        char value[PA_NUMBER_SIZE];
        double back = 0;
        pa_format(name, sizeof name, "%zu", x.columns[i] + encoding->first_number);
        for (int digits = 6; digits <= 9 && (digits == 6 || (float)back != x.values[i]); digits++)
            pa_parse_real(value, pa_format(value, sizeof value, "%.*g", digits, x.values[i]),
                          &back);
        pa_put_string(map, name, value);
    }
}

static pullarm_status table_record(const pullarm_dataset *dataset, size_t index,
                                   pullarm_value *map) {
    const pa_table_data *self = dataset->state;
    const pa_encoding *encoding = dataset->encoding;
    if (self->sheet.count == 0) {
        put_numbered(encoding, pa_rows_at(&self->features, index), map);
        return PULLARM_OK;
    }
    pa_cell *cells;
    PA_TRY(PA_ALLOC(cells, encoding->column_count));
    pa_csv_record_split(pa_sheet_at(&self->sheet, index), cells, encoding->column_count);
    for (size_t i = 0; i < encoding->column_count; i++)
        if (encoding->columns[i].width)
            pa_put(map, encoding->columns[i].name,
                   pa_encoding_is_missing(encoding, cells[i])
                       ? pa_value_new(PULLARM_NULL)
                       : pa_value_new_string(cells[i].text, cells[i].length));
    free(cells);
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    {"path", PULLARM_STRING, NULL, NULL,
     "the file, which may be compressed, or - for standard input"},
    {"label", PULLARM_STRING | PULLARM_INTEGER | PULLARM_NULL, "null", NULL,
     "the column of right answers, by name or by number from 1"},
    {"rewards", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "in place of a label: for each arm, the column of its rewards"},
    {"max_arms", PULLARM_INTEGER, "1000", "[2, 16777216]", "refuse a label with more values"},
    {"name", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "its name in results and messages; null takes the file's"},
    {0},
};

const pa_dataset_type pa_dataset_table = {
    .component = {"table", "a file of your own: CSV with any separator, or LIBSVM", options,
                  pa_table_options},
    .state_size = sizeof(pa_table_data),
    .open = open_table,
    .release = release_table,
    .read = read_table,
    .prefetch = prefetch_table,
    .record = table_record,
};
