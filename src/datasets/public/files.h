/* Finding a dataset's files, and downloading those that are missing.
 *
 * The places searched are the option `data`, the option `dest_path`, PULLARM_DATA if `data` is
 * null, and the user's cache. In each, a folder named after the dataset comes first. What is found
 * is taken on trust; only what is downloaded is held to a checksum. */
#ifndef PA_DATASETS_PUBLIC_FILES_H
#define PA_DATASETS_PUBLIC_FILES_H

#include "base/file.h"
#include "datasets/dataset.h"
#include "io/download.h"
#include "io/source.h"

typedef struct pa_data_file {
    const char *name;    /* unpacked, as "shuttle.trn" or "ml-32m/ratings.csv" */
    const char *archive; /* the download that holds it; NULL if it is downloaded by itself */
} pa_data_file;

/* Where a public dataset comes from. */
typedef struct pa_origin {
    const char *credit, *licence, *home;
    const pa_download *downloads;    /* ends with a row without a name */
    const pa_data_file *needed_late; /* optional: a file that opening does not ask for */
} pa_origin;

/* Remarks on an option `data` that is no folder. */
pullarm_status pa_data_check(const pullarm_dataset *dataset, const pullarm_observer *observer);

/* Finds the file, which may be plain or end in .gz or .Z, or else its archive. With a `marker`,
 * `name` is a folder; a place that holds the marker is then taken to be that folder. */
pullarm_status pa_data_find(const pullarm_dataset *dataset, const pa_data_file *file,
                            const char *marker, const pullarm_observer *observer,
                            char path[PA_PATH_SIZE]);

/* Whether a file of this name is in any of the places. */
bool pa_data_look(const pullarm_dataset *dataset, const char *name, char path[PA_PATH_SIZE]);

/* Opens what pa_data_find found, ready to read the file. */
pullarm_status pa_data_open_found(const char *path, const pa_data_file *file, pa_source **source);
/* Finds and opens. */
pullarm_status pa_data_open(const pullarm_dataset *dataset, const pa_data_file *file,
                            const pullarm_observer *observer, pa_source **source);

/* Makes the folder for the dataset's downloads and cached features: in `dest_path` if that can be
 * written, and otherwise in the user's cache. */
pullarm_status pa_data_cache(const pullarm_dataset *dataset, char folder[PA_PATH_SIZE]);

#endif
