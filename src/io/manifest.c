#include "io/manifest.h"

#include "base/memory.h"
#include "base/random.h"

#include <inttypes.h>
#include <string.h>
#include <sys/file.h>

enum { DIGITS = 16, LINE_SIZE = PA_PATH_SIZE + DIGITS + 2 };

/* The line that would list the contents of `path` under `name`. */
static pullarm_status make_line(char line[LINE_SIZE], const char *path, const char *name) {
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return PA_SYSTEM("read", path);
    char block[1 << 14];
    uint64_t checksum = 0;
    while (!feof(stream) && !ferror(stream))
        checksum = pa_hash(block, fread(block, 1, sizeof block, stream), checksum);
    const pullarm_status status = ferror(stream) ? PA_SYSTEM("read", path) : PULLARM_OK;
    (void)fclose(stream);
    pa_format(line, LINE_SIZE, "%0*" PRIx64 " %s\n", DIGITS, checksum, name);
    return status;
}

static pullarm_status search(pa_manifest manifest, const char *wanted, bool *found) {
    char path[PA_PATH_SIZE];
    pa_text lines = {0};
    PA_TRY(pa_path_join(path, manifest.folder, manifest.name));
    const pullarm_status status =
        pa_has_contents(path) ? pa_file_read(path, SIZE_MAX, &lines) : PULLARM_OK;
    *found = !status && lines.data && strstr(lines.data, wanted);
    pa_text_free(&lines);
    return status;
}

static pullarm_status add_line(pa_manifest manifest, const char *line) {
    char path[PA_PATH_SIZE];
    PA_TRY(pa_path_join(path, manifest.folder, manifest.name));
    FILE *stream = fopen(path, "ae");
    if (!stream)
        return PA_SYSTEM("write", path);
    (void)flock(fileno(stream), LOCK_EX); /* on NFS, appending alone is not atomic */
    const bool written = fputs(line, stream) >= 0 && fflush(stream) == 0;
    const pullarm_status status = written ? PULLARM_OK : PA_SYSTEM("write", path);
    (void)flock(fileno(stream), LOCK_UN); /* closing would leave it to any child forked since */
    (void)fclose(stream);
    return status;
}

/* `successor` is the line of what is to replace the file, or empty. */
static pullarm_status check(pa_manifest manifest, const char *name, const char *successor) {
    char path[PA_PATH_SIZE];
    char line[LINE_SIZE];
    PA_TRY(pa_path_join(path, manifest.folder, name));
    if (pa_is_folder(path))
        return PA_INVALID("cannot write %s: it is a folder", path);
    if (!pa_has_contents(path))
        return PULLARM_OK;
    PA_TRY(make_line(line, path, name));
    bool ours = strcmp(line, successor) == 0;
    if (!ours)
        PA_TRY(search(manifest, line, &ours));
    return ours
               ? PULLARM_OK
               : PA_INVALID("%s would be replaced, but pullarm did not write it, or it has changed "
                            "since; move it or choose another place",
                            path);
}

pullarm_status pa_manifest_check(pa_manifest manifest, const char *name) {
    return check(manifest, name, "");
}

pullarm_status pa_manifest_mentions(pa_manifest manifest, const char *name, bool *mentioned) {
    char ending[LINE_SIZE];
    pa_format(ending, sizeof ending, " %s\n", name);
    return search(manifest, ending, mentioned);
}

pullarm_status pa_manifest_adopt(pa_manifest manifest, const char *name) {
    char path[PA_PATH_SIZE];
    char line[LINE_SIZE];
    bool mentioned;
    PA_TRY(pa_path_join(path, manifest.folder, name));
    PA_TRY(pa_manifest_mentions(manifest, name, &mentioned));
    if (mentioned || !pa_has_contents(path))
        return PULLARM_OK;
    PA_TRY(make_line(line, path, name));
    return add_line(manifest, line);
}

pullarm_status pa_manifest_enter(pa_manifest manifest, const char *name, const pa_atomic_file *file,
                                 bool force) {
    char line[LINE_SIZE];
    if (!file->draft[0]) /* a pipe or a device */
        return PULLARM_OK;
    if (fflush(file->stream) != 0 || ferror(file->stream))
        return PA_SYSTEM("write", file->path);
    PA_TRY(make_line(line, file->draft, name));
    if (!force)
        PA_TRY(check(manifest, name, line));
    return add_line(manifest, line);
}

bool pa_could_be_csv(const char *path, const char *header_end, uint64_t rows) {
    FILE *stream = pa_has_contents(path) ? fopen(path, "rbe") : NULL;
    if (!stream)
        return false;
    char *line = NULL;
    size_t capacity = 0;
    const ssize_t length = getline(&line, &capacity, stream) - 1;
    const ssize_t wanted = (ssize_t)strlen(header_end);
    const bool headed = length >= wanted && memcmp(line + length - wanted, header_end, wanted) == 0;
    uint64_t found = 0;
    while (headed && found <= rows && !ferror(stream) && getline(&line, &capacity, stream) > 0)
        found++;
    free(line);
    (void)fclose(stream);
    return headed && found == rows;
}

static pullarm_status save(pa_manifest manifest, const char *name, const pa_text *text,
                           pa_access access, pa_atomic_file *file) {
    char path[PA_PATH_SIZE];
    PA_TRY(pa_text_status(text));
    PA_TRY(pa_path_join(path, manifest.folder, name));
    PA_TRY(pa_atomic_open_for(file, path, access));
    (void)fwrite(text->data, 1, text->length, file->stream);
    PA_TRY(pa_manifest_enter(manifest, name, file, false));
    return pa_atomic_commit(file);
}

pullarm_status pa_manifest_save(pa_manifest manifest, const char *name, pa_text *text,
                                pa_access access) {
    pa_atomic_file file = {0};
    const pullarm_status status = save(manifest, name, text, access, &file);
    pa_atomic_abandon(&file);
    pa_text_free(text);
    return status;
}
