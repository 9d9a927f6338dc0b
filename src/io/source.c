#include "io/source.h"

#include "base/file.h"
#include "base/memory.h"
#include "io/gunzip.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK = 1 << 16 };

struct pa_source {
    int descriptor;
    struct archive *outer;
    struct archive *inner; /* decompresses a member that is itself compressed */
    pa_gunzip outer_gzip, inner_gzip;
    char raw[BLOCK]; /* on its way to `outer_gzip` */
    uint64_t streamed, expanded;
    /* The first bytes of a member are read early, to see whether it is compressed. */
    char early[BLOCK];
    size_t pending, consumed;
    char packed[BLOCK]; /* on its way to `inner` */
    size_t packed_pending;
    size_t path_length;
    char name[2 * PA_PATH_SIZE];
};

static pullarm_status damaged(const pa_source *source, struct archive *archive) {
    const char *reason = archive_error_string(archive);
    return PA_INVALID("%s is truncated or corrupt: %s", source->name,
                      reason ? reason : "it ends early");
}

static struct archive *reader_of(const pa_source *source) {
    return source->inner ? source->inner : source->outer;
}

/* "All formats" would take some plain tables for archives, and "all filters" runs programs. */
static struct archive *new_reader(bool containers) {
    struct archive *archive = archive_read_new();
    if (!archive)
        return PA_FAIL(NULL, "out of memory while opening a file");
    archive_read_support_filter_compress(archive);
    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    if (containers) {
        archive_read_support_format_tar(archive);
        archive_read_support_format_zip(archive);
    }
    return archive;
}

static la_ssize_t feed(struct archive *archive, void *user, const void **bytes) {
    pa_gunzip *gzip = user;
    const long length = pa_gunzip_read(gzip, bytes);
    if (gzip->problem)
        archive_set_error(archive, EILSEQ, "%s", gzip->problem);
    return length;
}

static long read_descriptor(void *user, const void **bytes) {
    pa_source *source = user;
    size_t length = 0;
    for (ssize_t more = 1; more > 0 && length < BLOCK; length += (size_t)more) {
        more = read(source->descriptor, source->raw + length, BLOCK - length);
        if (more < 0) {
            archive_set_error(source->outer, errno, "reading failed");
            return -1;
        }
    }
    *bytes = source->raw;
    source->streamed += length;
    return (long)length;
}

/* libarchive gets the file itself where it can, since a zip's directory lies at the end. */
static int open_outer(pa_source *source) {
    char magic[2];
    if (pread(source->descriptor, magic, 2, 0) == 2 && !pa_is_gzip(magic, 2))
        return archive_read_open_fd(source->outer, source->descriptor, BLOCK);
    source->outer_gzip.read = read_descriptor;
    source->outer_gzip.user = source;
    return archive_read_open(source->outer, &source->outer_gzip, NULL, feed, NULL);
}

static pullarm_status start(pa_source *source, const char *path) {
    const bool piped = strcmp(path, "-") == 0;
    source->descriptor = -1;
    pa_format(source->name, PA_PATH_SIZE, "%s", piped ? "standard input" : path);
    source->path_length = strlen(source->name);
    if (pa_is_folder(path))
        return PA_INVALID("%s is a folder, where a file is needed", path);
    source->descriptor = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (source->descriptor < 0)
        return PA_SYSTEM("read", source->name);
    source->outer = new_reader(true);
    if (!source->outer)
        return PULLARM_NO_MEMORY;
    if (open_outer(source) < ARCHIVE_WARN)
        return damaged(source, source->outer);
    return PULLARM_OK;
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
    archive_read_free(source->inner);
    archive_read_free(source->outer);
    pa_gunzip_reset(&source->inner_gzip);
    pa_gunzip_reset(&source->outer_gzip);
    if (source->descriptor >= 0)
        close(source->descriptor);
    free(source);
}

const char *pa_source_name(const pa_source *source) { return source->name; }

