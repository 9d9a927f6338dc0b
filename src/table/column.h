/* One column of an encoding, and the reading of an array's values as that column's. */
#ifndef PA_TABLE_COLUMN_H
#define PA_TABLE_COLUMN_H

#include "table/categories.h"

typedef enum pa_column_type {
    PA_COLUMN_NUMBER,
    PA_COLUMN_BOOLEAN,
    PA_COLUMN_CATEGORY,
    PA_COLUMN_HASHED,
    PA_COLUMN_DATE,
    PA_COLUMN_DURATION,
    PA_COLUMN_TEXT,
    PA_COLUMN_EMBEDDING,
    PA_COLUMN_IGNORED,
    PA_COLUMN_TYPES
} pa_column_type;

#define PA_COLUMN_TYPE_LIST                                                                        \
    "number, boolean, category, hashed, date, duration, text, embedding or ignore"

extern const struct pa_column_facts {
    const char *name, *plural;
    pa_kind kind; /* as which its values are read */
} pa_column_types[PA_COLUMN_TYPES];

/* PA_COLUMN_TYPES if there is none of that name. */
pa_column_type pa_column_type_named(const char *name);

typedef struct pa_column {
    char *name;
    pa_column_type type;
    size_t place; /* of its array in the batches at hand */

    /* For values that come as text. */
    pa_notation notation;
    bool
        guessed; /* it was fitted to a text file, so text is trimmed and may be a mark such as NA */

    bool marks_missing;
    double mean;              /* number, date, duration */
    double origin;            /* number: taken off, where float32 could not tell the values apart */
    bool infinite;            /* number: it had infinite values, for which */
    double extremes[2];       /* these stand */
    bool timed;               /* date */
    pa_vocabulary categories; /* boolean, category, hashed */
    size_t buckets; /* for the hashes of words, or of the categories that are not listed */
    size_t length;  /* embedding */
    char *model;    /* embedding: the pretrained encoder that makes it from text, or NULL */

    size_t offset, width; /* of its features */
} pa_column;

void pa_column_free(pa_column *column);

/* Refuses an array of a kind from which such a column cannot be read. */
pullarm_status pa_column_check(const pa_column *column, const pa_record_batch *batch);

/* Gives a row's value, which is PA_NOTHING if it counts as missing. */
void pa_column_value(const pa_column *column, const pa_missing *missing,
                     const pa_record_batch *batch, size_t row, pa_datum *value);

/* Writes the measure in each of the batch's rows, or NaN where it is missing. Text is parsed. */
pullarm_status pa_column_measures(const pa_column *column, const pa_missing *missing,
                                  const pa_record_batch *batch, double *out);

/* Writes the `length` items of a value that is a list, or spells one. */
pullarm_status pa_column_items(const pa_column *column, const pa_record_batch *batch,
                               pa_datum *value, double *items);

#endif
