#include "formats/csv/table.h"

#include "base/number.h"
#include "formats/csv/table_header.h"
#include "table/vocabulary.h"

const pullarm_option pa_table_options[] = {
    {"member", PULLARM_STRING | PULLARM_NULL, "null", NULL,
     "the file to read, in an archive of several"},
    {"separator", PULLARM_STRING, "auto", NULL,
     "auto, comma, semicolon, tab, space, or any one character"},
    {"quote", PULLARM_STRING, "double", "double|single|none", "what encloses a cell"},
    {"header", PULLARM_BOOL | PULLARM_STRING, "auto", "auto",
     "whether the first row names the columns"},
    {"skip_lines", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, inf)",
     "lines above the table; null finds where titles end"},
    {"decimal", PULLARM_STRING, "auto", "auto|point|comma", "the decimal mark"},
    {"dates", PULLARM_STRING, "auto", "auto|day_first|month_first|year_first",
     "how to read 01/02/03"},
    {"types", PULLARM_MAP, "{}", NULL,
     "{COLUMN: TYPE} where the inferred type is wrong: number, category, date, text or ignore"},
    {"ignore", PULLARM_LIST | PULLARM_STRING, "[]", NULL, "columns to leave out"},
    {"missing", PULLARM_LIST | PULLARM_STRING, "[]", NULL,
     "further cells that mean no value, such as -999"},
    {"not_missing", PULLARM_LIST | PULLARM_STRING, "[]", NULL,
     "cells such as NA that are real values here"},
    {"exact", PULLARM_BOOL, "false", NULL,
     "keep apart values that differ only in letter case or the like"},
    {"max_categories", PULLARM_INTEGER, "100", "[1, 1000000]",
     "a column's most common values get a feature each, and the rest share one"},
    {"text_features", PULLARM_INTEGER, "512", "[1, 65536]",
     "features for each column of free text"},
    {0},
};

static const struct {
    char separator;
    const char *words, *plural;
} separators[] = {{',', "comma", "commas"},
                  {';', "semicolon", "semicolons"},
                  {'\t', "tab|\\t", "tabs"},
                  {' ', "space|whitespace", "spaces"},
                  {'|', "pipe|bar", "bars"}};

static pullarm_status read_separator(const char *word, char *separator) {
    *separator = word[0];
    for (size_t i = 0; i < PA_COUNT(separators); i++)
        if (pa_cell_among(pa_cell_of(word), separators[i].words)) {
            *separator = separators[i].separator;
            return PULLARM_OK;
        }
    if (strlen(word) == 1 && !strchr("\"\r\n", word[0]))
        return PULLARM_OK;
    return PA_INVALID("separator is '%.20s'; it must be auto, comma, semicolon, tab, space, or one "
                      "ASCII character",
                      word);
}

/* Excel lets a file name its separator in a first line such as "sep=;". */
static pullarm_status take_separator_line(pa_csv *csv) {
    pa_lines preview;
    pa_cell line;
    PA_TRY(pa_lines_preview(csv->lines, &preview));
    PA_TRY(pa_lines_next(&preview, &line.text, &line.length));
    if (!line.text || line.length != 5 || !pa_cell_among((pa_cell){line.text, 4}, "sep="))
        return PULLARM_OK;
    csv->separator = line.text[4];
    return pa_lines_next(csv->lines, &line.text, &line.length);
}

static pullarm_status find_dialect(pa_table *table) {
    pa_csv *csv = &table->csv;
    const char *line = "";
    size_t length;
    for (size_t i = pa_get_size(table->options, "skip_lines"); i > 0 && line; i--)
        PA_TRY(pa_lines_next(csv->lines, &line, &length));
    if (!pa_is(table->options, "quote", "none"))
        csv->quote = pa_is(table->options, "quote", "single") ? '\'' : '"';
    PA_TRY(take_separator_line(csv));
    if (!pa_is(table->options, "separator", "auto"))
        return read_separator(pa_get_string(table->options, "separator"), &csv->separator);
    return csv->separator ? PULLARM_OK : pa_csv_guess_separator(csv);
}

/* Reads enough records to find the header among them. */
static pullarm_status read_head(pa_table *table) {
    pa_sheet *head = &table->unchecked.sheet;
    while (head->count < PA_HEAD_ROWS && head->length < (head->count < 20 ? 8U : 1U) << 20) {
        pa_csv_record record;
        PA_TRY(pa_csv_next(&table->csv, &record));
        if (!record.text)
            break;
        if (pa_csv_record_split(record, NULL, 0) > PA_MAX_COLUMNS)
            return PA_INVALID("%s, line %zu: more than the limit of %d columns", table->file,
                              record.line, PA_MAX_COLUMNS);
        PA_TRY(pa_sheet_add(head, record));
    }
    if (head->count == 0)
        return PA_INVALID("%s is empty", table->file);
    const pa_csv_record first = pa_sheet_at(head, 0);
    const pa_cell start = pa_cell_trim(pa_csv_record_text(first));
    if (pa_cell_starts(start, "{\"") || pa_cell_starts(start, "[{") || pa_cell_among(start, "{|["))
        return PA_INVALID("%s is JSON; save it as CSV, or pass pandas.read_json's frame to "
                          "TableDataset",
                          table->file);
    return PULLARM_OK;
}