bool pa_source_is_indexed(const pa_source *source) {
    return !source->streamed && archive_filter_code(source->outer, 0) == ARCHIVE_FILTER_NONE &&
           (archive_format(source->outer) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP;
}

void pa_source_rename(pa_source *source, const char *name) {
    pa_format(source->name, PA_PATH_SIZE, "%s", name);
    source->path_length = strlen(source->name);
}

static long read_member(void *user, const void **bytes) {
    pa_source *source = user;
    *bytes = source->packed;
    const la_ssize_t got = source->packed_pending
                               ? (la_ssize_t)source->packed_pending
                               : archive_read_data(source->outer, source->packed, BLOCK);
    source->packed_pending = 0;
    if (got < 0)
        archive_copy_error(source->inner, source->outer);
    return got;
}

static pullarm_status look_inside(pa_source *source) {
    const char *first;
    size_t length;
    PA_TRY(pa_source_peek(source, &first, &length));
    if (!pa_is_gzip(first, length) && (length < 2 || memcmp(first, "\x1f\x9d", 2) != 0))
        return PULLARM_OK;
    memcpy(source->packed, first, length);
    source->packed_pending = length;
    source->pending = 0;
    source->inner = new_reader(false);
    if (!source->inner)
        return PULLARM_NO_MEMORY;
    struct archive_entry *entry;
    pa_gunzip_reset(&source->inner_gzip);
    source->inner_gzip.read = read_member;
    source->inner_gzip.user = source;
    if (archive_read_open(source->inner, &source->inner_gzip, NULL, feed, NULL) < ARCHIVE_WARN ||
        archive_read_next_header(source->inner, &entry) < ARCHIVE_WARN)
        return damaged(source, source->inner);
    return PULLARM_OK;
}

/* A tar ends a little before the gzip around it does, with its checksum. */
static pullarm_status finish(pa_source *source) {
    const void *bytes;
    long length = source->outer_gzip.state == PA_GUNZIP_INSIDE;
    for (size_t blocks = 0; length > 0 && blocks < 64; blocks++)
        length = feed(source->outer, &source->outer_gzip, &bytes);
    return length < 0 ? damaged(source, source->outer) : PULLARM_OK;
}

pullarm_status pa_source_next(pa_source *source, const char **member) {
    archive_read_free(source->inner);
    source->inner = NULL;
    source->pending = source->consumed = 0;
    source->name[source->path_length] = '\0';
    *member = NULL;
    struct archive_entry *entry;
    do {
        const int result = archive_read_next_header(source->outer, &entry);
        if (result == ARCHIVE_EOF)
            return finish(source);
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
            return damaged(source, source->outer);
    } while (archive_entry_filetype(entry) != AE_IFREG);
    char *suffix = source->name + source->path_length;
    *member = suffix;
    if (archive_format(source->outer) == ARCHIVE_FORMAT_RAW)
        return PULLARM_OK;
    const char *name = archive_entry_pathname(entry);
    pa_format(suffix, PA_PATH_SIZE, ": %s", name ? name : "?");
    *member = suffix + 2;
    return look_inside(source);
}

pullarm_status pa_source_peek(pa_source *source, const char **bytes, size_t *length) {
    if (!source->pending) {
        const la_ssize_t got = archive_read_data(reader_of(source), source->early, BLOCK);
        if (got < 0)
            return damaged(source, reader_of(source));
        source->pending = (size_t)got;
    }
    *bytes = source->early;
    *length = source->pending;
    return PULLARM_OK;
}

pullarm_status pa_source_read(pa_source *source, void *bytes, size_t size, size_t *got) {
    struct archive *from = reader_of(source);
    *got = PA_MIN(size, source->pending - source->consumed);
    memcpy(bytes, source->early + source->consumed, *got);
    source->consumed += *got;
    for (la_ssize_t more = 1; more > 0 && *got < size; *got += (size_t)more) {
        more = archive_read_data(from, (char *)bytes + *got, size - *got);
        if (more < 0)
            return damaged(source, from);
    }
    source->expanded += *got;
    const uint64_t packed =
        source->streamed ? source->streamed : (uint64_t)archive_filter_bytes(source->outer, -1);
    const uint64_t most = source->expanded > 256 << 20 ? 150 : 500;
    if (source->expanded > 64 << 20 && source->expanded / most > packed)
        return PA_INVALID("%s expands to over %d times its size, which real data does not; if it "
                          "is genuine, unpack it first",
                          source->name, (int)most);
    return PULLARM_OK;
}
