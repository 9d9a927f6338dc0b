/* Opening a user's files as a table, whose format is told from their contents. */
#ifndef PA_FORMATS_OPEN_H
#define PA_FORMATS_OPEN_H

#include "io/lines.h"
#include "table/table.h"

/* The options of everything that reads a table, to serve as its `family`. */
extern const pullarm_option pa_table_options[];

/* What its members point to must outlive the table. */
typedef struct pa_table_request {
    const char *const *paths; /* of files with the same columns; - is standard input */
    size_t path_count;
    const char *name;             /* in messages; NULL takes each file's path */
    const pullarm_value *options; /* resolved */
    /* NULL, or up to a NULL the names that the user gave: a row that has them all is the header. */
    const char *const *expected;
    const pullarm_observer *observer;
    /* 0 reads separated text once, and keeps it in memory. Otherwise its types are guessed from so
     * many rows, and each pass reads the files again. */
    size_t streamed;
    bool columns_only; /* so formats of labelled lines are not looked for */
} pa_table_request;

/* pa_table_close must follow, whatever the status. */
pullarm_status pa_table_open(pa_table *table, const pa_table_request *request);

/* The name of a format that only the Python package reads, if that is the file's; otherwise NULL.
 */
const char *pa_foreign_format(const char *path);

/* For the formats' own use. */

pullarm_status pa_request_lines(const pa_table_request *request, size_t index, pa_lines *lines);
/* Makes `table` one of this type, with `size` bytes of zeroed state. */
pullarm_status pa_table_begin(pa_table *table, const pa_table_type *type, size_t size,
                              const pa_table_request *request);

/* Those that are given the first file's `lines` take them over. */
pullarm_status pa_csv_open(pa_table *table, const pa_table_request *request, pa_lines *lines);
bool pa_arff_recognise(pa_lines preview);
pullarm_status pa_arff_open(pa_table *table, const pa_table_request *request, pa_lines *lines);
pullarm_status pa_several_open(pa_table *table, const pa_table_request *request);

#endif
