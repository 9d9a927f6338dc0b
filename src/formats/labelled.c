#include "formats/labelled.h"

#include "formats/held.h"

#include <float.h>

enum { MOST_LABELS = 10000 };

typedef struct labelled_reader {
    pa_table *table;
    pa_held *held;
    pa_line_features features;
    pa_builder labels;
    bool several, costs; /* some line has a list of labels, or their costs */
    pa_vocabulary arms;  /* then all that occur */
} labelled_reader;

static int by_column(const void *left, const void *right) {
    const struct pa_feature *a = left;
    const struct pa_feature *b = right;
    return (a->column > b->column) - (a->column < b->column);
}

/* Vowpal Wabbit adds up a feature that is repeated, which in LIBSVM is a slip. */
static pullarm_status add_features(pa_line_features *features, pa_rows *rows) {
    struct pa_feature *items = features->items;
    bool ascending = true;
    for (size_t i = 1; i < features->count; i++)
        ascending &= items[i].column > items[i - 1].column;
    if (!ascending)
        qsort(items, features->count, sizeof *items, by_column);
    PA_TRY(pa_rows_reserve(rows, features->count));
    float *values = rows->values + pa_rows_end(rows);
    uint32_t *columns = rows->columns + pa_rows_end(rows);
    size_t count = 0;
    for (size_t i = 0; i < features->count; i++) {
        const bool repeated = count && columns[count - 1] == items[i].column;
        if (repeated && !features->names->count)
            return PA_INVALID("index %u occurs twice", items[i].column);
        count += !repeated;
        columns[count - 1] = items[i].column;
        values[count - 1] =
            fmaxf(-FLT_MAX, fminf(items[i].value + (repeated ? values[count - 1] : 0), FLT_MAX));
    }
    pa_rows_close(rows, count);
    return PULLARM_OK;
}

static pullarm_status add_line(labelled_reader *r, const pa_line_format *format, pa_cell line,
                               size_t number) {
    pa_cell label = {0};
    r->features.count = 0;
    PA_TRY(format->read(line, &label, &r->features));
    if (!label.text)
        return PULLARM_OK;
    r->costs |= memchr(label.text, ':', label.length) != NULL;
    r->several |= r->costs || memchr(label.text, ',', label.length);
    PA_TRY(label.length ? pa_builder_add_string(&r->labels, label)
                        : pa_builder_add_missing(&r->labels));
    PA_TRY(add_features(&r->features, &r->held->sparse));
    return pa_held_end_row(r->held, number);
}

static pullarm_status read_file(labelled_reader *r, const pa_line_format *format, pa_lines *lines) {
    for (pa_cell line;;) {
        PA_TRY(pa_lines_next(lines, &line.text, &line.length));
        if (!line.text)
            return PULLARM_OK;
        PA_TRY(pa_lines_blame(lines, add_line(r, format, line, lines->number)));
        if (lines->number % 16384 == 0)
            PA_TRY(pa_progress(r->table->observer, "reading rows", r->held->rows, 0));
    }
}

/* Takes the next of a line's labels off the list, and gives its reward: 1, or less its cost. */
static bool take_label(pa_cell *list, pa_cell *name, double *reward) {
    const char *at = list->text;
    const char *end = at + list->length;
    while (at < end && (*at == ',' || (uint8_t)*at <= ' '))
        at++;
    *name = (pa_cell){at, 0};
    while (at < end && *at != ',' && *at != ':' && (uint8_t)*at > ' ')
        name->length++, at++;
    const char *stop = at < end && *at == ':' ? pa_scan_real(at + 1, end, reward) : NULL;
    *reward = stop ? 0 - *reward : 1;
    at = stop ? stop : at;
    *list = (pa_cell){at, (size_t)(end - at)};
    return name->length > 0;
}

static pa_cell labels_of(labelled_reader *r, size_t row) {
    const pa_array labels = pa_builder_array(&r->labels);
    pa_datum value;
    pa_array_at(&labels, row, &value);
    return value.kind ? value.text : pa_cell_of(NULL);
}

/* A label that a line does not list pays 0, or among costs is not on offer. */
static pullarm_status add_rewards(labelled_reader *r, size_t row) {
    pa_cell list = labels_of(r, row);
    pa_cell name;
    double reward;
    if (r->costs && list.length && !memchr(list.text, ':', list.length))
        return PA_INVALID("%s, line %zu: its labels have no costs, as those of other lines have",
                          r->table->name, r->held->lines[row]);
    for (size_t arm = 0; arm < r->arms.count; arm++)
        PA_TRY(pa_builder_add_measure(&r->held->builders[arm], r->costs || !list.length ? NAN : 0));
    while (take_label(&list, &name, &reward))
        r->held->builders[pa_vocabulary_find(&r->arms, name)].numbers[row] = reward;
    return PULLARM_OK;
}

