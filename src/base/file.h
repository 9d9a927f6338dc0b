/* Whole files, and files that appear complete or not at all. */
#ifndef PA_BASE_FILE_H
#define PA_BASE_FILE_H

#include "base/text.h"

#include <stdio.h>

enum { PA_PATH_SIZE = 4096 };

pullarm_status pa_path_join(char out[PA_PATH_SIZE], const char *folder, const char *name);
/* What follows the last slash. */
const char *pa_path_base(const char *path);
bool pa_is_file(const char *path);
bool pa_is_folder(const char *path);
/* True if both are there, and are one file under whatever names. */
bool pa_same_file(const char *one, const char *other);
/* Makes a folder and its parents, unless they are there. */
pullarm_status pa_make_folders(const char *path);

/* Appends a file's bytes to `text`, refusing more than `limit` of them. */
pullarm_status pa_file_read(const char *path, size_t limit, pa_text *text);

/* Writes beside the destination and renames, so a crash or a full disk leaves any earlier file
 * whole. Write to `stream`, then commit or abandon; errors surface at the commit. A destination
 * that is a pipe or a device is written directly. */
typedef struct pa_atomic_file {
    FILE *stream;
    char path[PA_PATH_SIZE], draft[PA_PATH_SIZE + 32];
} pa_atomic_file;

pullarm_status pa_atomic_open(pa_atomic_file *file, const char *path);
pullarm_status pa_atomic_commit(pa_atomic_file *file);
/* Does nothing to a file that is zeroed, committed or abandoned already. */
void pa_atomic_abandon(pa_atomic_file *file);

/* Open, write and commit. */
pullarm_status pa_file_write(const char *path, const void *bytes, size_t length);
/* The same for built text, which is freed either way. */
pullarm_status pa_text_save(pa_text *text, const char *path);
pullarm_status pa_text_save_in(pa_text *text, const char *folder, const char *name);

#endif
