/* Loading a table in LIBSVM's format. */
#include "base/number.h"
#include "datasets/table.h"
#include "formats/libsvm.h"

static pullarm_status check_options(const pullarm_value *options, const char *file) {
    const pullarm_value *label = pa_member(options, "label");
    if (pa_has(options, "rewards") ||
        (label->type != PULLARM_NULL &&
         !(label->text && pa_cell_among(pa_cell_of(label->text), "1|label"))))
        return PA_INVALID("%s is in LIBSVM's format, where the label comes first; pass --label 1, "
                          "or nothing",
                          file);
    static const char *const unused[] = {"types", "ignore", "missing"};
    for (size_t i = 0; i < PA_COUNT(unused); i++)
        if (pa_member(options, unused[i])->count || pa_get_string(options, unused[i]))
            return PA_INVALID("%s is in LIBSVM's format, to which %s does not apply", file,
                              unused[i]);
    return PULLARM_OK;
}

/* Indices count from 1 unless a 0 occurs. */
static pullarm_status number_features(pa_rows *features, pa_encoding *encoding) {
    const size_t count = pa_rows_end(features);
    uint32_t lowest = 1;
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        lowest = PA_MIN(lowest, features->columns[i]);
        highest = PA_MAX(highest, features->columns[i]);
    }
    for (size_t i = 0; i < count; i++)
        features->columns[i] -= lowest;
    encoding->first_number = lowest;
    encoding->numbered = highest + 1 - lowest;
    return pa_encoding_lay_out(encoding);
}

pullarm_status pa_load_libsvm(pullarm_dataset *dataset, pa_lines *lines,
                              const pullarm_observer *observer) {
    pa_table_data *self = dataset->state;
    PA_TRY(check_options(dataset->options, dataset->name));
    PA_TRY(PA_ALLOC(dataset->encoding, 1));
    dataset->encoding->arms.exact = pa_get_bool(dataset->options, "exact");
    for (pa_cell label;; dataset->rows++) {
        PA_TRY(pa_libsvm_next(lines, &self->features, &label));
        if (!label.text)
            break;
        PA_TRY(pa_lines_blame(lines, pa_labels_add(dataset, dataset->rows, label)));
        if (dataset->rows % 16384 == 16383)
            PA_TRY(pa_progress(observer, "reading rows", dataset->rows, 0));
    }
    PA_TRY(number_features(&self->features, dataset->encoding));
    char rows[PA_NUMBER_SIZE];
    char width[PA_NUMBER_SIZE];
    pa_notice(observer, "%s: %s rows in LIBSVM's format, with %s features numbered from %zu",
              dataset->name, pa_format_grouped(rows, (double)dataset->rows, 0),
              pa_format_grouped(width, (double)dataset->encoding->width, 0),
              dataset->encoding->first_number);
    return pa_labels_finish(dataset, "label", observer);
}
