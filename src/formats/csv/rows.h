/* The rows of a file of separated cells, as text, one at a time and in bounded memory.
 *
 * The separator and the header are found from the first lines. Titles, comments, blank rows, a row
 * of units, repeated headers, footers and a closing total are left out, and the observer is told.
 */
#ifndef PA_FORMATS_CSV_ROWS_H
#define PA_FORMATS_CSV_ROWS_H

#include "base/value.h"
#include "formats/csv/sheet.h"

/* Records that were read early, and how many of them have been passed on. */
typedef struct pa_queue {
    pa_sheet sheet;
    size_t taken;
} pa_queue;

typedef struct pa_csv_rows {
    char file[512]; /* its name in messages */
    size_t width;
    const char **names; /* [width], distinct; "column 3" where the file has none */
    bool has_header;
    bool first_row_in_doubt; /* it may yet be a header or a title, for all that the user said */

    const pa_cell *cells; /* [width]: the current row, trimmed; NULL past the last */
    pa_csv_record record; /* the same, with its line number */
    size_t count;         /* of the rows so far */

    const pullarm_value *options;
    const pullarm_observer *observer;
    unsigned told; /* the kinds of notice given so far */
    pa_csv csv;
    pa_queue ahead;
    size_t first_row; /* among those */
    pa_cell *room;
    size_t room_capacity;
    pa_sheet header; /* its one record, if there is one */
    bool waiting;    /* the first row is current, and has not been given yet */
    bool totals_are_data;
} pa_csv_rows;

/* `options` are a table's; they, `lines` and the observer must outlive the rows. `expected` is as
 * in pa_table_request. Call pa_csv_rows_close even after a failure. */
pullarm_status pa_csv_rows_open(pa_csv_rows *rows, pa_lines *lines, const pullarm_value *options,
                                const char *const *expected, const pullarm_observer *observer);
void pa_csv_rows_close(pa_csv_rows *rows);

/* Moves to the next row, which is valid until the next call. A ragged row is an error. */
pullarm_status pa_csv_rows_next(pa_csv_rows *rows);

/* Writes ", separated by commas, with a header" or the like. */
void pa_csv_rows_describe(const pa_csv_rows *rows, char *out, size_t size);

#endif
