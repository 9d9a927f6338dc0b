/* What tells the files that pullarm wrote from all others. A manifest is a hidden file with a line
 * for each file written, at or below its folder: a checksum of the contents, and the name. So a
 * file that someone has since edited or replaced is no longer ours. Lines are only added, each
 * before its file appears, so crashes and other processes do no harm. Thread-safe. */
#ifndef PA_IO_MANIFEST_H
#define PA_IO_MANIFEST_H

#include "base/file.h"

typedef struct pa_manifest {
    const char *folder; /* the files' names are relative to it */
    const char *name;
} pa_manifest;

static inline pa_manifest pa_results_manifest(const char *folder) {
    return (pa_manifest){folder, ".pullarm-results"};
}
static inline pa_manifest pa_logs_manifest(const char *folder) {
    return (pa_manifest){folder, ".pullarm-logs"};
}

/* Refuses a file that has contents other than those listed. */
pullarm_status pa_manifest_check(pa_manifest manifest, const char *name);

/* Whether it has a line for that name, with whatever contents. */
pullarm_status pa_manifest_mentions(pa_manifest manifest, const char *name, bool *mentioned);
/* Lists a file as it stands, if there is one, unless its name is mentioned. */
pullarm_status pa_manifest_adopt(pa_manifest manifest, const char *name);

/* Lists a finished draft, ahead of its commit. Without `force` it first checks the file that will
 * be replaced, which also passes if it has the draft's contents. */
pullarm_status pa_manifest_enter(pa_manifest manifest, const char *name, const pa_atomic_file *file,
                                 bool force);

/* For the refusal of a file that the setting `force` lets a job replace. */
static inline pullarm_status pa_offer_force(pullarm_status status) {
    return status == PULLARM_INVALID
               ? PA_INVALID("%s, or replace it with `force=true`", pullarm_last_error())
               : status;
}

/* Whether a file could turn out to have a draft's contents: a CSV file of this many rows, whose
 * header ends so. Such a one is not checked until the draft is there to compare. */
bool pa_could_be_csv(const char *path, const char *header_end, uint64_t rows);

/* Open, write, enter and commit. The text is freed either way. */
pullarm_status pa_manifest_save(pa_manifest manifest, const char *name, pa_text *text,
                                pa_access access);

#endif