pullarm_status pa_table_open(pa_table *table, pa_lines *lines, const pullarm_value *options,
                             const char *const *expected, const pullarm_observer *observer) {
    *table = (pa_table){.options = options, .observer = observer, .csv = {.lines = lines}};
    pa_format(table->file, sizeof table->file, "%s", pa_source_name(lines->source));
    PA_TRY(find_dialect(table));
    PA_TRY(read_head(table));
    PA_TRY(pa_table_find_header(table, expected));
    PA_TRY(PA_RESERVE(table->room, table->room_capacity, table->width));
    bool whole; /* a header that does not fit its rows is a better clue than a column not found */
    return pa_table_look_ahead(table, 1, &whole);
}

void pa_table_close(pa_table *table) {
    for (size_t i = 0; table->names && i < table->width; i++)
        free((char *)table->names[i]);
    free(table->names);
    free(table->room);
    pa_csv_free(&table->csv);
    pa_sheet_free(&table->unchecked.sheet);
    pa_sheet_free(&table->checked.sheet);
    pa_sheet_free(&table->header);
    *table = (pa_table){0};
}

static pullarm_status find_number(const pa_table *table, int64_t number, size_t *column) {
    *column = (size_t)number - 1;
    if (*column < table->width)
        return PULLARM_OK;
    return PA_INVALID("%s has no column %lld; they are numbered 1 to %zu", table->file,
                      (long long)number, table->width);
}

pullarm_status pa_table_find(const pa_table *table, const char *name, size_t *column) {
    int64_t number;
    const bool numeric = pa_parse_integer(name, strlen(name), &number);
    *column = pa_find_name(table->names, table->width, name, 0);
    if (numeric && (*column == PA_UNKNOWN || strcmp(table->names[*column], name) != 0))
        return find_number(table, number, column);
    if (numeric && *column + 1 != (size_t)number)
        pa_notice(table->observer, "'%s' is taken as the name of column %zu, not as a number", name,
                  *column + 1);
    if (*column != PA_UNKNOWN)
        return PULLARM_OK;
    if (!table->has_header)
        return PA_INVALID("%s has no header, so no column '%.80s'; give a number from 1 to %zu, or "
                          "if the first row does name the columns, --set header=true",
                          table->file, name, table->width);
    pa_suggestion suggestion = {.word = name};
    pa_listing names = {0};
    for (size_t i = 0; i < table->width; i++) {
        pa_suggestion_offer(&suggestion, table->names[i]);
        pa_listing_add(&names, "%.60s", table->names[i]);
    }
    if (suggestion.best)
        return PA_INVALID("%s has no column '%.80s'; did you mean '%s'?", table->file, name,
                          suggestion.best);
    return PA_INVALID("%s has no column '%.80s'; it has %s", table->file, name, names.text);
}

pullarm_status pa_table_find_value(const pa_table *table, const pullarm_value *name,
                                   size_t *column) {
    if (name->type == PULLARM_INTEGER)
        return find_number(table, name->integer, column);
    return name->text ? pa_table_find(table, name->text, column)
                      : PA_INVALID("a column is given by its name or its number");
}

static bool dequeue(pa_queue *queue, pa_csv_record *record) {
    if (queue->taken == queue->sheet.count)
        return false;
    *record = pa_sheet_at(&queue->sheet, queue->taken++);
    return true;
}

typedef enum row_kind { DATA, COMMENT, HEADER, TOTAL } row_kind;

static bool repeats_header(const pa_table *table) {
    if (table->header.count == 0)
        return false;
    const pa_cell header = pa_csv_record_text(pa_sheet_at(&table->header, 0));
    return pa_cells_equal(pa_cell_without_mark(pa_csv_record_text(table->record)), header);
}

static bool is_total(const pa_table *table) {
    size_t first = 0;
    while (first + 1 < table->width && table->room[first].length == 0)
        first++;
    const pa_cell cell = table->room[first];
    const int initial = cell.length >= 3 ? pa_to_lower(cell.text[0]) : 0; /* spares most the list */
    return (initial == 'g' || initial == 's' || initial == 't') &&
           pa_cell_among(cell, "total|totals|total:|grand total|sum|summe|gesamt|totale|totaal");
}

/* A row that starts with "Total" is one only if it comes last and no other row did. This reads a
 * record ahead, so it keeps the row in the queue meanwhile. */
