/* Loading a table of separated cells: keep its rows, infer its columns, then encode the rows. */
#include "base/number.h"
#include "datasets/table.h"
#include "formats/csv/columns.h"

#include <math.h>

typedef struct loader {
    pullarm_dataset *dataset;
    pa_table table;
    const pullarm_value *const *wanted; /* the label, or the rewards, as the user gave them */
    size_t *targets;                    /* their columns */
    size_t target_count;
    bool labelled;
} loader;

static pullarm_status open_with_names(loader *load, pa_lines *lines,
                                      const pullarm_observer *observer) {
    const char **names;
    PA_TRY(PA_ALLOC(names, load->target_count + 1));
    for (size_t i = 0; i < load->target_count; i++)
        names[i] = load->wanted[i]->type == PULLARM_STRING ? load->wanted[i]->text : "";
    const pullarm_status status =
        pa_table_open(&load->table, lines, load->dataset->options, names, observer);
    free(names);
    return status;
}

static pullarm_status ask_for_label(const pa_table *table) {
    pa_listing names = {0};
    for (size_t i = 0; i < table->width && table->has_header; i++)
        pa_listing_add(&names, "%.60s", table->names[i]);
    if (!table->has_header)
        pa_listing_add(&names, "1 to %zu", table->width);
    return PA_INVALID("%s needs --label COLUMN, or --rewards with a column for each arm; its "
                      "columns are %s",
                      table->file, names.text);
}

static pullarm_status find_targets(loader *load) {
    pa_encoding *encoding = load->dataset->encoding;
    if (load->target_count == 0)
        return ask_for_label(&load->table);
    if (!load->labelled && load->target_count == 1)
        return PA_INVALID("rewards names one column, but each of two or more arms needs its own");
    PA_TRY(PA_ALLOC(load->targets, load->target_count));
    for (size_t i = 0; i < load->target_count; i++) {
        PA_TRY(pa_table_find_value(&load->table, load->wanted[i], &load->targets[i]));
        pa_column *column = &encoding->columns[load->targets[i]];
        pa_hold_out(column, load->labelled ? PA_COLUMN_IGNORED : PA_COLUMN_NUMBER);
        if (!load->labelled)
            PA_TRY(pa_vocabulary_add(&encoding->arms, pa_cell_of(column->name), NULL));
        if (!load->labelled && encoding->arms.count <= i)
            return PA_INVALID("rewards names '%.80s' twice", column->name);
    }
    return PULLARM_OK;
}

/* The first of the row's targets that is missing, or NULL. */
static const pa_cell *absent_target(const loader *load) {
    for (size_t i = 0; i < load->target_count; i++) {
        const pa_cell *cell = &load->table.cells[load->targets[i]];
        if (pa_encoding_is_missing(load->dataset->encoding, *cell) ||
            (!load->labelled && cell->length && !pa_is_digit(cell->text[cell->length - 1]) &&
             pa_cell_is_placeholder(*cell)))
            return cell;
    }
    return NULL;
}

static pullarm_status keep_rows(loader *load) {
    pa_table *table = &load->table;
    pa_sheet *sheet = &((pa_table_data *)load->dataset->state)->sheet;
    size_t dropped = 0;
    char first[128] = "";
    for (;;) {
        PA_TRY(pa_table_next(table));
        if (!table->cells)
            break;
        const pa_cell *absent = absent_target(load);
        if (absent && dropped++ == 0)
            pa_format(first, sizeof first, "line %zu has '%.*s'", table->record.line,
                      PA_SHOW(*absent));
        if (!absent && load->labelled)
            PA_TRY(pa_table_blame(
                table, pa_labels_add(load->dataset, sheet->count, table->cells[load->targets[0]])));
        if (!absent)
            PA_TRY(pa_table_blame(table, pa_sheet_add(sheet, table->record)));
        if ((sheet->count + dropped) % 65536 == 0)
            PA_TRY(pa_progress(table->observer, "reading rows", sheet->count, 0));
    }
    const char *target = load->labelled ? "label" : "reward";
    if (sheet->count == 0)
        return dropped ? PA_INVALID("%s: every row lacks a %s; %s", table->file, target, first)
                       : PA_INVALID("%s has no rows below its header", table->file);
    load->dataset->rows = sheet->count;
    pa_table_report(table, sheet->count + dropped);
    char number[PA_NUMBER_SIZE];
    if (dropped)
        pa_notice(table->observer, "%s %s left out for a missing %s: %s%s",
                  pa_format_grouped(number, (double)dropped, 0),
                  dropped == 1 ? "row is" : "rows are", target, first,
                  strstr(first, "''") ? ""
                                      : ". If that is a value, list it in --set not_missing=[...]");
    return PULLARM_OK;
}

