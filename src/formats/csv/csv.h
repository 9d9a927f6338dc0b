/* Separated text, a record at a time: RFC 4180, and what real files do instead. */
#ifndef PA_FORMATS_CSV_CSV_H
#define PA_FORMATS_CSV_CSV_H

#include "io/lines.h"
#include "table/cell.h"

/* Cells with a delimiter between them and no quoting left. A line without quotes is one as it
 * stands; the others are rewritten with NULs. */
typedef struct pa_csv_record {
    const char *text; /* NULL past the last record */
    size_t length;
    size_t line; /* where it starts */
    char delimiter;
} pa_csv_record;

static inline pa_cell pa_csv_record_text(pa_csv_record record) {
    return (pa_cell){record.text, record.length};
}

/* Writes the first `most` cells, trimmed, and gives the number of all. */
size_t pa_csv_record_split(pa_csv_record record, pa_cell *cells, size_t most);

/* Start from {lines, separator, quote}. */
typedef struct pa_csv {
    pa_lines *lines;
    char separator; /* a space stands for any run of spaces and tabs */
    char quote;     /* 0 for none */
    pa_text scratch;
} pa_csv;

/* Gives the next record that is not blank. It is valid until the next call. */
pullarm_status pa_csv_next(pa_csv *csv, pa_csv_record *record);
void pa_csv_free(pa_csv *csv);

/* Sets the separator to the one that makes the coming lines most regular. */
pullarm_status pa_csv_guess_separator(pa_csv *csv);
/* The most common of `count` sizes, and the larger of two that tie. */
size_t pa_most_common(const size_t *sizes, size_t count);

#endif
