/* How a table's cells become features. It is inferred from the feature columns alone, never from a
 * label or a reward, and is saved with the policy.
 *
 *   number     its value; where it is missing, the column's mean
 *   category   one-hot
 *   date       days from the column's mean, the weekday one-hot, and the sine and cosine of the
 *              time of year and, if the column has times, of day
 *   text       which of `buckets` hashed words occur, scaled to unit length
 *
 * A column that had missing values ends in a feature that marks them. */
#ifndef PA_TABLE_ENCODING_H
#define PA_TABLE_ENCODING_H

#include "kernels/vector.h"
#include "pullarm/record.h"
#include "table/vocabulary.h"

enum { PA_MAX_BUCKETS = 1 << 16 };

typedef enum pa_column_type {
    PA_COLUMN_IGNORED,
    PA_COLUMN_NUMBER,
    PA_COLUMN_CATEGORY,
    PA_COLUMN_DATE,
    PA_COLUMN_TEXT,
    PA_COLUMN_TYPES
} pa_column_type;

extern const char *const pa_column_type_names[PA_COLUMN_TYPES];

/* How one file writes a column's numbers or dates. */
typedef struct pa_notation {
    bool comma;              /* is the decimal mark */
    char unit[PA_UNIT_SIZE]; /* the one unit that cells may carry */
    pa_date_order order;
    bool lenient; /* a cell that cannot be read is missing, rather than an error */
} pa_notation;

typedef struct pa_column {
    char *name;
    size_t place; /* of its cell in a row */
    pa_column_type type;
    pa_notation notation;
    bool held_out; /* no feature, whatever its type: a label, a reward, a propensity */

    bool marks_missing;
    double mean;              /* number, date */
    bool timed;               /* date */
    pa_vocabulary categories; /* category */
    bool pools_others;        /* category: one more feature stands for all that are not listed */
    size_t buckets;           /* text */

    size_t offset, width; /* of its features */
} pa_column;

typedef struct pa_encoding {
    pa_column *columns;
    size_t column_count;
    /* A LIBSVM file has no columns but `numbered` features, whose names count from `first_number`.
     */
    size_t numbered, first_number;
    pa_vocabulary missing, not_missing; /* the user's corrections to pa_cell_is_missing */
    pa_vocabulary arms;                 /* an arm's id is its name's */
    size_t width;                       /* of all features; may be 0 */
} pa_encoding;

void pa_encoding_destroy(pa_encoding *encoding);
/* Sets the offsets and widths, once the columns are settled. */
pullarm_status pa_encoding_lay_out(pa_encoding *encoding);

/* The rest only read the encoding, so threads may share it. */

bool pa_encoding_is_missing(const pa_encoding *encoding, pa_cell cell);
/* The value of a number or date column's cell, or NaN if it is missing. */
pullarm_status pa_encoding_value(const pa_encoding *encoding, const pa_column *column, pa_cell cell,
                                 double *value);

/* Reads a row's plain numbers once, for several encodings to take as their `numbers`. Any other
 * cell gets NaN, and is left for pa_encoding_value. */
void pa_encoding_numbers(const pa_encoding *encoding, const pa_cell *cells, double *numbers);

/* Encodes a row of trimmed cells as a sparse vector, in arrays with room for `width` features.
 * `numbers` may be NULL, and is read as in pullarm_records. A failure names the column. */
pullarm_status pa_encode(const pa_encoding *encoding, const pa_cell *cells, const double *numbers,
                         float *values, uint32_t *columns, pa_vector *result);
/* The same, as a new last row of `rows`. */
pullarm_status pa_encode_onto(const pa_encoding *encoding, const pa_cell *cells,
                              const double *numbers, pa_rows *rows);

/* The same as all `width` features, of which there are at most PA_NARROW. It needs `numbers`, from
 * pa_encoding_numbers. */
enum { PA_NARROW = 32 };
pullarm_status pa_encode_narrow(const pa_encoding *encoding, const pa_cell *cells,
                                const double *numbers, float out[PA_NARROW]);

/* The saved form. It and a copy have only the columns that make features, in the same places. */
void pa_encoding_describe(const pa_encoding *encoding, pullarm_value *map);
pullarm_status pa_encoding_restore(const pullarm_value *map, pa_encoding **encoding);
pullarm_status pa_encoding_copy(const pa_encoding *encoding, pa_encoding **copy);

/* Adds each feature to a list, as pullarm_policy_features describes. */
pullarm_status pa_encoding_name_features(const pa_encoding *encoding, pullarm_value *list);
static inline void pa_put_feature(pullarm_value *list, const char *name, const char *column) {
    pullarm_value *feature = pa_put_new(list, NULL, PULLARM_MAP);
    pa_put_string(feature, "name", name);
    pa_put_string(feature, "column", column);
}

/* Sets each column's place to that of its name, or says which is absent. */
pullarm_status pa_encoding_match(pa_encoding *encoding, const char *const *names, size_t count);

/* Only such text comes back from a saved file as it went in. */
bool pa_is_utf8(pa_cell text);

/* Gives a policy its own copy. What is fixed of its form must suit the encoding's width and arms.
 */
pullarm_status pa_policy_set_encoding(pullarm_policy *policy, const pa_encoding *encoding);

/* What a policy that has an encoding holds: that, and the records last encoded. */
typedef struct pa_encoder {
    pa_encoding *encoding;
    pa_rows rows;
    pullarm_contexts contexts;
} pa_encoder;

#endif
