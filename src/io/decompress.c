#include "io/decompress.h"

#include <archive.h>

static la_ssize_t feed(struct archive *archive, void *user, const void **bytes) {
    (void)archive;
    pa_decompressor *self = user;
    const long length = pa_gunzip_read(&self->gzip, bytes);
    self->input_failed |= length < 0;
    if (length <= 0)
        return length;
    long used = length;
    while (used > 0 && ((const char *)*bytes)[used - 1] == 0)
        used--;
    if (used)
        self->unpadded = self->offered + (uint64_t)used;
    self->offered += (uint64_t)length;
    return length;
}

static long fail(pa_decompressor *self, const char *problem) {
    self->problem = self->input_failed ? self->gzip.problem : problem ? problem : "it ends early";
    return -1;
}

/* "All filters" would run programs. */
static int start(pa_decompressor *self) {
    archive_read_support_filter_compress(self->filters);
    archive_read_support_filter_bzip2(self->filters);
    archive_read_support_filter_xz(self->filters);
    archive_read_support_filter_zstd(self->filters);
    archive_read_support_format_raw(self->filters);
    archive_read_support_format_empty(self->filters);
    struct archive_entry *entry;
    const int result = archive_read_open(self->filters, self, NULL, feed, NULL);
    return result < ARCHIVE_WARN ? result : archive_read_next_header(self->filters, &entry);
}

/* libarchive ends a bzip2 file, without a word, at whatever is not a stream's whole header. */
static long finish(pa_decompressor *self) {
    self->ended = true;
    if (archive_filter_code(self->filters, 0) != ARCHIVE_FILTER_BZIP2)
        return 0;
    const uint64_t consumed = (uint64_t)archive_filter_bytes(self->filters, -1);
    const void *bytes;
    while (self->unpadded <= consumed && feed(NULL, self, &bytes) > 0)
        continue;
    return self->unpadded > consumed || self->input_failed
               ? fail(self, "a bzip2 stream has no whole header")
               : 0;
}

long pa_decompressor_read(pa_decompressor *self, const void **bytes) {
    int result = ARCHIVE_OK;
    size_t length = 0;
    if (self->ended)
        return 0;
    if (!self->filters) {
        self->filters = archive_read_new();
        if (!self->filters)
            return fail(self, "out of memory");
        result = start(self);
    }
    if (result == ARCHIVE_OK)
        result = archive_read_data_block(self->filters, bytes, &length, &(la_int64_t){0});
    if (result < ARCHIVE_OK || self->input_failed)
        return fail(self, archive_error_string(self->filters));
    return result == ARCHIVE_EOF ? finish(self) : (long)length;
}

bool pa_decompressor_passes(const pa_decompressor *self) {
    return self->gzip.state == PA_GUNZIP_PLAIN &&
           archive_filter_code(self->filters, 0) == ARCHIVE_FILTER_NONE;
}

void pa_decompressor_reset(pa_decompressor *self, pa_block_reader *read, void *user) {
    archive_read_free(self->filters);
    pa_gunzip_reset(&self->gzip);
    self->gzip.read = read;
    self->gzip.user = user;
    self->filters = NULL;
    self->problem = NULL;
    self->offered = self->unpadded = 0;
    self->ended = self->input_failed = false;
}
