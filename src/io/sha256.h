/* SHA-256, as in FIPS 180-4. */
#ifndef PA_IO_SHA256_H
#define PA_IO_SHA256_H

#include <stddef.h>
#include <stdint.h>

enum { PA_SHA256_SIZE = 65 }; /* of a digest in hexadecimal, terminated */

typedef struct pa_sha256 {
    uint32_t state[8];
    uint64_t length;
    uint8_t block[64];
} pa_sha256;

pa_sha256 pa_sha256_begin(void);
void pa_sha256_add(pa_sha256 *hash, const void *bytes, size_t length);
void pa_sha256_end(pa_sha256 *hash, char digest[PA_SHA256_SIZE]);

#endif