static pullarm_status spread_labels(labelled_reader *r) {
    pa_cell name;
    for (size_t row = 0; row < r->held->rows; row++)
        for (pa_cell list = labels_of(r, row); take_label(&list, &name, &(double){0});)
            PA_TRY(pa_vocabulary_add(&r->arms, name, NULL));
    if (r->arms.count < 2 || r->arms.count > MOST_LABELS)
        return PA_INVALID("%s lists %zu different labels; there must be 2 to %d", r->table->name,
                          r->arms.count, MOST_LABELS);
    PA_TRY(pa_memory_check(24 * (double)r->arms.count * (double)r->held->rows,
                           "a reward for each label"));
    PA_TRY(pa_vocabulary_sort(&r->arms, NULL));
    for (size_t arm = 0; arm < r->arms.count; arm++)
        PA_TRY(pa_held_add_column(r->table, pa_cell_of(r->arms.words[arm].name), PA_NUMBER));
    for (size_t row = 0; row < r->held->rows; row++)
        PA_TRY(add_rewards(r, row));
    return PULLARM_OK;
}

/* Indices count from 1 unless a 0 occurs. */
static void number_features(pa_rows *features, pa_sparse *sparse) {
    const size_t count = pa_rows_end(features);
    uint32_t lowest = 1;
    uint32_t highest = 0;
    for (size_t i = 0; i < count; i++) {
        lowest = PA_MIN(lowest, features->columns[i]);
        highest = PA_MAX(highest, features->columns[i]);
    }
    for (size_t i = 0; i < count; i++)
        features->columns[i] -= lowest;
    sparse->first_number = lowest;
    sparse->width = highest + 1 - lowest;
}

static int by_number(const void *left, const void *right) {
    const uint32_t a = *(const uint32_t *)left;
    const uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static pullarm_status name_features(pa_rows *features, pa_sparse *sparse, const uint32_t *used,
                                    size_t count) {
    for (size_t i = 0; i < count; i++) {
        char name[PA_NUMBER_SIZE];
        pa_format(name, sizeof name, "%zu", sparse->first_number + used[i]);
        PA_TRY(pa_vocabulary_append(&sparse->names, pa_cell_of(name)));
    }
    for (size_t i = 0; i < pa_rows_end(features); i++) {
        const uint32_t *at = bsearch(&features->columns[i], used, count, sizeof *used, by_number);
        features->columns[i] = (uint32_t)(at - used);
    }
    sparse->width = count;
    return PULLARM_OK;
}

/* Policies take memory for each feature. Where a vast range of indices is mostly unused, as after
 * hashing, those that occur become names. */
static pullarm_status drop_unused_indices(pa_rows *features, pa_sparse *sparse) {
    enum { VAST = 1 << 18 };
    if (sparse->names.count || sparse->width <= VAST)
        return PULLARM_OK;
    const size_t entries = pa_rows_end(features);
    uint32_t *used;
    PA_TRY(PA_ALLOC(used, entries));
    qsort(memcpy(used, features->columns, entries * sizeof *used), entries, sizeof *used,
          by_number);
    size_t count = 0;
    for (size_t i = 0; i < entries; i++)
        if (count == 0 || used[i] != used[count - 1])
            used[count++] = used[i];
    const pullarm_status status =
        count < sparse->width / 8 ? name_features(features, sparse, used, count) : PULLARM_OK;
    free(used);
    return status;
}

static pullarm_status check_options(const pa_table *table, const pa_line_format *format) {
    static const char *const unused[] = {"types", "ignore", "missing"};
    for (size_t i = 0; i < PA_COUNT(unused); i++)
        if (pa_member(table->options, unused[i])->count || pa_get_string(table->options, unused[i]))
            return PA_INVALID("%s is in %s format, to which %s does not apply", table->name,
                              format->name, unused[i]);
    return PULLARM_OK;
}

static pullarm_status read_all(labelled_reader *r, const pa_table_request *request,
                               const pa_line_format *format, pa_lines *lines) {
    static const pa_notation text = {0}; /* so that +1 and 1 are one label */
    pa_table *table = r->table;
    PA_TRY(check_options(table, format));
    for (size_t i = 0; i < request->path_count; i++) {
        if (i)
            PA_TRY(pa_request_lines(request, i, lines));
        PA_TRY(read_file(r, format, lines));
    }
    number_features(&r->held->sparse, &table->sparse);
    PA_TRY(drop_unused_indices(&r->held->sparse, &table->sparse));
    table->labelled_by = format->name;
    char width[PA_NUMBER_SIZE];
    const size_t length =
        pa_format(table->form, sizeof table->form, " in %s format, with %s features", format->name,
                  pa_format_grouped(width, (double)table->sparse.width, 0));
    if (!table->sparse.names.count)
        pa_format(table->form + length, sizeof table->form - length, " numbered from %zu",
                  table->sparse.first_number);
    if (r->several) {
        PA_TRY(spread_labels(r));
        return pa_held_finish(table);
    }
    PA_TRY(pa_held_add_column(table, pa_cell_of("label"), PA_STRING));
    r->held->builders[0] = r->labels;
    r->labels = (pa_builder){0};
    PA_TRY(pa_held_finish(table));
    r->held->arrays[0].notation = &text;
    return PULLARM_OK;
}

pullarm_status pa_labelled_open(pa_table *table, const pa_table_request *request,
                                const pa_line_format *format, pa_lines *lines) {
    labelled_reader r = {
        .table = table, .features.names = &table->sparse.names, .labels.kind = PA_STRING};
    PA_TRY(pa_held_begin(table, request, &r.held));
    table->sparse.names.exact = true;
    const pullarm_status status = read_all(&r, request, format, lines);
    free(r.features.items);
    pa_text_free(&r.features.room);
    pa_builder_free(&r.labels);
    pa_vocabulary_free(&r.arms);
    return status;
}
