#include "formats/csv/header.h"

#include "table/vocabulary.h"

static bool has_name(const pa_head_row *row, const char *name) {
    for (size_t column = 0; column < row->count; column++)
        if (pa_names_alike(row->cells[column], pa_cell_of(name)))
            return true;
    return false;
}

/* True if the user gave a column by its name, and the row has all that were so given. */
static bool has_names(const pa_head_row *row, const char *const *expected) {
    bool any = false;
    for (; expected && *expected; expected++) {
        const bool numeric = (*expected)[strspn(*expected, "0123456789")] == '\0';
        if (!numeric && !has_name(row, *expected))
            return false;
        any |= !numeric;
    }
    return any;
}

/* R's write.table quotes its header, and gives the column of row names no cell in it. */
static bool lacks_row_names(const pa_head *head, size_t top) {
    const pa_head_row *header = &head->rows[top];
    if (header->count + 1 != head->width || header->record.delimiter != '\0' ||
        pa_head_is_empty_below(head, top, header->count))
        return false;
    for (const pa_head_row *row = header + 1; row < head->rows + head->count; row++) {
        if (row->count != head->width)
            return false;
        for (const pa_head_row *earlier = header + 1; earlier < row; earlier++)
            if (pa_cells_equal(earlier->cells[0], row->cells[0]))
                return false;
    }
    return true;
}

/* A comment, unless it is the header that numpy.savetxt writes. */
static bool is_remark(const pa_head *head, size_t index) {
    const pa_head_row *row = &head->rows[index];
    return pa_is_comment(row->record, row->count) &&
           (row->count != head->width || row->filled < row->count ||
            pa_head_judge(head, index + 1) == PA_ROW_HEADER);
}

/* A line that is plainly no part of the table. */
static bool is_title(const pa_head *head, size_t index) {
    const pa_head_row *row = &head->rows[index];
    if (pa_is_comment(row->record, row->count))
        return is_remark(head, index);
    const bool lone = row->filled == 1 && (row->cells[0].length || head->width > 2);
    /* A sentence may happen to hold the separator, above all if that is a space. */
    const bool misfit = head->spaced ? row->count != head->width && !lacks_row_names(head, index)
                                     : 2 * row->count <= head->width;
    return (lone || misfit) && !pa_cell_is_measure(row->cells[0]) &&
           pa_head_vote(head, index).familiar == 0;
}

/* The first row from `index` on that is not of the `kind`, or else the last. */
static size_t skip(const pa_head *head, size_t index, bool (*kind)(const pa_head *, size_t)) {
    while (index + 1 < head->count && kind(head, index))
        index++;
    return index;
}

/* The first full row with every name that the user gave. Below the top it may be a row of data that
 * has those for values. */
static size_t find_named_row(const pa_head *head, const char *const *expected) {
    for (size_t index = 0; index < head->count; index++) {
        const pa_head_row *row = &head->rows[index];
        if (row->count + 1 < head->width || 2 * row->filled <= head->width ||
            !has_names(row, expected))
            continue;
        const pa_votes votes = pa_head_vote(head, index);
        const bool top = index == skip(head, 0, is_title) && votes.measures == 0;
        return 2 * votes.familiar < row->filled || votes.names > votes.measures || top ? index
                                                                                       : PA_UNKNOWN;
    }
    return PA_UNKNOWN;
}

static bool has_space_after_separator(pa_csv_record record) {
    for (size_t i = 0; record.delimiter && i + 1 < record.length; i++)
        if (record.text[i] == record.delimiter && record.text[i + 1] == ' ')
            return true;
    return false;
}

static bool is_blank_below(const pa_head *head, size_t index) {
    const pa_csv_record record = head->rows[index].record;
    return index + 1 < head->count && head->rows[index + 1].record.line > record.line + 1 &&
           !memchr(record.text, '\n', record.length);
}

/* True if the row is written as prose is and the table is not: with a space after its separator,
 * as in "Sales, by city", or with a blank line under it. */
static bool is_set_apart(const pa_head *head, size_t index) {
    bool spaces = has_space_after_separator(head->rows[index].record);
    bool blank = is_blank_below(head, index);
    for (size_t lower = (index + head->count + 1) / 2; lower < head->count; lower++) {
        spaces = spaces && !has_space_after_separator(head->rows[lower].record);
        blank = blank && !is_blank_below(head, lower);
    }
    return spaces || blank;
}

