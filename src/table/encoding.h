/* How a table's values become features. It is fitted to the feature columns alone, never to a label
 * or a reward, and is saved with the policy.
 *
 *   number, duration   its value, or seconds; where it is missing, the column's mean
 *   boolean, category  one-hot
 *   hashed             one-hot among the commonest values, and then among buckets for the rest
 *   date               days from the column's mean, the weekday one-hot, and the sine and cosine of
 *                      the time of year and, if the column has times, of day
 *   text               which of `buckets` hashed words occur, scaled to unit length
 *   embedding          its items
 *
 * A column that had missing values ends in a feature that marks them. */
#ifndef PA_TABLE_ENCODING_H
#define PA_TABLE_ENCODING_H

#include "table/column.h"
#include "table/sparse.h"

enum { PA_MAX_BUCKETS = 1 << 16, PA_MAX_EMBEDDING = 1 << 16 };

/* Where a date's features lie. */
enum {
    PA_TREND,
    PA_WEEKDAY,
    PA_SEASON = PA_WEEKDAY + 7,
    PA_HOUR = PA_SEASON + 2,
    PA_DATE_END = PA_HOUR + 2
};

typedef struct pa_encoding {
    pa_column *columns;
    size_t column_count, column_capacity;
    pa_sparse sparse;
    pa_missing missing;
    pa_vocabulary arms; /* an arm's id is its name's */
    size_t width;       /* of all features; may be 0 */
    bool blind;         /* it was made without a table, so rows with columns are a mistake */
} pa_encoding;

/* Makes one of no columns. Destroy it even after a failure. */
pullarm_status pa_encoding_create(pa_encoding **encoding);
void pa_encoding_destroy(pa_encoding *encoding);
/* Takes a column over, and lays its features out after the others'. After a failure it is still the
 * caller's. */
pullarm_status pa_encoding_add(pa_encoding *encoding, pa_column *column);

/* The rest only read the encoding, so threads may share it. */

/* Its saved form. Restoring also reads that of format 1. */
void pa_encoding_describe(const pa_encoding *encoding, pullarm_value *map);
pullarm_status pa_encoding_restore(const pullarm_value *map, pa_encoding **encoding);
pullarm_status pa_encoding_copy(const pa_encoding *encoding, pa_encoding **copy);

/* The name of a sparse feature, which `room` may hold. */
const char *pa_sparse_name(const pa_sparse *sparse, size_t feature, char room[PA_NUMBER_SIZE]);

/* Adds each feature to a list, as pullarm_policy_features describes. */
pullarm_status pa_encoding_name_features(const pa_encoding *encoding, pullarm_value *list);
static inline void pa_put_feature(pullarm_value *list, const char *name, const char *column) {
    pullarm_value *feature = pa_put_new(list, NULL, PULLARM_MAP);
    pa_put_string(feature, "name", name);
    pa_put_string(feature, "column", column);
}

#endif
