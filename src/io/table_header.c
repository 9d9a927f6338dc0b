#include "io/table_header.h"

#include "base/number.h"
#include "base/vocabulary.h"

typedef struct row {
    pa_record record;
    pa_cell *cells;
    size_t count, filled;
} row;

/* The first records of a table, split. */
typedef struct head {
    row rows[PA_HEAD_ROWS];
    size_t count;
    size_t width; /* that most of them have */
    bool spaced;  /* its separator is a run of spaces */
} head;

bool pa_is_comment(pa_record record, size_t count) {
    const pa_cell text = {record.text, record.length};
    const bool alone = count == 1 || (text.length > 1 && (uint8_t)text.text[1] <= ' ');
    return (pa_cell_starts(text, "#") && alone) || pa_cell_starts(text, "```");
}

static pullarm_status split_head(const pa_sheet *sheet, head *h) {
    size_t sizes[PA_HEAD_ROWS];
    size_t several = 0;
    size_t single = 0; /* below the first that has several */
    for (; h->count < sheet->count; h->count++) {
        row *r = &h->rows[h->count];
        r->record = pa_sheet_at(sheet, h->count);
        r->count = pa_record_split(r->record, NULL, 0);
        PA_TRY(PA_ALLOC(r->cells, r->count));
        pa_record_split(r->record, r->cells, r->count);
        for (size_t c = 0; c < r->count; c++)
            r->filled += r->cells[c].length > 0;
        if (pa_is_comment(r->record, r->count))
            continue;
        if (r->count > 1)
            sizes[several++] = r->count;
        else
            single += several > 0;
    }
    h->width = several > single ? pa_most_common(sizes, several) : 1;
    return PULLARM_OK;
}

static pa_cell cell_at(const row *r, size_t column) {
    return column < r->count ? r->cells[column] : pa_cell_of(NULL);
}

static bool is_measure(pa_cell cell) {
    double value;
    char unit[PA_UNIT_SIZE];
    return pa_cell_number(cell, false, &value, unit) || pa_cell_number(cell, true, &value, unit) ||
           pa_cell_date(cell, PA_DAY_FIRST, &value) || pa_cell_date(cell, PA_MONTH_FIRST, &value);
}

/* What a row's cells are, compared with those below them. */
typedef struct votes {
    size_t names;    /* words above numbers or dates */
    size_t strange;  /* a word that is not among the few that its column repeats */
    size_t measures; /* numbers or dates above their like */
    size_t familiar; /* a word that recurs below */
    double chance;   /* that a row of data would have all those strange words */
} votes;

static bool same_record(const row *a, const row *b) {
    return pa_cells_equal((pa_cell){a->record.text, a->record.length},
                          (pa_cell){b->record.text, b->record.length});
}

/* The chance that one more value is new, after Good and Turing: the share of those seen once. */
static double novelty(const pa_vocabulary *values, size_t present) {
    double single = 0.5;
    for (size_t id = 0; id < values->count; id++)
        single += values->words[id].uses == 1;
    return single / ((double)present + 0.5);
}

static void vote_column(const head *h, size_t index, size_t column, votes *tally) {
    const pa_cell top = cell_at(&h->rows[index], column);
    if (pa_cell_is_placeholder(top))
        return;
    pa_vocabulary below = {0};
    size_t present = 0;
    size_t measures = 0;
    for (const row *r = h->rows + index + 1; r < h->rows + h->count; r++) {
        const pa_cell cell = cell_at(r, column);
        if (pa_cell_is_placeholder(cell) || same_record(r, &h->rows[index]))
            continue;
        present++;
        if (is_measure(cell))
            measures++;
        else if (pa_vocabulary_add(&below, cell, NULL))
            break;
    }
    const bool numeric = 2 * measures > present;
    const double chance = novelty(&below, present);
    if (is_measure(top)) {
        tally->measures += measures > 0;
    } else if (pa_vocabulary_find(&below, top) != PA_UNKNOWN) {
        tally->familiar++;
    } else if (numeric) {
        tally->names++;
    } else if (chance <= 0.25) {
        tally->strange++;
        tally->chance *= chance;
    }
    pa_vocabulary_free(&below);
}

static votes vote(const head *h, size_t index) {
    votes tally = {.chance = 1};
    for (size_t column = 0; column < h->rows[index].count; column++)
        vote_column(h, index, column, &tally);
    return tally;
}