/* True if the row has no cell for the last column in use. */
static bool stops_short(const pa_head *head, size_t index) {
    size_t column = head->width - 1;
    while (column > 0 && pa_head_is_empty_below(head, index, column))
        column--;
    return pa_head_cell(head, index, column).length == 0 && !lacks_row_names(head, index);
}

/* Titles, export details and the names of column groups: what gives way to a header below. */
static bool may_be_preamble(const pa_head *head, size_t index) {
    const pa_head_row *row = &head->rows[index];
    return row->count != head->width || 2 * row->filled <= head->width || is_set_apart(head, index);
}

typedef struct start {
    size_t row;
    pa_row_verdict verdict;
    size_t rival; /* a later row that may as well be the header, or 0 */
} start;

/* Finds the header or else the first row of data. A title that holds the separator can fill a
 * narrow table's row. Above data it is then as good as a header; above a header it must give way.
 */
static start guess_start(const pa_head *head) {
    size_t top = skip(head, 0, is_title);
    const size_t full = skip(head, top, may_be_preamble);
    if (full + 1 < head->count && pa_head_judge(head, full) == PA_ROW_HEADER)
        return (start){full, PA_ROW_HEADER, 0};
    for (size_t next;; top = next) {
        const pa_row_verdict verdict = pa_head_judge(head, top);
        if (top + 1 == head->count)
            return (start){top, verdict == PA_ROW_DATA ? verdict : PA_ROW_HEADER, 0};
        if (!is_set_apart(head, top))
            return (start){top, verdict, 0};
        if (verdict == PA_ROW_DATA)
            return (start){top, PA_ROW_UNCLEAR, 0};
        next = skip(head, top + 1, is_title);
        const pa_row_verdict below = pa_head_judge(head, next);
        const bool gives_way = below == PA_ROW_HEADER || stops_short(head, top) ||
                               (below == PA_ROW_DATA && is_set_apart(head, next));
        if (!gives_way)
            return (start){top, verdict, below == PA_ROW_UNCLEAR ? next : 0};
    }
}

/* What the user said, of the lines above the table and of its columns' names, comes first. */
static start find_start(const pa_csv_rows *rows, const pa_head *head, size_t named) {
    const pullarm_value *header = pa_member(rows->options, "header");
    if (pa_has(rows->options, "skip_lines")) {
        const size_t top = skip(head, 0, is_remark);
        return (start){top, top == named ? PA_ROW_HEADER : pa_head_judge(head, top), 0};
    }
    const start found = named == PA_UNKNOWN ? guess_start(head) : (start){named, PA_ROW_HEADER, 0};
    const bool contradicted = header->type == PULLARM_BOOL &&
                              found.verdict == (header->integer ? PA_ROW_DATA : PA_ROW_HEADER);
    return contradicted ? (start){skip(head, 0, is_title), PA_ROW_UNCLEAR, 0} : found;
}

bool pa_is_rule(pa_csv_record record) {
    size_t dashes = 0;
    for (size_t i = 0; i < record.length; i++) {
        if (!strchr("-=+:| \t", record.text[i]) && record.text[i] != record.delimiter)
            return false;
        dashes += record.text[i] == '-' || record.text[i] == '=';
    }
    return dashes >= 3;
}

/* A line drawn under the header, or the columns' units. */
static bool is_subheading(const pa_head *head, size_t index) {
    const pa_votes votes = pa_head_vote(head, index);
    return pa_is_rule(head->rows[index].record) ||
           (votes.names > 0 && votes.measures + votes.familiar == 0 && index + 2 < head->count);
}

/* A second "x" becomes "x.1", as in pandas. */
static pullarm_status name_column(pa_csv_rows *rows, size_t column, pa_cell given,
                                  pa_vocabulary *used, pa_listing *renamed) {
    pa_text name = {0};
    if (given.length)
        pa_text_append(&name, given.text, given.length);
    else
        pa_text_printf(&name, "column %zu", column + 1);
    size_t id = 0;
    pullarm_status status;
    while (!(status = pa_text_status(&name)) &&
           !(status = pa_vocabulary_add(used, (pa_cell){name.data, name.length}, &id)) &&
           used->words[id].uses > 1)
        pa_text_printf(&name, ".%zu", used->words[id].uses - 1);
    if (!status && given.length && name.length > given.length)
        pa_listing_add(renamed, "%.60s", name.data);
    rows->names[column] = name.data;
    return status;
}

