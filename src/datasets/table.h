/* The state of the dataset `table`, shared by the files that load it. */
#ifndef PA_DATASETS_TABLE_H
#define PA_DATASETS_TABLE_H

#include "datasets/dataset.h"
#include "formats/csv/sheet.h"

typedef struct pa_table_data {
    pa_rows features;
    uint32_t *labels; /* [rows], or else */
    double *rewards;  /* [rows][arms] */
    size_t label_capacity;
    pa_sheet sheet; /* the rows as written; empty for LIBSVM */
} pa_table_data;

/* Each sets the dataset's encoding and fills its state. */
pullarm_status pa_load_separated(pullarm_dataset *dataset, pa_lines *lines,
                                 const pullarm_observer *observer);
pullarm_status pa_load_libsvm(pullarm_dataset *dataset, pa_lines *lines,
                              const pullarm_observer *observer);

/* Gives row `row` its label, which becomes an arm if it is new. */
pullarm_status pa_labels_add(pullarm_dataset *dataset, size_t row, pa_cell label);
/* Puts the arms in order, once every row has its label, and tells the observer of them. */
pullarm_status pa_labels_finish(pullarm_dataset *dataset, const char *column,
                                const pullarm_observer *observer);
/* Warns of any column from which alone the label can be told. It changes nothing. */
pullarm_status pa_labels_check_leaks(const pullarm_dataset *dataset,
                                     const pullarm_observer *observer);

#endif
