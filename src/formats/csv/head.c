#include "formats/csv/head.h"

#include "base/number.h"
#include "table/vocabulary.h"

bool pa_is_comment(pa_csv_record record, size_t count) {
    const pa_cell text = pa_csv_record_text(record);
    const bool alone = count == 1 || (text.length > 1 && (uint8_t)text.text[1] <= ' ');
    return (pa_cell_starts(text, "#") && alone) || pa_cell_starts(text, "```");
}

bool pa_cell_is_measure(pa_cell cell) {
    double value;
    char unit[PA_UNIT_SIZE];
    return pa_cell_number(cell, false, &value, unit) || pa_cell_number(cell, true, &value, unit) ||
           pa_cell_date(cell, PA_DAY_FIRST, &value) || pa_cell_date(cell, PA_MONTH_FIRST, &value) ||
           pa_cell_duration(cell, false, &value) || pa_cell_list(cell, NULL, 0);
}

static pullarm_status split_row(pa_csv_record record, pa_head_row *row) {
    row->record = record;
    row->count = pa_csv_record_split(record, NULL, 0);
    PA_TRY(PA_ALLOC(row->cells, row->count));
    pa_csv_record_split(record, row->cells, row->count);
    for (size_t column = 0; column < row->count; column++)
        row->filled += row->cells[column].length > 0;
    return PULLARM_OK;
}

static size_t usual_width(const pa_head *head) {
    size_t sizes[PA_HEAD_ROWS];
    size_t several = 0;
    size_t single = 0; /* below the first that has several */
    for (const pa_head_row *row = head->rows; row < head->rows + head->count; row++) {
        if (pa_is_comment(row->record, row->count))
            continue;
        if (row->count > 1)
            sizes[several++] = row->count;
        else
            single += several > 0;
    }
    return several > single ? pa_most_common(sizes, several) : 1;
}

/* Above rows of three cells, "# a b c" is a header whose mark is no column; "# a b" is a remark. */
static void drop_mark(pa_head_row *row, size_t width) {
    if (row->count < 2 || !pa_cell_among(row->cells[0], "#"))
        return;
    row->filled--;
    if (row->count == width + 1)
        memmove(row->cells, row->cells + 1, --row->count * sizeof *row->cells);
}

pullarm_status pa_head_create(const pa_sheet *sheet, char separator, pa_head **head) {
    PA_TRY(PA_ALLOC(*head, 1));
    pa_head *self = *head;
    self->spaced = separator == ' ';
    for (; self->count < sheet->count; self->count++)
        PA_TRY(split_row(pa_sheet_at(sheet, self->count), &self->rows[self->count]));
    self->width = usual_width(self);
    for (size_t row = 0; row < self->count && self->spaced; row++)
        drop_mark(&self->rows[row], self->width);
    return PULLARM_OK;
}

void pa_head_destroy(pa_head *head) {
    for (size_t row = 0; head && row < head->count; row++)
        free(head->rows[row].cells);
    free(head);
}

bool pa_head_is_empty_below(const pa_head *head, size_t row, size_t column) {
    while (++row < head->count)
        if (pa_head_cell(head, row, column).length)
            return false;
    return true;
}

/* What a column holds below some row, without the repeats of that row. The words are not copied
 * into a vocabulary, so that a verdict never depends on memory. */
typedef struct column_below {
    size_t measures, words;
    uint64_t keys[PA_HEAD_ROWS]; /* [words] */
} column_below;

static void gather(const pa_head *head, size_t row, size_t column, column_below *below) {
    const pa_cell top = pa_csv_record_text(head->rows[row].record);
    below->measures = below->words = 0;
    while (++row < head->count) {
        const pa_cell cell = pa_head_cell(head, row, column);
        if (pa_cell_is_placeholder(cell) ||
            pa_cells_equal(pa_csv_record_text(head->rows[row].record), top))
            continue;
        if (pa_cell_is_measure(cell))
            below->measures++;
        else
            below->keys[below->words++] = pa_spelling_key(cell);
    }
}

static size_t occurrences(const column_below *below, uint64_t key) {
    size_t count = 0;
    for (size_t i = 0; i < below->words; i++)
        count += below->keys[i] == key;
    return count;
}

/* The chance that one more value is new, after Good and Turing: the share of those seen once. */
static double novelty(const column_below *below) {
    double single = 0.5;
    for (size_t i = 0; i < below->words; i++)
        single += occurrences(below, below->keys[i]) == 1;
    return single / ((double)(below->measures + below->words) + 0.5);
}

static void vote_on_cell(pa_cell cell, const column_below *below, pa_votes *votes) {
    if (pa_cell_is_measure(cell)) {
        votes->measures += below->measures > 0;
    } else if (occurrences(below, pa_spelling_key(cell))) {
        votes->familiar++;
    } else if (below->measures > below->words) {
        votes->names++;
    } else {
        const double chance = novelty(below);
        votes->strange += chance <= 0.25;
        votes->chance *= chance <= 0.25 ? chance : 1;
    }
}

pa_votes pa_head_vote(const pa_head *head, size_t row) {
    pa_votes votes = {.chance = 1};
    column_below below;
    for (size_t column = 0; column < head->rows[row].count; column++) {
        const pa_cell cell = pa_head_cell(head, row, column);
        if (pa_cell_is_placeholder(cell))
            continue;
        gather(head, row, column, &below);
        vote_on_cell(cell, &below, &votes);
    }
    return votes;
}

/* The length of the run 0, 1, 2 ... that pandas writes for columns without names, if the row has
 * no other number. */
static size_t counting_cells(const pa_head_row *row) {
    size_t counted = 0;
    for (const pa_cell *cell = row->cells; cell < row->cells + row->count; cell++) {
        int64_t number;
        if (pa_parse_integer(cell->text, cell->length, &number) && number == (int64_t)counted)
            counted++;
        else if (pa_cell_is_measure(*cell))
            return 0;
    }
    return counted;
}

pa_row_verdict pa_head_judge(const pa_head *head, size_t row) {
    const pa_votes votes = pa_head_vote(head, row);
    const size_t odd = votes.names + votes.strange;
    const bool suspect = votes.names > 0 || votes.chance <= 0.01;
    const size_t counted = counting_cells(&head->rows[row]);
    if (counted >= 3 && votes.familiar == 0)
        return counted >= 6 || odd > 0 ? PA_ROW_HEADER : PA_ROW_UNCLEAR;
    if (votes.names > votes.familiar && votes.names >= votes.measures)
        return PA_ROW_HEADER;
    if (suspect && votes.measures == 0 && odd > 2 * votes.familiar)
        return PA_ROW_HEADER;
    if (suspect && votes.familiar >= odd + (votes.measures == 0))
        return PA_ROW_DATA;
    if (!suspect && (votes.familiar > 0 || (votes.measures > 0 && votes.strange == 0)))
        return PA_ROW_DATA;
    return PA_ROW_UNCLEAR;
}
