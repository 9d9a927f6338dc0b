/* Rows of dense features with a class each: the class's arm pays 1 and the others 0. The state and
 * the functions of datasets of that kind. */
#ifndef PA_DATASETS_PUBLIC_LABELLED_H
#define PA_DATASETS_PUBLIC_LABELLED_H

#include "datasets/public/files.h"

typedef struct pa_labelled {
    float **blocks; /* of rows of features */
    uint32_t *labels;
    size_t block_capacity, label_capacity;
} pa_labelled;

/* Appends the rows of a text file: numbers separated by commas or blanks, with the class last,
 * counted from 1. The dataset's shape is already set. */
pullarm_status pa_labelled_load(pullarm_dataset *dataset, const pa_data_file *file,
                                const pullarm_observer *observer);
void pa_labelled_release(void *state);
void pa_labelled_read(const pullarm_dataset *dataset, size_t index, pa_row *row);
void pa_labelled_prefetch(const pullarm_dataset *dataset, size_t index);

#endif
