/* Telling a closing row of totals from a last row of data that starts with the word. */
#ifndef PA_FORMATS_CSV_TOTALS_H
#define PA_FORMATS_CSV_TOTALS_H

#include "formats/csv/rows.h"

/* True if the first cell that is not empty says "Total" or the like. */
bool pa_totals_named(const pa_cell *cells, size_t width);
/* True for what may follow the totals: a single cell, such as a source, or another statistic. */
bool pa_totals_remark(const pa_cell *cells, size_t width);

/* Holds the current row against those that were read ahead, up to the record `end`. It is data only
 * if every cell is like those above it, and none is their sum. */
pullarm_status pa_totals_judge(const pa_csv_rows *rows, size_t end, bool *total);

#endif
