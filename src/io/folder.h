/* A result folder belongs to one kind of job, whose results.json it holds. */
#ifndef PA_IO_FOLDER_H
#define PA_IO_FOLDER_H

#include "base/value.h"

/* Makes the folder, unless it holds a results.json that a job of this kind did not write. */
pullarm_status pa_folder_claim(const char *folder, const char *kind);

pullarm_status pa_folder_store(const char *folder, const pullarm_value *results);

#endif
