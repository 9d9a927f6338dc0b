#include "io/gunzip.h"

#include <string.h>

static bool is_gzip(const void *bytes, size_t length) {
    return length >= 2 && memcmp(bytes, "\x1f\x8b", 2) == 0;
}

static long refill(pa_gunzip *self) {
    const void *bytes = NULL;
    const long length = self->read(self->user, &bytes);
    self->stream.next_in = bytes;
    self->stream.avail_in = length > 0 ? (uInt)length : 0;
    return length;
}

static long fail(pa_gunzip *self, const char *problem) {
    self->problem = problem ? problem : "zlib cannot read it";
    return -1;
}

/* A file may be several gzip members in a row, with zeros after them. */
static long inflate_block(pa_gunzip *self) {
    z_stream *stream = &self->stream;
    stream->next_out = self->block;
    stream->avail_out = sizeof self->block;
    while (stream->avail_out > 0) {
        if (stream->avail_in == 0 && refill(self) < 0)
            return -1;
        if (self->state == PA_GUNZIP_BETWEEN) {
            if (stream->avail_in == 0)
                break;
            if (*stream->next_in == 0) {
                stream->next_in++, stream->avail_in--;
                continue;
            }
            inflateReset(stream);
        }
        const int result = inflate(stream, Z_NO_FLUSH);
        if (result != Z_OK && result != Z_STREAM_END)
            return fail(self, result == Z_BUF_ERROR ? "it ends early" : stream->msg);
        self->state = result == Z_OK ? PA_GUNZIP_INSIDE : PA_GUNZIP_BETWEEN;
    }
    return (long)(sizeof self->block - stream->avail_out);
}

long pa_gunzip_read(pa_gunzip *self, const void **bytes) {
    if (self->state == PA_GUNZIP_PLAIN)
        return self->read(self->user, bytes);
    if (self->state == PA_GUNZIP_FRESH) {
        const long length = refill(self);
        *bytes = self->stream.next_in;
        self->state = PA_GUNZIP_PLAIN;
        if (!is_gzip(*bytes, self->stream.avail_in))
            return length;
        if (inflateInit2(&self->stream, 16 + MAX_WBITS) != Z_OK)
            return fail(self, "out of memory");
        self->state = PA_GUNZIP_INSIDE;
    }
    *bytes = self->block;
    return inflate_block(self);
}

void pa_gunzip_reset(pa_gunzip *self) {
    if (self->state == PA_GUNZIP_INSIDE || self->state == PA_GUNZIP_BETWEEN)
        inflateEnd(&self->stream);
    self->state = PA_GUNZIP_FRESH;
    self->stream = (z_stream){0};
    self->problem = NULL;
}
