#include "formats/csv/rows.h"

#include "base/number.h"
#include "formats/csv/header.h"
#include "formats/csv/totals.h"
#include "table/table.h"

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

static pullarm_status find_dialect(pa_csv_rows *rows) {
    pa_csv *csv = &rows->csv;
    const char *line = "";
    size_t length;
    for (size_t i = pa_get_size(rows->options, "skip_lines"); i > 0 && line; i--)
        PA_TRY(pa_lines_next(csv->lines, &line, &length));
    if (!pa_is(rows->options, "quote", "none"))
        csv->quote = pa_is(rows->options, "quote", "single") ? '\'' : '"';
    PA_TRY(take_separator_line(csv));
    if (!pa_is(rows->options, "separator", "auto"))
        return read_separator(pa_get_string(rows->options, "separator"), &csv->separator);
    return csv->separator ? PULLARM_OK : pa_csv_guess_separator(csv);
}

/* Reads enough records to find the header among them. */
static pullarm_status read_head(pa_csv_rows *rows) {
    pa_sheet *head = &rows->ahead.sheet;
    while (head->count < PA_HEAD_ROWS && head->length < (head->count < 20 ? 8U : 1U) << 20) {
        pa_csv_record record;
        PA_TRY(pa_csv_next(&rows->csv, &record));
        if (!record.text)
            break;
        if (pa_csv_record_split(record, NULL, 0) > PA_MAX_COLUMNS)
            return PA_INVALID("%s, line %zu: more than the limit of %d columns", rows->file,
                              record.line, PA_MAX_COLUMNS);
        PA_TRY(pa_sheet_add(head, record));
    }
    if (head->count == 0)
        return PA_INVALID("%s is empty", rows->file);
    const pa_csv_record first = pa_sheet_at(head, 0);
    const pa_cell start = pa_cell_trim(pa_csv_record_text(first));
    if (pa_cell_starts(start, "{\"") || pa_cell_starts(start, "[{") || pa_cell_among(start, "{|["))
        return PA_INVALID(
            "%s is JSON; a table in JSON is a file of its own, with an object on each line",
            rows->file);
    return PULLARM_OK;
}

pullarm_status pa_csv_rows_open(pa_csv_rows *rows, pa_lines *lines, const pullarm_value *options,
                                const char *const *expected, const pullarm_observer *observer) {
    *rows = (pa_csv_rows){.options = options, .observer = observer, .csv = {.lines = lines}};
    pa_format(rows->file, sizeof rows->file, "%s", pa_source_name(lines->source));
    PA_TRY(find_dialect(rows));
    PA_TRY(read_head(rows));
    PA_TRY(pa_csv_rows_find_header(rows, expected));
    PA_TRY(PA_RESERVE(rows->room, rows->room_capacity, rows->width));
    /* A header that does not fit its rows is a better clue than a column that is not found. */
    PA_TRY(pa_csv_rows_next(rows));
    rows->waiting = true;
    return PULLARM_OK;
}

void pa_csv_rows_close(pa_csv_rows *rows) {
    for (size_t i = 0; rows->names && i < rows->width; i++)
        free((char *)rows->names[i]);
    free(rows->names);
    free(rows->room);
    pa_csv_free(&rows->csv);
    pa_sheet_free(&rows->ahead.sheet);
    pa_sheet_free(&rows->header);
    *rows = (pa_csv_rows){0};
}

static bool dequeue(pa_queue *queue, pa_csv_record *record) {
    if (queue->taken == queue->sheet.count)
        return false;
    *record = pa_sheet_at(&queue->sheet, queue->taken++);
    return true;
}

typedef enum row_kind { DATA, COMMENT, HEADER, FOOTER, TOTAL } row_kind;

static bool repeats_header(const pa_csv_rows *rows) {
    if (rows->header.count == 0)
        return false;
    const pa_cell header = pa_csv_record_text(pa_sheet_at(&rows->header, 0));
    return pa_cells_equal(pa_cell_without_mark(pa_csv_record_text(rows->record)), header);
}

/* A row that starts with "Total" can be one only if no other row did, and nothing but remarks
 * follow. This reads ahead, so it keeps the row in the queue meanwhile. */
