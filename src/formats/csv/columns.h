/* Inferring what a table's columns hold, and so its encoding. */
#ifndef PA_FORMATS_CSV_COLUMNS_H
#define PA_FORMATS_CSV_COLUMNS_H

#include "formats/csv/table.h"
#include "table/encoding.h"

/* Makes an encoding with all of the table's columns in their order, their types still to be
 * inferred. It knows already which cells are missing. Destroy it even after a failure. */
pullarm_status pa_columns_create(const pa_table *table, pa_encoding **encoding);

/* Keeps a column out of the features. As PA_COLUMN_NUMBER its notation is still inferred, for
 * pa_encoding_value; as PA_COLUMN_IGNORED it is never looked at. */
static inline void pa_hold_out(pa_column *column, pa_column_type type) {
    column->held_out = true;
    column->type = type;
}

/* Settles every column from about a million cells spread over `rows`, lays the encoding out and
 * tells the table's observer what was found. `whole` says that the table has no other rows. */
pullarm_status pa_columns_infer(const pa_table *table, const pa_sheet *rows, bool whole,
                                pa_encoding *encoding);
/* The same from the first rows of a table that is being streamed, which stay unread. */
pullarm_status pa_columns_infer_ahead(pa_table *table, pa_encoding *encoding);

/* Makes a copy of a `saved` policy's encoding that reads this table's rows: its columns are found
 * by name, and take their notation from those `inferred` here. Destroy it even after a failure. */
pullarm_status pa_columns_adopt(const pa_table *table, const pa_encoding *inferred,
                                const pa_encoding *saved, pa_encoding **adopted);

/* Tells the observer if two spellings of a column's `values` were taken for one. */
void pa_report_variant(const pullarm_observer *observer, const char *column,
                       const pa_vocabulary *values);

#endif