static pullarm_status name_columns(pa_csv_rows *rows, const pa_head *head, size_t top) {
    const size_t shift = rows->has_header && lacks_row_names(head, top);
    size_t width = rows->has_header ? head->rows[top].count + shift : head->width;
    while (rows->has_header && width > 1 && !pa_head_cell(head, top, width - 1 - shift).length &&
           pa_head_is_empty_below(head, top, width - 1))
        width--;
    PA_TRY(PA_ALLOC(rows->names, width));
    rows->width = width;
    pa_vocabulary used = {.exact = true};
    pa_listing renamed = {0};
    pullarm_status status = PULLARM_OK;
    for (size_t column = 0; column < width && !status; column++) {
        const bool named = rows->has_header && column >= shift;
        const pa_cell given = named ? pa_head_cell(head, top, column - shift) : pa_cell_of(NULL);
        status = name_column(rows, column, given, &used, &renamed);
    }
    if (renamed.count)
        pa_notice(rows->observer, "%s repeats names, which become %s", rows->file, renamed.text);
    pa_vocabulary_free(&used);
    return status;
}

static pullarm_status refuse_doubt(const pa_csv_rows *rows, const pa_head *head, start found) {
    const size_t line = head->rows[found.row].record.line;
    const size_t rival = head->rows[found.rival].record.line;
    if (found.rival)
        return PA_INVALID("%s: line %zu may name the columns, or be a title above line %zu; say "
                          "which with `skip_lines=%zu` or `skip_lines=%zu`",
                          rows->file, line, rival, line - 1, rival - 1);
    if (found.verdict == PA_ROW_UNCLEAR && pa_is(rows->options, "header", "auto"))
        return PA_INVALID("%s, line %zu may name the columns or be a row of data; say which with "
                          "`header=true` or `header=false`, or if it is a title, `skip_lines=%zu`",
                          rows->file, line, line);
    return PULLARM_OK;
}

/* Takes the header, and a subheading under it, off the queue. */
static pullarm_status take_header(pa_csv_rows *rows, const pa_head *head, bool guessed) {
    size_t *next = &rows->ahead.taken;
    const pa_csv_record header = head->rows[*next].record;
    if (guessed && is_set_apart(head, *next))
        pa_notice(rows->observer,
                  "%s, line %zu is taken to name the columns; if it is a title, pass "
                  "`skip_lines=%zu`",
                  rows->file, header.line, header.line);
    PA_TRY(pa_sheet_add(&rows->header, header));
    ++*next;
    if (*next < head->count && is_subheading(head, *next))
        pa_notice(rows->observer, "%s, line %zu is left out as part of the header", rows->file,
                  head->rows[(*next)++].record.line);
    rows->first_row_in_doubt =
        guessed && *next < head->count && pa_head_judge(head, *next) != PA_ROW_DATA;
    return PULLARM_OK;
}

static pullarm_status settle(pa_csv_rows *rows, const pa_head *head, const char *const *expected) {
    if (head->width == 1)
        return PA_INVALID("%s has only one column; if its cells are separated by some other "
                          "character, name that with `separator=CHARACTER`",
                          rows->file);
    const bool told = !pa_is(rows->options, "header", "auto");
    const size_t named = find_named_row(head, expected);
    const start found = find_start(rows, head, named);
    PA_TRY(refuse_doubt(rows, head, found));
    rows->has_header = told ? pa_get_bool(rows->options, "header") : found.verdict == PA_ROW_HEADER;
    rows->first_row_in_doubt = !told;
    rows->ahead.taken = found.row;
    if (found.row > 0)
        pa_notice(rows->observer, "%s: the table starts at line %zu, and what is above is left out",
                  rows->file, head->rows[found.row].record.line);
    if (rows->has_header)
        PA_TRY(take_header(rows, head, found.row != named && !pa_has(rows->options, "skip_lines")));
    rows->first_row = rows->ahead.taken;
    return name_columns(rows, head, found.row);
}

pullarm_status pa_csv_rows_find_header(pa_csv_rows *rows, const char *const *expected) {
    pa_head *head;
    pullarm_status status = pa_head_create(&rows->ahead.sheet, rows->csv.separator, &head);
    if (!status)
        status = settle(rows, head, expected);
    pa_head_destroy(head);
    return status;
}
