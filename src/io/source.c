#include "io/source.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "io/decompress.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 1 << 16 };

typedef struct unread {
    const char *bytes;
    size_t length;
} unread;

/* descriptor → `file` → `archive` → `member` → the caller. A file on disk that is not compressed
 * goes straight to `archive`, and what is no archive goes straight from there to the caller. */
struct pa_source {
    int descriptor;
    pa_decompressor file, member;
    struct archive *archive;
    char for_file[BLOCK], for_member[BLOCK];
    unread for_archive, for_caller;
    bool direct; /* `archive` reads the descriptor itself */
    uint64_t streamed, expanded;
    size_t path_length;
    char name[2 * PA_PATH_SIZE];
};

/* The reason is the decompressor's, or if that has none, the archive's. */
static pullarm_status damaged(const pa_source *source, const char *problem) {
    const char *reason = problem ? problem : archive_error_string(source->archive);
    return PA_INVALID("%s is truncated or corrupt: %s", source->name,
                      reason ? reason : "it ends early");
}

static long read_descriptor(void *user, const void **bytes) {
    pa_source *source = user;
    size_t length = 0;
    for (ssize_t more = 1; more > 0 && length < BLOCK; length += (size_t)more) {
        more = read(source->descriptor, source->for_file + length, BLOCK - length);
        if (more < 0) {
            archive_set_error(source->archive, errno, "reading failed");
            return -1;
        }
    }
    *bytes = source->for_file;
    source->streamed += length;
    return (long)length;
}

static la_ssize_t feed(struct archive *archive, void *user, const void **bytes) {
    pa_source *source = user;
    const unread first = source->for_archive;
    source->for_archive.length = 0;
    *bytes = first.bytes;
    const long length =
        first.length ? (long)first.length : pa_decompressor_read(&source->file, bytes);
    if (length < 0 && source->file.problem)
        archive_set_error(archive, EILSEQ, "%s", source->file.problem);
    return length;
}

/* Left to itself, libarchive takes any text that starts with PK00 for a zip. */
static bool is_zip(unread start) {
    static const char *const signatures[] = {"PK\3\4", "PK\5\6", "PK\7\10", "PK00PK\3\4"};
    for (size_t i = 0; i < PA_COUNT(signatures); i++)
        if (start.length >= strlen(signatures[i]) &&
            memcmp(start.bytes, signatures[i], strlen(signatures[i])) == 0)
            return true;
    return false;
}

/* libarchive gets the file itself where it can, since a zip's directory lies at the end. "All
 * formats" would take some plain tables for archives. */
static pullarm_status open_archive(pa_source *source) {
    const off_t origin = lseek(source->descriptor, 0, SEEK_CUR);
    const void *bytes;
    pa_decompressor_reset(&source->file, read_descriptor, source);
    const la_ssize_t length = feed(source->archive, source, &bytes);
    if (length < 0)
        return damaged(source, NULL);
    source->for_archive = (unread){bytes, (size_t)length};
    archive_read_support_format_raw(source->archive);
    archive_read_support_format_empty(source->archive);
    archive_read_support_format_tar(source->archive);
    if (is_zip(source->for_archive))
        archive_read_support_format_zip(source->archive);
    source->direct = origin >= 0 && pa_decompressor_passes(&source->file) &&
                     lseek(source->descriptor, origin, SEEK_SET) == origin;
    const int result = source->direct
                           ? archive_read_open_fd(source->archive, source->descriptor, BLOCK)
                           : archive_read_open(source->archive, source, NULL, feed, NULL);
    return result < ARCHIVE_WARN ? damaged(source, NULL) : PULLARM_OK;
}

static pullarm_status start(pa_source *source, const char *path) {
    const bool piped = strcmp(path, "-") == 0;
    source->descriptor = -1;
    pa_source_rename(source, piped ? "standard input" : path);
    if (pa_is_folder(path))
        return PA_INVALID("%s is a folder, where a file is needed", path);
    source->descriptor = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (source->descriptor < 0)
        return PA_SYSTEM("read", source->name);
    source->archive = archive_read_new();
    if (!source->archive)
        return PA_FAIL(PULLARM_NO_MEMORY, "out of memory while opening a file");
    return open_archive(source);
}

pullarm_status pa_source_open(const char *path, pa_source **source) {
    PA_TRY(PA_ALLOC(*source, 1));
    const pullarm_status status = start(*source, path);
    if (status) {
        pa_source_close(*source);
        *source = NULL;
    }
    return status;
}

void pa_source_close(pa_source *source) {
    if (!source)
        return;
    pa_decompressor_reset(&source->member, NULL, NULL);
    archive_read_free(source->archive);
    pa_decompressor_reset(&source->file, NULL, NULL);
    if (source->descriptor >= 0)
        close(source->descriptor);
    free(source);
}

