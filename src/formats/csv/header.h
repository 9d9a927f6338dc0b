/* Where a table starts, and what its columns are called. */
#ifndef PA_FORMATS_CSV_HEADER_H
#define PA_FORMATS_CSV_HEADER_H

#include "formats/csv/head.h"
#include "formats/csv/rows.h"

/* Sets the table's width and names from the records read ahead, of which there are 1 to
 * PA_HEAD_ROWS, and takes those that are not data off the queue. */
pullarm_status pa_csv_rows_find_header(pa_csv_rows *rows, const char *const *expected);

/* A line that is drawn between rows, such as +---+---+. */
bool pa_is_rule(pa_csv_record record);

#endif
