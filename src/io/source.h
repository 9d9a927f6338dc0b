/* Reading users' files in place, through libarchive: plain, compressed (gzip, compress, bzip2, xz,
 * zstd), or members of a tar or zip archive, which may be compressed again. The kind is told from
 * the bytes, never from the name. Nothing is unpacked to disk. */
#ifndef PA_IO_SOURCE_H
#define PA_IO_SOURCE_H

#include "base/error.h"

typedef struct pa_source pa_source;

/* Opens a file, or standard input for "-", positioned before its first member. */
pullarm_status pa_source_open(const char *path, pa_source **source);
void pa_source_close(pa_source *source);

/* Moves to the next regular file and gives its name, or NULL after the last. A name that the
 * archive marks as Unicode comes as UTF-8. A file that is no archive has one member, named "". */
pullarm_status pa_source_next(pa_source *source, const char **member);

/* "file", or "file: member", for messages. */
const char *pa_source_name(const pa_source *source);

/* True for a zip file on disk, whose members are listed without unpacking them. */
bool pa_source_is_indexed(const pa_source *source);

/* Calls the file something else in messages. */
void pa_source_rename(pa_source *source, const char *name);

/* Shows the first bytes of a member that is still unread, and leaves them to be read. */
pullarm_status pa_source_peek(pa_source *source, const char **bytes, size_t *length);

/* Reads up to `size` bytes of the member; *got is short only at its end. Refuses data that has
 * expanded to over 64 MB and over 500 times its packed size, or 256 MB and 150 times. */
pullarm_status pa_source_read(pa_source *source, void *bytes, size_t size, size_t *got);

#endif
