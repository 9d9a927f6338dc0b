/* What the first records of a table look like. These are the facts from which
 * formats/csv/header.c decides where the table starts. */
#ifndef PA_FORMATS_CSV_HEAD_H
#define PA_FORMATS_CSV_HEAD_H

#include "formats/csv/sheet.h"

enum { PA_HEAD_ROWS = 300 };

typedef struct pa_head_row {
    pa_csv_record record;
    pa_cell *cells;
    size_t count, filled;
} pa_head_row;

typedef struct pa_head {
    pa_head_row rows[PA_HEAD_ROWS];
    size_t count;
    size_t width; /* that most of them have */
    bool spaced;  /* its separator is a run of spaces */
} pa_head;

/* Splits a sheet of 1 to PA_HEAD_ROWS records, which must outlive the head. Destroy it even after a
 * failure. */
pullarm_status pa_head_create(const pa_sheet *sheet, char separator, pa_head **head);
void pa_head_destroy(pa_head *head);

/* Empty beyond the row's end. */
static inline pa_cell pa_head_cell(const pa_head *head, size_t row, size_t column) {
    return column < head->rows[row].count ? head->rows[row].cells[column] : pa_cell_of(NULL);
}

bool pa_head_is_empty_below(const pa_head *head, size_t row, size_t column);

/* How a row's cells compare with those below them. */
typedef struct pa_votes {
    size_t names;    /* words above numbers or dates */
    size_t strange;  /* words that are not among the few that their column repeats */
    size_t measures; /* numbers or dates above their like */
    size_t familiar; /* words that recur below */
    double chance;   /* that a row of data would have all those strange words */
} pa_votes;

pa_votes pa_head_vote(const pa_head *head, size_t row);

typedef enum pa_row_verdict { PA_ROW_DATA, PA_ROW_HEADER, PA_ROW_UNCLEAR } pa_row_verdict;

pa_row_verdict pa_head_judge(const pa_head *head, size_t row);

/* A number, a date, a duration or a list of numbers, in any notation. */
bool pa_cell_is_measure(pa_cell cell);

/* For a record of `count` cells that does not fit the table: true if it is a remark or a code
 * fence. */
bool pa_is_comment(pa_csv_record record, size_t count);

#endif