static pullarm_status read_rewards(const loader *load, const pa_cell *cells, double *rewards) {
    const pa_encoding *encoding = load->dataset->encoding;
    for (size_t arm = 0; arm < load->target_count; arm++) {
        const pa_column *column = &encoding->columns[load->targets[arm]];
        PA_TRY(pa_encoding_value(encoding, column, cells[column->place], &rewards[arm]));
        if (!(fabs(rewards[arm]) <= 1e30))
            return PA_INVALID("column '%.80s' has '%.*s', where a reward of at most 1e30 is needed",
                              column->name, PA_SHOW(cells[column->place]));
    }
    return PULLARM_OK;
}

/* Growing by doubling would copy a large table several times, so its size is forecast. */
static pullarm_status forecast(pa_rows *features, size_t rows) {
    const double each = (double)pa_rows_end(features) / (double)features->count;
    return pa_rows_reserve(features, (size_t)(1.05 * each * (double)(rows - features->count)));
}

static pullarm_status encode_rows(loader *load) {
    pa_table *table = &load->table;
    pa_table_data *self = load->dataset->state;
    const size_t rows = self->sheet.count;
    if (!load->labelled)
        PA_TRY(PA_ALLOC(self->rewards, pa_times(rows, load->target_count)));
    for (size_t row = 0; row < rows; row++) {
        pa_table_revisit(table, pa_sheet_at(&self->sheet, row));
        if (self->rewards)
            PA_TRY(pa_table_blame(
                table, read_rewards(load, table->cells, self->rewards + row * load->target_count)));
        const pullarm_status status =
            pa_encode_onto(load->dataset->encoding, table->cells, NULL, &self->features);
        if (status == PULLARM_INVALID)
            pa_error_set("%s; correct it, or give the column's type with --set types={NAME: TYPE}",
                         pullarm_last_error());
        PA_TRY(pa_table_blame(table, status));
        if (row == 4096)
            PA_TRY(forecast(&self->features, rows));
        if (row % 65536 == 65535)
            PA_TRY(pa_progress(table->observer, "encoding rows", row, rows));
    }
    return PULLARM_OK;
}

static void report_rewards(const loader *load) {
    const pa_vocabulary *arms = &load->dataset->encoding->arms;
    pa_listing names = {0};
    for (size_t arm = 0; arm < arms->count; arm++)
        pa_listing_add(&names, "%.60s", arms->words[arm].name);
    pa_notice(load->table.observer, "%zu arms, with rewards in: %s", arms->count, names.text);
}

/* The last guard against a header or a title that was taken for data: its label never recurs. */
static pullarm_status check_first_label(const loader *load) {
    const pa_table *table = &load->table;
    const pa_table_data *self = load->dataset->state;
    const pa_vocabulary *arms = &load->dataset->encoding->arms;
    const struct pa_word *first = &arms->words[self->labels[0]];
    const size_t line = pa_sheet_at(&self->sheet, 0).line;
    size_t single = 0;
    for (size_t arm = 0; arm < arms->count; arm++)
        single += arms->words[arm].uses == 1;
    if (!table->first_row_in_doubt || first->uses > 1 || 2 * single > self->sheet.count)
        return PULLARM_OK;
    if (table->has_header)
        return PA_INVALID("%s: only line %zu has the label '%.60s'. If it names the columns, pass "
                          "--set skip_lines=%zu; if it is data, skip_lines=%zu",
                          table->file, line, first->name, line - 1,
                          pa_sheet_at(&table->header, 0).line - 1);
    return PA_INVALID(
        "%s: only line %zu has the label '%.60s'. If it names the columns, pass --set "
        "header=true; if it is data, header=false; if a title, skip_lines=%zu",
        table->file, line, first->name, line);
}

static pullarm_status load_all(loader *load, pa_lines *lines, const pullarm_observer *observer) {
    pullarm_dataset *dataset = load->dataset;
    const pa_table_data *self = dataset->state;
    PA_TRY(open_with_names(load, lines, observer));
    PA_TRY(pa_columns_create(&load->table, &dataset->encoding));
    PA_TRY(find_targets(load));
    PA_TRY(keep_rows(load));
    if (load->labelled) {
        PA_TRY(check_first_label(load));
        PA_TRY(pa_labels_finish(dataset, load->table.names[load->targets[0]], observer));
    } else {
        report_rewards(load);
    }
    PA_TRY(pa_columns_infer(&load->table, &self->sheet, true, dataset->encoding));
    PA_TRY(encode_rows(load));
    return load->labelled ? pa_labels_check_leaks(dataset, observer) : PULLARM_OK;
}

pullarm_status pa_load_separated(pullarm_dataset *dataset, pa_lines *lines,
                                 const pullarm_observer *observer) {
    const pullarm_value *label = pa_member(dataset->options, "label");
    const pullarm_value *rewards = pa_member(dataset->options, "rewards");
    loader load = {.dataset = dataset, .labelled = label->type != PULLARM_NULL};
    load.wanted = load.labelled ? &label : (const pullarm_value *const *)rewards->items;
    load.target_count = load.labelled ? 1 : rewards->count;
    const pullarm_status status = load_all(&load, lines, observer);
    pa_table_close(&load.table);
    free(load.targets);
    return status;
}
