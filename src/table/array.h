/* A typed column in Arrow's memory layout, and a batch of them. Both are views, which own nothing.
 * Every table reaches the engine in this form, whatever file or library it came from. */
#ifndef PA_TABLE_ARRAY_H
#define PA_TABLE_ARRAY_H

#include "kernels/vector.h"
#include "table/notation.h"

typedef enum pa_storage {
    PA_NO_STORAGE,
    PA_BITS,
    PA_INT8,
    PA_UINT8,
    PA_INT16,
    PA_UINT16,
    PA_INT32,
    PA_UINT32,
    PA_INT64,
    PA_UINT64,
    PA_INT128,
    PA_FLOAT16,
    PA_FLOAT32,
    PA_FLOAT64,
    PA_VIEWS,  /* Arrow's string views */
    PA_RECORDS /* pullarm_records' cells, `stride` apart */
} pa_storage;

typedef struct pa_array {
    pa_kind kind;
    /* Of `values`, which are measures, the bounds of strings or lists, or a dictionary's indices.
     */
    pa_storage storage;
    const void *values;
    const uint8_t *validity;           /* a bit for each value, or NULL if none is null */
    size_t offset;                     /* of row 0, in both */
    double divisor;                    /* turns a stored measure into its kind's unit; 0 for none */
    const void *const *bytes;          /* the buffers of strings */
    const struct pa_array *dictionary; /* or NULL */
    const struct pa_array *items;      /* of lists */
    size_t stride;                     /* the length of lists that have no bounds */
    const double *numbers;             /* pullarm_records' own, or NULL */

    bool declared;               /* its values are categories, as a dictionary's are */
    const pa_notation *notation; /* of a column that was guessed from text; otherwise NULL */
    const char *remark;          /* how that is read, or what an unusable one holds; may be NULL */
} pa_array;

/* One value. */
typedef struct pa_datum {
    pa_kind kind;
    double number; /* NaN unless it is a measure, or a record's cell that came with one */
    pa_cell text;  /* a string, or a whole number that a double would round; otherwise NULL */
    size_t first, length; /* of a list, in the array's items */
    char room[PA_NUMBER_SIZE];
} pa_datum;

void pa_array_at(const pa_array *array, size_t row, pa_datum *datum);

/* Writes the measures of `count` rows, and NaN for those that are missing. */
void pa_array_measures(const pa_array *array, size_t first, size_t count, double *out);

/* A value's text, or else the way that programs spell it. */
static inline pa_cell pa_datum_spelling(pa_datum *datum) {
    if (datum->text.text)
        return datum->text;
    return pa_is_measure(datum->kind) ? pa_write_measure(datum->kind, datum->number, datum->room)
                                      : pa_cell_of(datum->kind == PA_LIST ? "[...]" : NULL);
}

/* The rows from `begin` up to `end` of some arrays. */
typedef struct pa_record_batch {
    const pa_array *arrays;
    size_t begin, end;
    pullarm_matrix sparse; /* features that come as they are, in a format such as LIBSVM's */

    const char *source;  /* its name in messages, or NULL */
    const size_t *lines; /* of the rows in a text file; otherwise NULL, and */
    size_t origin;       /* the number of row 0 in the whole table */
} pa_record_batch;

/* Such as "t.csv, line 3" or "frame, row 1". */
typedef struct pa_row_place {
    char text[600];
} pa_row_place;
pa_row_place pa_batch_place(const pa_record_batch *batch, size_t row);

/* Puts the row's place before a failure's message, unless it is a lone row from no table. */
static inline pullarm_status pa_batch_blame(const pa_record_batch *batch, size_t row,
                                            pullarm_status status) {
    return batch->source || batch->end > 1
               ? PA_WITHIN(status, "%s", pa_batch_place(batch, row).text)
               : status;
}

#endif
