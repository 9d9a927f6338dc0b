/* Whole files, and files that appear complete or not at all. */
#ifndef PA_BASE_FILE_H
#define PA_BASE_FILE_H

#include "base/text.h"

#include <stdio.h>

enum { PA_PATH_SIZE = 4096 };

pullarm_status pa_path_join(char out[PA_PATH_SIZE], const char *folder, const char *name);
/* What follows the last slash. */
const char *pa_path_base(const char *path);
/* What precedes that, or "." */
void pa_path_folder(char out[PA_PATH_SIZE], const char *path);
/* The file behind any links, or the path as it is if there is none. */
pullarm_status pa_path_resolve(char out[PA_PATH_SIZE], const char *path);
bool pa_is_file(const char *path);
bool pa_is_folder(const char *path);
/* True for a regular file with something in it, which replacing it would lose. */
bool pa_has_contents(const char *path);
/* True if both are there, and are one file under whatever names. */
bool pa_same_file(const char *one, const char *other);
/* Makes a folder and its parents, unless they are there. */
pullarm_status pa_make_folders(const char *path);

/* Appends a file's bytes to `text`, refusing more than `limit` of them. */
pullarm_status pa_file_read(const char *path, size_t limit, pa_text *text);
/* Copies a file's first bytes, terminated, and returns their number: 0 if it cannot be read. */
size_t pa_file_head(const char *path, char *head, size_t size);

/* Writes beside the destination and renames, so a crash or a full disk leaves any earlier file
 * whole. Write to `stream`, then commit or abandon; errors surface at the commit. A destination
 * that is a pipe or a device is written directly. A draft is locked while it is open, and opening
 * one removes those of the same destination that dead processes left. */
typedef struct pa_atomic_file {
    FILE *stream;
    char path[PA_PATH_SIZE], draft[PA_PATH_SIZE + 32];
} pa_atomic_file;

/* Who may use a new file, as far as the umask allows. One that is replaced keeps its permissions.
 */
typedef enum pa_access { PA_PUBLIC = 0666, PA_PRIVATE = 0600 } pa_access;

pullarm_status pa_atomic_open_for(pa_atomic_file *file, const char *path, pa_access access);
static inline pullarm_status pa_atomic_open(pa_atomic_file *file, const char *path) {
    return pa_atomic_open_for(file, path, PA_PUBLIC);
}
pullarm_status pa_atomic_commit(pa_atomic_file *file);
/* Does nothing to a file that is zeroed, committed or abandoned already. */
void pa_atomic_abandon(pa_atomic_file *file);

/* Opens a draft under a name that all processes share, to be abandoned once the work on `path` is
 * over. Fails if the place cannot be written, or if another holds it, unless both are `shared`. */
pullarm_status pa_atomic_reserve(pa_atomic_file *file, const char *path, bool shared);

/* Open, write and commit. */
pullarm_status pa_file_write_for(const char *path, const void *bytes, size_t length,
                                 pa_access access);
static inline pullarm_status pa_file_write(const char *path, const void *bytes, size_t length) {
    return pa_file_write_for(path, bytes, length, PA_PUBLIC);
}
/* The same for built text, which is freed either way. */
pullarm_status pa_text_save(pa_text *text, const char *path);

#endif
