/* The state of the dataset `table`, shared by the files that load and read it. */
#ifndef PA_DATASETS_TABLE_H
#define PA_DATASETS_TABLE_H

#include "datasets/dataset.h"
#include "table/builder.h"
#include "table/table.h"

typedef struct pa_table_data {
    pa_table table; /* closed after loading, unless it has the rows as written */
    float *dense;   /* [rows][width], or where that would take more room, */
    pa_rows sparse;
    uint32_t *labels; /* [rows], or else */
    double *rewards;  /* [rows][arms]; NaN for an arm that is not on offer */
    size_t label_capacity, reward_capacity;

    /* By column of the encoding: its values, if its features hide them. */
    pa_builder *kept;
    pa_array *kept_arrays;
    size_t kept_count;
} pa_table_data;

/* A row's features that are not 0. `room` may be used for them. */
pa_vector pa_table_features(const pullarm_dataset *dataset, size_t index, const pa_row *room);

/* table_sums.c: refuses a row of totals. Start from {0}, and free `terms`. */
typedef struct pa_sums {
    struct pa_addends *terms; /* by arm, of the rows after the first */
    pa_row_place first;
} pa_sums;

/* Takes each row of `rewards` in turn. The one at `index` is the batch's `row`. */
pullarm_status pa_sums_check(pa_sums *sums, const double *rewards, size_t arms, size_t index,
                             const pa_record_batch *batch, size_t row);

/* table_arms.c: the label, or the rewards and costs. */

typedef struct pa_arm_columns {
    size_t label; /* PA_UNKNOWN if there is none */
    struct pa_column_list {
        size_t *items;
        size_t count;
    } rewards, costs;
    pa_vocabulary arms;
    pa_vocabulary items; /* the catalogue's names, if there is one */
    size_t first_line;
    pa_sums sums;
} pa_arm_columns;

/* Lists the names that the options give, up to a NULL, for finding the header. */
pullarm_status pa_arms_named(const pullarm_value *options, const char ***names);
/* Finds the columns and claims them. `columns` is zero but for its items. Call pa_arms_free even
 * after a failure. */
pullarm_status pa_arms_find(pa_table *table, pa_arm_columns *columns);
/* Gives the dataset the batch's rows, with their labels or rewards. */
pullarm_status pa_arms_add(pullarm_dataset *dataset, pa_arm_columns *columns,
                           const pa_record_batch *batch);
/* Checks the arms once every row is in, puts them in order, and tells the observer of them. */
pullarm_status pa_arms_finish(pullarm_dataset *dataset, pa_arm_columns *columns);
void pa_arms_free(pa_arm_columns *columns);

/* table_leaks.c: warns of any column from which alone the label can be told. */
pullarm_status pa_table_check_leaks(const pullarm_dataset *dataset,
                                    const pullarm_observer *observer);

/* table_records.c: what pullarm_dataset_record needs, and that. */
pullarm_status pa_records_begin(pullarm_dataset *dataset);
pullarm_status pa_records_add(pullarm_dataset *dataset, const pa_record_batch *batch);
void pa_records_finish(pullarm_dataset *dataset);
pullarm_status pa_records_get(const pullarm_dataset *dataset, size_t index, pullarm_value *map);

#endif
