/* gzip through zlib. libarchive's own filter skips the checksum, so it would take a corrupt file
 * for a good one. Bytes that are not gzip pass through unchanged. */
#ifndef PA_IO_GUNZIP_H
#define PA_IO_GUNZIP_H

#include <stdbool.h>
#include <stddef.h>

#define ZLIB_CONST
#include <zlib.h>

/* Gives the next block of bytes and returns its length: 0 at the end, negative after a failure. */
typedef long pa_block_reader(void *user, const void **bytes);

/* Start from {.read = ..., .user = ...}. */
typedef struct pa_gunzip {
    pa_block_reader *read;
    void *user;
    const char *problem; /* why it failed; NULL if it was `read` that did */

    enum { PA_GUNZIP_FRESH, PA_GUNZIP_PLAIN, PA_GUNZIP_INSIDE, PA_GUNZIP_BETWEEN } state;
    z_stream stream;
    unsigned char block[1 << 18];
} pa_gunzip;

/* Like its `read`. */
long pa_gunzip_read(pa_gunzip *self, const void **bytes);
/* Releases its memory, and makes it fresh again. */
void pa_gunzip_reset(pa_gunzip *self);

#endif