const char *pa_source_name(const pa_source *source) { return source->name; }

bool pa_source_is_indexed(const pa_source *source) {
    return source->direct &&
           (archive_format(source->archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
}

void pa_source_rename(pa_source *source, const char *name) {
    pa_format(source->name, PA_PATH_SIZE, "%s", name);
    source->path_length = strlen(source->name);
}

static locale_t utf8_locale;

static void open_utf8_locale(void) {
#ifdef __APPLE__
    utf8_locale = newlocale(LC_CTYPE_MASK, "UTF-8", (locale_t)0);
#else
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
#endif
}

/* libarchive converts a name to the thread's locale, and loses one that does not fit it. */
static int next_regular_file(pa_source *source, const char **name) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, open_utf8_locale);
    locale_t theirs = uselocale(utf8_locale);
    struct archive_entry *entry;
    int result;
    do {
        result = archive_read_next_header(source->archive, &entry);
        result = result == ARCHIVE_WARN ? ARCHIVE_OK : result;
    } while (result == ARCHIVE_OK && archive_entry_filetype(entry) != AE_IFREG);
    *name = result == ARCHIVE_OK ? archive_entry_pathname(entry) : NULL;
    uselocale(theirs);
    return result;
}

/* A tar ends a little before the compression around it does, with its checksum. */
static pullarm_status finish(pa_source *source) {
    const void *bytes;
    la_ssize_t length = !pa_decompressor_passes(&source->file);
    for (size_t blocks = 0; length > 0 && blocks < 64; blocks++)
        length = feed(source->archive, source, &bytes);
    return length < 0 ? damaged(source, NULL) : PULLARM_OK;
}

static long read_member(void *user, const void **bytes) {
    pa_source *source = user;
    *bytes = source->for_member;
    return archive_read_data(source->archive, source->for_member, BLOCK);
}

static bool is_archive(const pa_source *source) {
    return archive_format(source->archive) != ARCHIVE_FORMAT_RAW;
}

pullarm_status pa_source_next(pa_source *source, const char **member) {
    pa_decompressor_reset(&source->member, read_member, source);
    source->for_caller.length = 0;
    char *suffix = source->name + source->path_length;
    *suffix = '\0';
    *member = NULL;
    const char *name;
    const int result = next_regular_file(source, &name);
    if (result != ARCHIVE_OK)
        return result == ARCHIVE_EOF ? finish(source) : damaged(source, NULL);
    if (is_archive(source))
        pa_format(suffix, PA_PATH_SIZE, ": %s", name ? name : "?");
    *member = suffix[0] ? suffix + strlen(": ") : suffix;
    return PULLARM_OK;
}

/* Leaves `for_caller` empty only at the member's end. */
static pullarm_status refill(pa_source *source) {
    if (source->for_caller.length)
        return PULLARM_OK;
    const void *bytes = NULL;
    size_t length = 0;
    if (is_archive(source)) {
        const long got = pa_decompressor_read(&source->member, &bytes);
        if (got < 0)
            return damaged(source, source->member.problem);
        length = (size_t)got;
    } else if (archive_read_data_block(source->archive, &bytes, &length, &(la_int64_t){0}) < 0) {
        return damaged(source, NULL);
    }
    source->for_caller = (unread){length ? bytes : "", length};
    return PULLARM_OK;
}

pullarm_status pa_source_peek(pa_source *source, const char **bytes, size_t *length) {
    PA_TRY(refill(source));
    *bytes = source->for_caller.bytes;
    *length = source->for_caller.length;
    return PULLARM_OK;
}

static pullarm_status check_expansion(const pa_source *source) {
    const uint64_t packed =
        source->direct ? (uint64_t)archive_filter_bytes(source->archive, -1) : source->streamed;
    const uint64_t most = source->expanded > 256 << 20 ? 150 : 500;
    if (source->expanded > 64 << 20 && source->expanded / most > packed)
        return PA_INVALID("%s expands to over %d times its size, which real data does not; if it "
                          "is genuine, unpack it first",
                          source->name, (int)most);
    return PULLARM_OK;
}

pullarm_status pa_source_read(pa_source *source, void *bytes, size_t size, size_t *got) {
    unread *from = &source->for_caller;
    *got = 0;
    for (size_t more = 1; more && *got < size; *got += more) {
        PA_TRY(refill(source));
        more = PA_MIN(size - *got, from->length);
        memcpy((char *)bytes + *got, from->bytes, more);
        *from = (unread){from->bytes + more, from->length - more};
    }
    source->expanded += *got;
    return check_expansion(source);
}