static pullarm_status check_total(pa_table *table, row_kind *kind) {
    pa_queue *queue = &table->unchecked;
    table->totals_are_data = true;
    if (queue->taken < queue->sheet.count)
        return PULLARM_OK;
    if (pa_sheet_at(&queue->sheet, queue->taken - 1).line != table->record.line) {
        PA_TRY(pa_sheet_add(&queue->sheet, table->record));
        queue->taken++;
    }
    pa_csv_record next;
    PA_TRY(pa_csv_next(&table->csv, &next));
    if (next.text)
        PA_TRY(pa_sheet_add(&queue->sheet, next));
    else
        *kind = TOTAL;
    table->record = pa_sheet_at(&queue->sheet, queue->taken - 1);
    pa_csv_record_split(table->record, table->room, table->width);
    return PULLARM_OK;
}

/* Empty cells beyond the last column do no harm. */
static pullarm_status check_ragged(pa_table *table, size_t count, row_kind *kind) {
    if (pa_is_comment(table->record, count)) {
        *kind = COMMENT;
        return PULLARM_OK;
    }
    size_t used = count;
    if (count > table->width && count <= PA_MAX_COLUMNS) {
        PA_TRY(PA_RESERVE(table->room, table->room_capacity, count));
        pa_csv_record_split(table->record, table->room, count);
        while (used > table->width && table->room[used - 1].length == 0)
            used--;
    }
    if (used == table->width)
        return PULLARM_OK;
    const char *hint = !table->started ? "; if the table starts lower down, pass --set skip_lines=N"
                       : used > table->width ? "; a cell that holds the separator needs quotes"
                                             : "";
    return PA_INVALID("%s, line %zu: %zu cell%s, where %s %zu%s", table->file, table->record.line,
                      used, used == 1 ? "" : "s",
                      table->has_header ? "the header has" : "other rows have", table->width, hint);
}

static pullarm_status check_row(pa_table *table, row_kind *kind) {
    const size_t count = pa_csv_record_split(table->record, table->room, table->width);
    *kind = repeats_header(table) ? HEADER : DATA;
    if (*kind == DATA && count != table->width)
        PA_TRY(check_ragged(table, count, kind));
    if (*kind == DATA && !table->totals_are_data && is_total(table))
        PA_TRY(check_total(table, kind));
    return PULLARM_OK;
}

/* The first of each kind is enough. */
static void report_left_out(pa_table *table, row_kind kind) {
    static const char *const kinds[] = {[COMMENT] = "a comment, as are any like it",
                                        [HEADER] = "a repeat of the header, as are any like it",
                                        [TOTAL] = "a row of totals"};
    if (!(table->told & 1U << kind))
        pa_notice(table->observer, "%s, line %zu is left out as %s", table->file,
                  table->record.line, kinds[kind]);
    table->told |= 1U << kind;
}

static pullarm_status read_row(pa_table *table) {
    table->cells = NULL;
    for (;;) {
        row_kind kind;
        if (!dequeue(&table->unchecked, &table->record))
            PA_TRY(pa_csv_next(&table->csv, &table->record));
        if (!table->record.text)
            return PULLARM_OK;
        PA_TRY(check_row(table, &kind));
        if (kind == DATA)
            break;
        report_left_out(table, kind);
    }
    table->cells = table->room;
    table->started = true;
    return PULLARM_OK;
}

void pa_table_revisit(pa_table *table, pa_csv_record record) {
    pa_csv_record_split(record, table->room, table->width);
    table->record = record;
    table->cells = table->room;
}

pullarm_status pa_table_next(pa_table *table) {
    if (!dequeue(&table->checked, &table->record))
        return read_row(table);
    pa_table_revisit(table, table->record);
    return PULLARM_OK;
}

pullarm_status pa_table_look_ahead(pa_table *table, size_t most, bool *whole) {
    pa_sheet *sheet = &table->checked.sheet;
    *whole = false;
    while (!*whole && sheet->count < most && sheet->length < 32 << 20) {
        PA_TRY(read_row(table));
        *whole = !table->cells;
        if (table->cells)
            PA_TRY(pa_sheet_add(sheet, table->record));
    }
    return PULLARM_OK;
}

void pa_table_report(const pa_table *table, size_t rows) {
    const char quoted[] = {'\'', table->csv.separator, '\'', '\0'};
    const char *separator = quoted;
    for (size_t i = 0; i < PA_COUNT(separators); i++)
        if (separators[i].separator == table->csv.separator)
            separator = separators[i].plural;
    char number[PA_NUMBER_SIZE];
    pa_notice(table->observer, "%s: %s row%s of %zu column%s, separated by %s, %s a header",
              table->file, pa_format_grouped(number, (double)rows, 0), rows == 1 ? "" : "s",
              table->width, table->width == 1 ? "" : "s", separator,
              table->has_header ? "with" : "without");
}
