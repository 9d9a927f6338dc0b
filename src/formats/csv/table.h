/* A user's table, a row at a time and in bounded memory.
 *
 *     pa_lines_open(&lines, path, pa_get_string(options, "member"));
 *     pa_table_open(&table, &lines, options, (const char *[]){"click", NULL}, observer);
 *     pa_table_find(&table, "click", &click);
 *
 *     pa_columns_create(&table, &encoding);            // these three are in formats/csv/columns.h
 *     pa_hold_out(&encoding->columns[click], PA_COLUMN_NUMBER);
 *     pa_columns_infer_ahead(&table, encoding);
 *
 *     while (!pa_table_next(&table) && table.cells) {
 *         pa_table_blame(&table, pa_encoding_value(encoding, &encoding->columns[click],
 *                                                  table.cells[click], &reward));
 *         pa_table_blame(&table, pa_encode(encoding, table.cells, NULL, values, columns, &x));
 *     }
 *
 * The separator and the header are found from the first lines. Titles, comments, blank rows, a row
 * of units, repeated headers and a closing total are left out, and the observer is told. */
#ifndef PA_FORMATS_CSV_TABLE_H
#define PA_FORMATS_CSV_TABLE_H

#include "base/options.h"
#include "formats/csv/sheet.h"

enum { PA_MAX_COLUMNS = 100000 };

/* The options of everything that reads a table, to serve as its `family`. */
extern const pullarm_option pa_table_options[];

/* Records that were read early, and how many of them have been passed on. */
typedef struct pa_queue {
    pa_sheet sheet;
    size_t taken;
} pa_queue;

typedef struct pa_table {
    char file[512]; /* its name in messages */
    size_t width;
    const char **names; /* [width], distinct; "column 3" where the file has none */
    bool has_header;
    bool first_row_in_doubt; /* it may yet be a header or a title, for all that the user said */

    const pa_cell *cells; /* [width]: the current row, trimmed; NULL past the last */
    pa_csv_record record; /* the same, with its line number */

    const pullarm_value *options;
    const pullarm_observer *observer;
    pa_csv csv;
    pa_queue unchecked, checked;
    pa_cell *room;
    size_t room_capacity;
    pa_sheet header; /* its one record, if there is one */
    unsigned told;   /* the kinds of notice given so far */
    bool started, totals_are_data;
} pa_table;

/* `options` are resolved and include pa_table_options; they, `lines` and the observer must outlive
 * the table. `expected` is NULL, or lists up to a NULL the names that the user gave: a row that has
 * them all is the header. Call pa_table_close even after a failure. */
pullarm_status pa_table_open(pa_table *table, pa_lines *lines, const pullarm_value *options,
                             const char *const *expected, const pullarm_observer *observer);
void pa_table_close(pa_table *table);

/* Finds a column by its name, or failing that by its number from 1. */
pullarm_status pa_table_find(const pa_table *table, const char *name, size_t *column);
/* The same for an option's value, of which an integer is always a number. */
pullarm_status pa_table_find_value(const pa_table *table, const pullarm_value *name,
                                   size_t *column);

/* Moves to the next row, which is valid until the next call. A ragged row is an error. */
pullarm_status pa_table_next(pa_table *table);

/* Makes a record that pa_table_next gave before the current row again. */
void pa_table_revisit(pa_table *table, pa_csv_record record);

/* Reads up to `most` rows, or 32 MB, into `table->checked.sheet`, from where pa_table_next will
 * still give them. `whole` tells whether they are all. Call it before the first pa_table_next. */
pullarm_status pa_table_look_ahead(pa_table *table, size_t most, bool *whole);

/* Puts the file and the current row's line before a failure's message. */
static inline pullarm_status pa_table_blame(const pa_table *table, pullarm_status status) {
    return PA_WITHIN(status, "%s, line %zu", table->file, table->record.line);
}

/* Tells the observer the table's size and how it was read. */
void pa_table_report(const pa_table *table, size_t rows);

#endif
