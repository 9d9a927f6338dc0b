/* Keyed random numbers. A tuple such as (seed, "noise", instance, arm) names a stream:
 *
 *     pa_rng rng = pa_rng_at(pa_rng_at(pa_rng_from(seed, "noise"), instance), arm);
 *
 * so a draw never depends on what was drawn elsewhere, on which thread, or in which order. The
 * generator is SplitMix64 (Steele, Lea and Flood 2014), whose state is one word and whose streams
 * cost a few multiplications to open. */
#ifndef PA_BASE_RANDOM_H
#define PA_BASE_RANDOM_H

#include <stddef.h>
#include <stdint.h>

typedef struct pa_rng {
    uint64_t state;
} pa_rng;

static inline uint64_t pa_mix(uint64_t z) {
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9U;
    z = (z ^ z >> 27) * 0x94D049BB133111EBU;
    return z ^ z >> 31;
}

/* A 64-bit hash for tables and checksums; not cryptographic. Stored files depend on its values. */
uint64_t pa_hash(const void *bytes, size_t length, uint64_t seed);

pa_rng pa_rng_from(uint64_t seed, const char *purpose);

/* The index-th child of a stream, independent of it and of its other children. */
static inline pa_rng pa_rng_at(pa_rng parent, uint64_t index) {
    return (pa_rng){pa_mix(parent.state + pa_mix(index + 0xD1B54A32D192ED03U))};
}

static inline uint64_t pa_rng_bits(pa_rng *rng) {
    rng->state += 0x9E3779B97F4A7C15U;
    return pa_mix(rng->state);
}

/* In [0, 1). */
static inline double pa_rng_uniform(pa_rng *rng) {
    return (double)(int64_t)(pa_rng_bits(rng) >> 11) * 0x1p-53;
}

/* In [0, n), with a bias below n / 2^64. */
static inline size_t pa_rng_below(pa_rng *rng, size_t n) {
    return (size_t)(__extension__(unsigned __int128) pa_rng_bits(rng) * n >> 64);
}

double pa_rng_normal(pa_rng *rng);
double pa_rng_beta(pa_rng *rng, double alpha, double beta);

/* Moves a uniform sample of `count` of the `n` items to the front, in random order. A larger
 * count extends a smaller one's result. */
void pa_rng_shuffle(pa_rng *rng, uint32_t *items, size_t n, size_t count);

/* A seed that differs from call to call, below 2^53 so that any JSON reader keeps it exact. */
uint64_t pa_fresh_seed(void);

#endif
