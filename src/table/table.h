/* A table that is being read: named columns, and their rows in typed batches. Each source is a file
 * that ends in a pa_table_type, and whatever reads tables does so through this header alone.
 *
 *     pa_table_open(&table, &request);                       // formats/open.h, or from Arrow
 *     pa_table_find(&table, "click", &click);
 *     pa_table_claim(&table, click, PA_USE_AMOUNTS, true);
 *     while (!pa_table_next(&table, &batch) && batch)
 *         pa_fit_add(&fit, batch);
 *     pa_table_rewind(&table); */
#ifndef PA_TABLE_TABLE_H
#define PA_TABLE_TABLE_H

#include "base/options.h"
#include "pullarm/table.h"
#include "table/encoder.h"

enum { PA_MAX_COLUMNS = 100000, PA_BATCH_ROWS = 1000 };

/* What a column is read for. */
typedef enum pa_use {
    PA_USE_FEATURES,
    PA_USE_NAMES,   /* of arms: its text stays text */
    PA_USE_AMOUNTS, /* numbers, or else true and false */
    PA_USE_ORDER    /* numbers or dates */
} pa_use;

typedef struct pa_field {
    pa_use use;
    bool needed; /* a row is skipped if it lacks all such columns */
    bool lent;   /* though it is claimed, a saved policy may take it as a feature */
    bool forced; /* the user gave */
    pa_column_type type;
} pa_field;

typedef struct pa_table pa_table;

typedef struct pa_table_type {
    /* Gives the next rows, which last until the next call: any number, but none only at the end.
     * It may leave out rows that are to be skipped, by pa_table_skip. */
    pullarm_status (*next)(pa_table *table, pa_record_batch *batch);
    pullarm_status (*rewind)(pa_table *table);
    /* Also meets the state of a table that failed to open, and frees it. */
    void (*destroy)(void *state);
    /* Optional: the cells of one of `written_rows`, as a text file has them. Threads may share it.
     */
    void (*cells)(const pa_table *table, size_t row, pa_cell *cells);
} pa_table_type;

struct pa_table {
    const pa_table_type *type;
    void *state;
    const pullarm_value *options; /* resolved */
    const pullarm_observer *observer;

    /* Set by its source. */
    char name[512]; /* for messages */
    char form[96];  /* how it is stored, to follow its size; may be empty */
    pa_vocabulary columns;
    bool headless; /* its columns' names are made up */
    /* For a format of labelled lines: its name, and the features. The columns are then the label,
     * or else each arm's reward. */
    const char *labelled_by;
    pa_sparse sparse;
    char doubt[200]; /* if its first row may be no data: what to do then; otherwise empty */
    size_t written_rows;
    void *owned; /* anything that must last as long as the table, which frees it */

    size_t width;
    const char **names; /* [width], distinct */
    pa_field *fields;   /* [width] */
    pa_missing missing;
    bool lists_items; /* so its options are given as item_options */
    bool exact; /* its reader keeps spellings apart even in text, unless the user says otherwise */

    /* Since it was last rewound. */
    size_t rows, skipped;
    pa_row_place first_skipped;
    pa_record_batch whole;  /* what is left of the source's batch */
    pa_record_batch window; /* the rows before that, and which of them are */
    bool kept[PA_BATCH_ROWS];
    pa_record_batch part; /* the run of those that was given last */
};

/* For sources. A table begins zeroed but for its type, state, options, observer and name. It is
 * given its columns' names, and is then ready once it has read what the options say of them. */
pullarm_status pa_table_add_column(pa_table *table, pa_cell name);
pullarm_status pa_table_ready(pa_table *table);
void pa_table_skip(pa_table *table, const pa_record_batch *batch, size_t row);

/* Opens Arrow's streams. `source` and the rest must outlive the table. */
pullarm_status pa_table_from_arrow(pa_table *table, const pullarm_table *source,
                                   const pullarm_value *options, const pullarm_observer *observer);
/* Must follow any attempt to open one. */
void pa_table_close(pa_table *table);

/* Finds a column by its name, or failing that by its number from 1. */
pullarm_status pa_table_find(const pa_table *table, const char *name, size_t *column);
/* The same for an option's value, of which an integer is always a number. */
pullarm_status pa_table_find_value(const pa_table *table, const pullarm_value *name,
                                   size_t *column);
/* Their names, for a message. */
pa_listing pa_table_columns(const pa_table *table);

/* Takes a column out of the features, before any row is read. */
pullarm_status pa_table_claim(pa_table *table, size_t column, pa_use use, bool needed);
/* A view of a claimed column, through which its values are read. */
pa_column pa_table_column(const pa_table *table, size_t column);
/* Whether spellings stay apart among the values of this array. */
bool pa_table_is_exact(const pa_table *table, const pa_array *array);

/* Adds a row's value, which is there, to the names of arms. A whole float keeps its point, as in
 * Python. */
pullarm_status pa_table_add_name(const pa_table *table, const pa_array *array, size_t row,
                                 pa_vocabulary *arms, size_t *arm);
/* Sorts them as pa_vocabulary_sort does, and refuses two spellings that may or may not be one arm.
 */
pullarm_status pa_table_finish_names(const pa_table *table, size_t column, pa_vocabulary *arms,
                                     size_t *renumbered);

/* Matches an encoder with the table's columns. None that it takes may be claimed. */
pullarm_status pa_table_encoder(const pa_table *table, const pa_encoding *encoding,
                                pa_encoder *encoder);

/* Gives up to PA_BATCH_ROWS rows, which last until the next call, or NULL after the last. */
pullarm_status pa_table_next(pa_table *table, const pa_record_batch **batch);
pullarm_status pa_table_rewind(pa_table *table);
/* Tells the observer its size and form, once it has been read. */
void pa_table_report(const pa_table *table);

#endif
