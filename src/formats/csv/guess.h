/* Deciding from a sample of a text file's cells what each column holds, and how it is written. This
 * is the one place that guesses. */
#ifndef PA_FORMATS_CSV_GUESS_H
#define PA_FORMATS_CSV_GUESS_H

#include "formats/csv/sheet.h"
#include "table/table.h"

typedef struct pa_guess {
    pa_kind kind; /* PA_STRING also for a column without values */
    pa_notation notation;
    size_t length;      /* of lists */
    const char *remark; /* how it is read, or NULL */
    bool mark_unknown;  /* no number in the sample showed the decimal mark, or needed it */
} pa_guess;

/* Fills guesses[width], heeding the table's options and what its fields say. */
pullarm_status pa_guess_columns(const pa_table *table, const pa_sheet *sample, char separator,
                                pa_guess *guesses);

/* For a cell of a column whose mark is unknown: refuses one such as 1.250. */
pullarm_status pa_guess_check_mark(const char *column, pa_cell cell);

#endif
