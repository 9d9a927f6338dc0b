/* Tables in memory, through Arrow's C Data Interface. Whatever speaks it can supply them: pandas,
 * polars, DuckDB, nanoarrow. No library is linked for it.
 *
 * A batch is a struct array with a child for each column. A column holds numbers, booleans,
 * strings, dates, times, timestamps, durations, a dictionary of any of those, or lists of numbers
 * of one length, which are an embedding. One of another type is refused by its name, unless it is
 * left out. Only nulls and NaN are missing, and no value is guessed at. */
#ifndef PULLARM_TABLE_H
#define PULLARM_TABLE_H

#include "pullarm/base.h"

/* The layouts and guards are those of https://arrow.apache.org/docs/format/CDataInterface.html, so
 * that another header which has them can be included too. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format, *name, *metadata;
    int64_t flags, n_children;
    struct ArrowSchema **children, *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length, null_count, offset, n_buffers, n_children;
    const void **buffers;
    struct ArrowArray **children, *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};

#endif

/* A table is read more than once and a stream passes only once, so a table is a way to open
 * streams. It is used only during the call that is given it, and on that call's thread. */
typedef struct pullarm_table {
    size_t size;
    const char *name; /* for results and messages; may be NULL */
    /* Fills in a stream of the same rows each time, which the library releases. */
    pullarm_status (*open)(void *user, struct ArrowArrayStream *stream);
    void *user;
} pullarm_table;

#endif
