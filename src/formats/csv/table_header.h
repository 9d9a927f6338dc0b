/* Where a table starts, and what its columns are called. */
#ifndef PA_FORMATS_CSV_TABLE_HEADER_H
#define PA_FORMATS_CSV_TABLE_HEADER_H

#include "formats/csv/head.h"
#include "formats/csv/table.h"

/* Sets the table's width and names from its unchecked records, of which there are 1 to
 * PA_HEAD_ROWS, and takes those that are not data off the queue. */
pullarm_status pa_table_find_header(pa_table *table, const char *const *expected);

#endif
