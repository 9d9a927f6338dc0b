#include "base/file.h"

#include "base/random.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static pullarm_status copy_path(char out[PA_PATH_SIZE], const char *path) {
    if (!path[0])
        return PA_INVALID("the path is empty");
    if (pa_format(out, PA_PATH_SIZE, "%s", path) >= PA_PATH_SIZE)
        return PA_INVALID("the path %.80s... is over %d bytes long", path, PA_PATH_SIZE - 1);
    return PULLARM_OK;
}

pullarm_status pa_path_join(char out[PA_PATH_SIZE], const char *folder, const char *name) {
    char joined[PA_PATH_SIZE + 1];
    const size_t length = strlen(folder);
    const bool bare = length > 0 && folder[length - 1] != '/';
    pa_format(joined, sizeof joined, "%s%s%s", folder, bare ? "/" : "", name);
    return copy_path(out, joined);
}

const char *pa_path_base(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

bool pa_is_file(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && !S_ISDIR(info.st_mode);
}

bool pa_is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool pa_same_file(const char *one, const char *other) {
    struct stat a;
    struct stat b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

pullarm_status pa_make_folders(const char *path) {
    char prefix[PA_PATH_SIZE];
    PA_TRY(copy_path(prefix, path));
    for (size_t end = 1; path[end - 1]; end++) {
        if (path[end] != '/' && path[end] != '\0')
            continue;
        prefix[end] = '\0';
        if (pa_is_file(prefix))
            return PA_INVALID("%s is a file, where a folder is needed", prefix);
        if (!pa_is_folder(prefix) && mkdir(prefix, 0777) != 0 && errno != EEXIST)
            return PA_SYSTEM("create", prefix);
        prefix[end] = path[end];
    }
    return PULLARM_OK;
}

pullarm_status pa_file_read(const char *path, size_t limit, pa_text *text) {
    FILE *stream = fopen(path, "rb");
    if (!stream)
        return PA_SYSTEM("read", path);
    char block[1 << 16];
    size_t total = 0;
    for (size_t got = 1; got && total <= limit && !text->failed; total += got) {
        got = fread(block, 1, sizeof block, stream);
        pa_text_append(text, block, got);
    }
    const pullarm_status status = ferror(stream) ? PA_SYSTEM("read", path) : pa_text_status(text);
    (void)fclose(stream);
    if (!status && total > limit)
        return PA_INVALID("%s is larger than the limit of %zu bytes", path, limit);
    return status;
}

pullarm_status pa_atomic_open(pa_atomic_file *file, const char *path) {
    *file = (pa_atomic_file){0};
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    const bool direct = exists && !S_ISREG(info.st_mode);
    /* A link stays a link: it is the file behind it that is replaced. */
    if (!exists || direct || !realpath(path, file->path))
        PA_TRY(copy_path(file->path, path));
    if (!direct)
        pa_format(file->draft, sizeof file->draft, "%s.%" PRIx64 ".part", file->path,
                  pa_fresh_seed());
    file->stream = direct ? fopen(path, "wb") : fopen(file->draft, "wbx");
    if (!file->stream)
        return PA_SYSTEM("write", path);
    if (exists && !direct)
        (void)fchmod(fileno(file->stream), info.st_mode & 0777);
    return PULLARM_OK;
}

pullarm_status pa_atomic_commit(pa_atomic_file *file) {
    const bool written = fflush(file->stream) == 0 && !ferror(file->stream) &&
                         (!file->draft[0] || (fsync(fileno(file->stream)) == 0 &&
                                              rename(file->draft, file->path) == 0));
    const pullarm_status status = written ? PULLARM_OK : PA_SYSTEM("write", file->path);
    if (written)
        file->draft[0] = '\0';
    pa_atomic_abandon(file);
    return status;
}

void pa_atomic_abandon(pa_atomic_file *file) {
    if (!file->stream)
        return;
    (void)fclose(file->stream);
    file->stream = NULL;
    if (file->draft[0])
        (void)unlink(file->draft);
}

pullarm_status pa_file_write(const char *path, const void *bytes, size_t length) {
    pa_atomic_file file;
    PA_TRY(pa_atomic_open(&file, path));
    if (length)
        (void)fwrite(bytes, 1, length, file.stream);
    return pa_atomic_commit(&file);
}

pullarm_status pa_text_save(pa_text *text, const char *path) {
    const pullarm_status status =
        text->failed ? pa_text_status(text) : pa_file_write(path, text->data, text->length);
    pa_text_free(text);
    return status;
}

pullarm_status pa_text_save_in(pa_text *text, const char *folder, const char *name) {
    char path[PA_PATH_SIZE];
    const pullarm_status status = pa_path_join(path, folder, name);
    if (status)
        pa_text_free(text);
    return status ? status : pa_text_save(text, path);
}
