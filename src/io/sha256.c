#include "io/sha256.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* The fractions of the cube roots of the first 64 primes. */
static const uint32_t round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate(uint32_t x, int bits) { return x >> bits | x << (32 - bits); }

static void expand(const uint8_t *block, uint32_t w[64]) {
    for (size_t t = 0; t < 16; t++, block += 4)
        w[t] = (uint32_t)block[0] << 24 | (uint32_t)block[1] << 16 | (uint32_t)block[2] << 8 |
               block[3];
    for (size_t t = 16; t < 64; t++)
        w[t] = w[t - 16] + (rotate(w[t - 15], 7) ^ rotate(w[t - 15], 18) ^ w[t - 15] >> 3) +
               w[t - 7] + (rotate(w[t - 2], 17) ^ rotate(w[t - 2], 19) ^ w[t - 2] >> 10);
}

static void absorb(pa_sha256 *hash) {
    uint32_t w[64];
    uint32_t v[8];
    expand(hash->block, w);
    memcpy(v, hash->state, sizeof v);
    for (size_t t = 0; t < 64; t++) {
        const uint32_t a = v[0];
        const uint32_t e = v[4];
        const uint32_t first = v[7] + (rotate(e, 6) ^ rotate(e, 11) ^ rotate(e, 25)) +
                               ((e & v[5]) ^ (~e & v[6])) + round_constants[t] + w[t];
        const uint32_t second = (rotate(a, 2) ^ rotate(a, 13) ^ rotate(a, 22)) +
                                ((a & v[1]) ^ (a & v[2]) ^ (v[1] & v[2]));
        v[7] = v[6], v[6] = v[5], v[5] = e, v[4] = v[3] + first;
        v[3] = v[2], v[2] = v[1], v[1] = a, v[0] = first + second;
    }
    for (size_t i = 0; i < 8; i++)
        hash->state[i] += v[i];
}

pa_sha256 pa_sha256_begin(void) {
    /* The fractions of the square roots of the first 8 primes. */
    return (pa_sha256){.state = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f,
                                 0x9b05688c, 0x1f83d9ab, 0x5be0cd19}};
}

void pa_sha256_add(pa_sha256 *hash, const void *bytes, size_t length) {
    for (size_t done = 0; done < length;) {
        const size_t filled = hash->length % sizeof hash->block;
        const size_t count = PA_MIN(length - done, sizeof hash->block - filled);
        memcpy(hash->block + filled, (const uint8_t *)bytes + done, count);
        done += count;
        hash->length += count;
        if (filled + count == sizeof hash->block)
            absorb(hash);
    }
}

void pa_sha256_end(pa_sha256 *hash, char digest[PA_SHA256_SIZE]) {
    const uint64_t bits = 8 * hash->length;
    pa_sha256_add(hash, "\x80", 1);
    while (hash->length % sizeof hash->block != sizeof hash->block - sizeof bits)
        pa_sha256_add(hash, "", 1);
    for (int shift = 56; shift >= 0; shift -= 8)
        pa_sha256_add(hash, &(uint8_t){(uint8_t)(bits >> shift)}, 1);
    for (size_t i = 0; i < 8; i++)
        pa_format(digest + 8 * i, 9, "%08x", (unsigned)hash->state[i]);
}
