/* Where a table starts, and what its columns are called. */
#ifndef PA_IO_TABLE_HEADER_H
#define PA_IO_TABLE_HEADER_H

#include "io/table.h"

enum { PA_HEAD_ROWS = 300 };

/* Sets the table's width and names from its unchecked records, of which there are 1 to
 * PA_HEAD_ROWS, and takes those that are not data off the queue. */
pullarm_status pa_table_find_header(pa_table *table, const char *const *expected);

/* For a record of `count` cells that does not fit the table: true if it is a remark or a code
 * fence. */
bool pa_is_comment(pa_record record, size_t count);

#endif
