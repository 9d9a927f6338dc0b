/* gzip, compress, bzip2, xz and zstd, told from their first bytes. Other bytes pass through. */
#ifndef PA_IO_DECOMPRESS_H
#define PA_IO_DECOMPRESS_H

#include "io/gunzip.h"

#include <stdint.h>

/* Start from zeros, and call pa_decompressor_reset. */
typedef struct pa_decompressor {
    const char *problem; /* why it failed; NULL if it was `read` that did */

    pa_gunzip gzip;
    struct archive *filters;
    uint64_t offered,
        unpadded; /* bytes given to `filters`: all, and up to the last that is not 0 */
    bool ended, input_failed;
} pa_decompressor;

/* Releases its memory, and has it take its input from `read` from now on. */
void pa_decompressor_reset(pa_decompressor *self, pa_block_reader *read, void *user);

/* Like its `read`. The first block is long enough to tell a format by, unless it is the last. */
long pa_decompressor_read(pa_decompressor *self, const void **bytes);

/* After the first read: true if the input is not compressed. */
bool pa_decompressor_passes(const pa_decompressor *self);

#endif
