#include "base/file.h"

#include "base/random.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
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

void pa_path_folder(char out[PA_PATH_SIZE], const char *path) {
    const int length = (int)(pa_path_base(path) - path);
    pa_format(out, PA_PATH_SIZE, "%.*s", length ? length : 1, length ? path : ".");
}

pullarm_status pa_path_resolve(char out[PA_PATH_SIZE], const char *path) {
    return realpath(path, out) ? PULLARM_OK : copy_path(out, path);
}

bool pa_is_file(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && !S_ISDIR(info.st_mode);
}

bool pa_is_folder(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool pa_has_contents(const char *path) {
    struct stat info;
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) && info.st_size > 0;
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

size_t pa_file_head(const char *path, char *head, size_t size) {
    FILE *stream = pa_has_contents(path) ? fopen(path, "rbe") : NULL;
    const size_t length = stream ? fread(head, 1, size - 1, stream) : 0;
    if (stream)
        (void)fclose(stream);
    head[length] = '\0';
    return length;
}

/* Locks the file that is open under `name`. False if another holds it, or has removed it since. Any
 * other failure is a file system without locks, which is no reason to stop. */
static bool hold(int descriptor, const char *name, int lock) {
    struct stat held;
    struct stat named;
    if (flock(descriptor, lock | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return false;
    return fstat(descriptor, &held) == 0 && stat(name, &named) == 0 && held.st_ino == named.st_ino;
}

static bool is_draft_of(const char *base, const char *name) {
    const size_t length = strlen(base);
    if (strncmp(name, base, length) != 0 || name[length] != '.')
        return false;
    const size_t digits = strspn(name + length + 1, "0123456789abcdef");
    return digits > 8 && strcmp(name + length + 1 + digits, ".part") == 0;
}

/* The system lets go of a lock when its process dies. */
static void remove_dead_drafts(const char *path) {
    char name[PA_PATH_SIZE];
    pa_path_folder(name, path);
    DIR *folder = opendir(name);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (!is_draft_of(pa_path_base(path), entry->d_name))
            continue;
        pa_format(name, sizeof name, "%.*s%s", (int)(pa_path_base(path) - path), path,
                  entry->d_name);
        const int draft = open(name, O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        if (draft < 0)
            continue;
        if (flock(draft, LOCK_EX | LOCK_NB) == 0 && hold(draft, name, LOCK_EX))
            (void)unlink(name);
        (void)close(draft);
    }
    (void)closedir(folder);
}

/* A draft has a fresh number, and a reservation has 0. Whoever removes one holds its lock for a
 * moment, so one refusal settles nothing. */
static pullarm_status open_draft(pa_atomic_file *file, const char *path, bool reserving,
                                 pa_access access, int lock) {
    enum { TRIES = 20, PAUSE_MICROSECONDS = 5000 };
    const int flags = O_RDWR | O_CREAT | O_CLOEXEC | (reserving ? O_NOFOLLOW : O_EXCL);
    /* A link stays a link: it is the file behind it that is replaced. */
    PA_TRY(pa_path_resolve(file->path, path));
    remove_dead_drafts(file->path);
    for (int try = 0; try < TRIES; try++) {
        pa_format(file->draft, sizeof file->draft, "%s.%014" PRIx64 ".part", file->path,
                  reserving ? 0 : pa_fresh_seed());
        const int draft = open(file->draft, flags, access);
        if (draft < 0)
            return PA_SYSTEM("write", path);
        const bool held = hold(draft, file->draft, lock);
        file->stream = held ? fdopen(draft, "wb") : NULL;
        if (file->stream)
            return PULLARM_OK;
        (void)close(draft);
        if (held)
            return PA_SYSTEM("write", path);
        (void)usleep(PAUSE_MICROSECONDS);
    }
    return PA_INVALID("another run is writing to %s; wait for it, or choose another place", path);
}

pullarm_status pa_atomic_open_for(pa_atomic_file *file, const char *path, pa_access access) {
    *file = (pa_atomic_file){0};
    struct stat info;
    const bool exists = stat(path, &info) == 0;
    if (exists && !S_ISREG(info.st_mode)) {
        PA_TRY(copy_path(file->path, path));
        file->stream = fopen(path, "wb");
        return file->stream ? PULLARM_OK : PA_SYSTEM("write", path);
    }
    PA_TRY(open_draft(file, path, false, exists ? PA_PRIVATE : access, LOCK_EX));
    if (exists)
        (void)fchmod(fileno(file->stream), info.st_mode & 0777);
    return PULLARM_OK;
}

pullarm_status pa_atomic_reserve(pa_atomic_file *file, const char *path, bool shared) {
    *file = (pa_atomic_file){0};
    struct stat info;
    if (stat(path, &info) != 0 || S_ISREG(info.st_mode))
        return open_draft(file, path, true, PA_PUBLIC, shared ? LOCK_SH : LOCK_EX);
    return S_ISDIR(info.st_mode) ? PA_INVALID("cannot write %s: it is a folder", path) : PULLARM_OK;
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
    if (file->draft[0] && hold(fileno(file->stream), file->draft, LOCK_EX)) /* its last holder */
        (void)unlink(file->draft);
    (void)fclose(file->stream);
    file->stream = NULL;
}

pullarm_status pa_file_write_for(const char *path, const void *bytes, size_t length,
                                 pa_access access) {
    pa_atomic_file file;
    PA_TRY(pa_atomic_open_for(&file, path, access));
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