/* The length of the run 0, 1, 2 ... that pandas writes for columns without names, if the row has
 * no other number. */
static size_t counting_cells(const row *r) {
    size_t counted = 0;
    for (size_t c = 0; c < r->count; c++) {
        int64_t number;
        if (pa_parse_integer(r->cells[c].text, r->cells[c].length, &number) &&
            number == (int64_t)counted)
            counted++;
        else if (is_measure(r->cells[c]))
            return 0;
    }
    return counted;
}

typedef enum verdict { DATA, HEADER, UNCLEAR } verdict;

static verdict judge(const head *h, size_t index) {
    const votes v = vote(h, index);
    const size_t counted = counting_cells(&h->rows[index]);
    if (counted >= 3 && v.familiar == 0)
        return counted >= 6 || v.names + v.strange > 0 ? HEADER : UNCLEAR;
    if (v.names > v.familiar && v.names >= v.measures)
        return HEADER;
    if (v.measures == 0 && v.names + v.strange > 2 * v.familiar && (v.names || v.chance <= 0.04))
        return HEADER;
    if (v.names == 0 && v.chance > 0.04 ? v.familiar > 0 || (v.measures > 0 && v.strange == 0)
                                        : v.familiar >= v.names + v.strange + (v.measures == 0))
        return DATA;
    return index + 1 == h->count ? HEADER : UNCLEAR;
}

static bool has_name(const head *h, size_t index, const char *name) {
    const row *r = &h->rows[index];
    for (size_t c = 0; c < r->count; c++)
        if (pa_names_alike(r->cells[c], pa_cell_of(name)))
            return true;
    return false;
}

/* The first full row with every name that the user gave, unless those are a data row's values. */
static size_t find_named_row(const head *h, const char *const *expected) {
    for (size_t index = 0; expected && index < h->count; index++) {
        size_t wanted = 0;
        size_t found = 0;
        for (const char *const *name = expected; *name; name++) {
            const bool numeric = (*name)[strspn(*name, "0123456789")] == '\0';
            wanted += !numeric;
            found += !numeric && has_name(h, index, *name);
        }
        if (wanted && found == wanted && h->rows[index].count + 1 >= h->width &&
            2 * h->rows[index].filled > h->width)
            return vote(h, index).familiar * 2 < h->rows[index].filled ? index : PA_UNKNOWN;
    }
    return PA_UNKNOWN;
}

static bool is_empty_below(const head *h, size_t top, size_t column) {
    for (size_t index = top + 1; index < h->count; index++)
        if (cell_at(&h->rows[index], column).length)
            return false;
    return true;
}

/* R's write.table quotes its header, and gives the column of row names no cell in it. */
static bool lacks_row_names(const head *h, size_t top) {
    const row *r = &h->rows[top];
    if (r->count + 1 != h->width || r->record.delimiter != '\0' || is_empty_below(h, top, r->count))
        return false;
    for (size_t a = top + 1; a < h->count; a++)
        for (size_t b = a; b < h->count; b++)
            if (a == b ? h->rows[a].count != h->width
                       : pa_cells_equal(h->rows[a].cells[0], h->rows[b].cells[0]))
                return false;
    return true;
}

static bool is_title(const head *h, size_t index) {
    const row *r = &h->rows[index];
    if (pa_is_comment(r->record, r->count)) /* unless it is the header that numpy.savetxt writes */
        return r->count != h->width || r->filled < r->count ||
               (index + 1 < h->count && judge(h, index + 1) == HEADER);
    const bool lone = r->filled == 1 && (r->cells[0].length || h->width > 2);
    /* A sentence may happen to hold the separator, above all if that is a space. */
    const bool misfit =
        h->spaced ? r->count != h->width && !lacks_row_names(h, index) : 2 * r->count <= h->width;
    return (lone || misfit) && !is_measure(r->cells[0]) && vote(h, index).familiar == 0;
}

/* Finds the header or else the first row of data. */
static verdict guess_top(const head *h, size_t *top) {
    for (*top = 0; *top + 1 < h->count && is_title(h, *top);)
        ++*top;
    size_t full = *top; /* export details and the names of column groups do not fill a row */
    while (full + 1 < h->count &&
           (2 * h->rows[full].filled <= h->width || h->rows[full].count != h->width))
        full++;
    if (full > *top && judge(h, full) == HEADER && full + 1 < h->count)
        *top = full;
    return judge(h, *top);
}

