/* Finding a dataset's files. */
#ifndef PA_DATASETS_FILES_H
#define PA_DATASETS_FILES_H

#include "datasets/dataset.h"
#include "io/source.h"

typedef struct pa_data_file {
    const char *name;    /* unpacked: "shuttle.trn" */
    const char *archive; /* the download that holds it; NULL if it is downloaded by itself */
} pa_data_file;

/* Opens the file, ready to read. It may be plain or end in .gz or .Z, and lie loose or in its
 * archive, in the data folder or in a folder there that is named after the dataset. */
pullarm_status pa_data_open(const pullarm_dataset *dataset, const pa_data_file *file,
                            const pullarm_observer *observer, pa_source **source);

#endif