static pullarm_status check_total(pa_csv_rows *rows, row_kind *kind) {
    enum { MOST_REMARKS = 10 };
    pa_queue *queue = &rows->ahead;
    rows->totals_are_data = true;
    if (pa_sheet_at(&queue->sheet, queue->taken - 1).line != rows->record.line) {
        PA_TRY(pa_sheet_add(&queue->sheet, rows->record));
        queue->taken++;
    }
    while (queue->sheet.count - queue->taken <= MOST_REMARKS) {
        pa_csv_record next;
        PA_TRY(pa_csv_next(&rows->csv, &next));
        if (!next.text)
            break;
        PA_TRY(pa_sheet_add(&queue->sheet, next));
    }
    bool total = queue->sheet.count - queue->taken <= MOST_REMARKS;
    for (size_t i = queue->taken; i < queue->sheet.count && total; i++) {
        const size_t count =
            pa_csv_record_split(pa_sheet_at(&queue->sheet, i), rows->room, rows->width);
        total = pa_totals_remark(rows->room, PA_MIN(count, rows->width));
    }
    rows->record = pa_sheet_at(&queue->sheet, queue->taken - 1);
    pa_csv_record_split(rows->record, rows->room, rows->width);
    if (total)
        PA_TRY(pa_totals_judge(rows, queue->taken - 1, &total));
    queue->taken = total ? queue->sheet.count : queue->taken;
    *kind = total ? TOTAL : DATA;
    return PULLARM_OK;
}

/* What a database's client or pandas prints below: (20 rows), 20 rows in set, [20 rows x 3
 * columns]. */
static bool counts_rows(pa_csv_record record) {
    const pa_cell text = pa_cell_trim(pa_csv_record_text(record));
    const size_t first = pa_cell_starts(text, "(") || pa_cell_starts(text, "[");
    size_t at = first;
    while (at < text.length && pa_is_digit(text.text[at]))
        at++;
    return at > first && at < text.length && (uint8_t)text.text[at] <= ' ' &&
           pa_cell_starts((pa_cell){text.text + at + 1, text.length - at - 1}, "row");
}

/* Empty cells beyond the last column do no harm. */
static pullarm_status check_ragged(pa_csv_rows *rows, size_t count, row_kind *kind) {
    if (pa_is_comment(rows->record, count))
        *kind = COMMENT;
    else if (pa_is_rule(rows->record) || counts_rows(rows->record))
        *kind = FOOTER;
    if (*kind != DATA)
        return PULLARM_OK;
    size_t used = count;
    if (count > rows->width && count <= PA_MAX_COLUMNS) {
        PA_TRY(PA_RESERVE(rows->room, rows->room_capacity, count));
        pa_csv_record_split(rows->record, rows->room, count);
        while (used > rows->width && rows->room[used - 1].length == 0)
            used--;
    }
    if (used == rows->width)
        return PULLARM_OK;
    const char *hint = !rows->count ? "; if the table starts lower down, pass `skip_lines=N`"
                       : used > rows->width ? "; a cell that holds the separator needs quotes"
                                            : "";
    return PA_INVALID("%s, line %zu: %zu cell%s, where %s %zu%s", rows->file, rows->record.line,
                      used, used == 1 ? "" : "s",
                      rows->has_header ? "the header has" : "other rows have", rows->width, hint);
}

static pullarm_status check_row(pa_csv_rows *rows, row_kind *kind) {
    const size_t count = pa_csv_record_split(rows->record, rows->room, rows->width);
    *kind = repeats_header(rows) ? HEADER : DATA;
    if (*kind == DATA && count != rows->width)
        PA_TRY(check_ragged(rows, count, kind));
    if (*kind == DATA && !rows->totals_are_data && pa_totals_named(rows->room, rows->width))
        PA_TRY(check_total(rows, kind));
    return PULLARM_OK;
}

/* The first of each kind is enough. */
static void report_left_out(pa_csv_rows *rows, row_kind kind) {
    static const char *const kinds[] = {[COMMENT] = "a comment, as are any like it",
                                        [HEADER] = "a repeat of the header, as are any like it",
                                        [FOOTER] = "a footer or a rule, as are any like it",
                                        [TOTAL] = "a row of totals, as is anything below it"};
    if (!(rows->told & 1U << kind))
        pa_notice(rows->observer, "%s, line %zu is left out as %s", rows->file, rows->record.line,
                  kinds[kind]);
    rows->told |= 1U << kind;
}

pullarm_status pa_csv_rows_next(pa_csv_rows *rows) {
    if (rows->waiting) {
        rows->waiting = false;
        return PULLARM_OK;
    }
    rows->cells = NULL;
    for (;;) {
        row_kind kind;
        if (!dequeue(&rows->ahead, &rows->record))
            PA_TRY(pa_csv_next(&rows->csv, &rows->record));
        if (!rows->record.text)
            return PULLARM_OK;
        PA_TRY(check_row(rows, &kind));
        if (kind == DATA)
            break;
        report_left_out(rows, kind);
    }
    rows->cells = rows->room;
    rows->count++;
    return PULLARM_OK;
}

void pa_csv_rows_describe(const pa_csv_rows *rows, char *out, size_t size) {
    const char quoted[] = {'\'', rows->csv.separator, '\'', '\0'};
    const char *separator = quoted;
    for (size_t i = 0; i < PA_COUNT(separators); i++)
        if (separators[i].separator == rows->csv.separator)
            separator = separators[i].plural;
    pa_format(out, size, ", separated by %s, %s a header", separator,
              rows->has_header ? "with" : "without");
}