/* A line drawn under the header, or the columns' units. Under a header that was only `guessed`, and
 * so may be a title, it can also be the true one. */
static bool is_subheading(const head *h, size_t index, bool guessed) {
    const pa_record record = h->rows[index].record;
    size_t dashes = 0;
    size_t others = 0;
    for (size_t i = 0; i < record.length; i++) {
        dashes += record.text[i] == '-' || record.text[i] == '=';
        others += !strchr("-=+:| \t", record.text[i]) && record.text[i] != record.delimiter;
    }
    if (others == 0)
        return dashes >= 3;
    const votes v = vote(h, index);
    return (v.names > 0 || (guessed && v.chance <= 0.01)) && v.measures + v.familiar == 0 &&
           index + 2 < h->count;
}

/* A second "x" becomes "x.1", as in pandas. */
static pullarm_status name_column(pa_table *table, size_t column, pa_cell given,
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
    table->names[column] = name.data;
    return status;
}

static pullarm_status name_columns(pa_table *table, const head *h, size_t top) {
    const row *r = &h->rows[top];
    const size_t shift = table->has_header && lacks_row_names(h, top);
    size_t width = table->has_header ? r->count + shift : h->width;
    while (table->has_header && width > 1 && !cell_at(r, width - 1 - shift).length &&
           is_empty_below(h, top, width - 1))
        width--;
    PA_TRY(PA_ALLOC(table->names, width));
    table->width = width;
    pa_vocabulary used = {.exact = true};
    pa_listing renamed = {0};
    pullarm_status status = PULLARM_OK;
    for (size_t c = 0; c < width && !status; c++)
        status = name_column(table, c, cell_at(r, table->has_header ? c - shift : SIZE_MAX), &used,
                             &renamed);
    if (renamed.count)
        pa_notice(table->observer, "%s repeats names, which become %s", table->file, renamed.text);
    pa_vocabulary_free(&used);
    return status;
}

static pullarm_status settle(pa_table *table, head *h, const char *const *expected) {
    const pullarm_value *option = pa_member(table->options, "header");
    const bool decided = option->type == PULLARM_BOOL;
    if (h->width == 1)
        return PA_INVALID("%s has only one column; if its cells are separated by some other "
                          "character, name that with --set separator=CHARACTER",
                          table->file);
    size_t top = find_named_row(h, expected);
    const bool guessed = top == PA_UNKNOWN;
    const verdict found = guessed ? guess_top(h, &top) : HEADER;
    if (decided && !(option->integer && found == HEADER))
        for (top = 0; top + 1 < h->count && is_title(h, top);)
            top++;
    const size_t line = h->rows[top].record.line;
    if (!decided && found == UNCLEAR)
        return PA_INVALID(
            "%s, line %zu may name the columns or be a row of data; say which with "
            "--set header=true or header=false, or pass over a title with skip_lines=N",
            table->file, line);
    table->has_header = decided ? option->integer : found == HEADER;
    if (top > 0)
        pa_notice(table->observer,
                  "%s: the table starts at line %zu, and what is above is left out", table->file,
                  line);
    table->unchecked.taken = top + table->has_header;
    if (table->has_header)
        PA_TRY(pa_sheet_add(&table->header, h->rows[top].record));
    if (table->has_header && top + 1 < h->count && is_subheading(h, top + 1, guessed && !decided)) {
        pa_notice(table->observer, "%s, line %zu is left out as part of the header", table->file,
                  h->rows[top + 1].record.line);
        table->unchecked.taken++;
    }
    return name_columns(table, h, top);
}

/* "# a b c" above rows of three cells is a header, whose mark is no column; "# a b" is a comment.
 */
static void drop_marks(head *h) {
    for (row *r = h->rows; r < h->rows + h->count && h->spaced; r++)
        if (r->count > 1 && pa_cell_among(r->cells[0], "#")) {
            r->filled--;
            if (r->count == h->width + 1)
                memmove(r->cells, r->cells + 1, --r->count * sizeof *r->cells);
        }
}

pullarm_status pa_table_find_header(pa_table *table, const char *const *expected) {
    head *h;
    PA_TRY(PA_ALLOC(h, 1));
    pullarm_status status = split_head(&table->unchecked.sheet, h);
    if (!status) {
        h->spaced = table->csv.separator == ' ';
        drop_marks(h);
        status = settle(table, h, expected);
    }
    for (size_t i = 0; i < h->count; i++)
        free(h->rows[i].cells);
    free(h);
    return status;
}
