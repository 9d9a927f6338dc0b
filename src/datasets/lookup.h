/* From what a user calls a dataset to its type and options. */
#ifndef PA_DATASETS_LOOKUP_H
#define PA_DATASETS_LOOKUP_H

#include "datasets/dataset.h"

/* `name` is a dataset's, or a table's path, which goes into the map `options`. So does the folder
 * `data`, unless that is NULL or the dataset has no files. */
pullarm_status pa_dataset_look_up(const char *name, const char *data, pullarm_value *options,
                                  const pa_dataset_type **type);

#endif
