/* Fetching a published file, so that it appears whole and right or not at all. */
#ifndef PA_IO_DOWNLOAD_H
#define PA_IO_DOWNLOAD_H

#include "base/error.h"

typedef struct pa_download {
    const char *name; /* of the file */
    const char *url;
    uint64_t bytes; /* as published; a reply far above it is cut off */
    const char *sha256;
    /* For an archive that its publisher may pack again: the member that `sha256` is of. The other
     * members are held to their own CRCs. */
    const char *member;
} pa_download;

/* Fetches the file to `path`, unless it is there. Bytes gather in PATH.part, from which a broken
 * transfer resumes, in this call or a later one. Threads and processes that want the same path
 * wait for the first. *absent tells a failure because the server has no such file. */
pullarm_status pa_download_to(const pa_download *download, const char *path,
                              const pullarm_observer *observer, bool *absent);

#endif
