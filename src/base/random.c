#include "base/random.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

uint64_t pa_hash(const void *bytes, size_t length, uint64_t seed) {
    const unsigned char *at = bytes;
    uint64_t hash = pa_mix(seed + 0x9E3779B97F4A7C15U) ^ length;
    uint64_t word;
    for (; length >= sizeof word; at += sizeof word, length -= sizeof word) {
        memcpy(&word, at, sizeof word);
        hash = pa_mix(hash) ^ word;
    }
    for (word = 0; length > 0; length--)
        word = word << 8 | at[length - 1];
    return pa_mix(pa_mix(hash) ^ word);
}

pa_rng pa_rng_from(uint64_t seed, const char *purpose) {
    return (pa_rng){pa_hash(purpose, strlen(purpose), seed)};
}

/* The ziggurat of Marsaglia and Tsang (2000): 256 layers of equal area under exp(-x²/2). Layer i
 * spans [0, edge[i]] between the heights height[i] and height[i + 1]; layer 0 holds the tail. */
enum { LAYERS = 256 };
static const double tail_start = 3.6541528853610088;
static const double layer_area = 4.92867323399e-3;
static double edge[LAYERS + 1];
static double height[LAYERS + 1];

__attribute__((constructor)) static void build_ziggurat(void) {
    height[1] = exp(-0.5 * tail_start * tail_start);
    edge[0] = layer_area / height[1];
    edge[1] = tail_start;
    for (int i = 2; i < LAYERS; i++) {
        height[i] = height[i - 1] + layer_area / edge[i - 1];
        edge[i] = sqrt(-2 * log(height[i]));
    }
    height[LAYERS] = 1;
}

static double exponential(pa_rng *rng) { return -log(1 - pa_rng_uniform(rng)); }

static double normal_tail(pa_rng *rng) {
    for (;;) {
        const double excess = exponential(rng) / tail_start;
        if (2 * exponential(rng) > excess * excess)
            return tail_start + excess;
    }
}

/* One draw in a hundred falls outside its layer's core. Kept apart, this costs the others no saving
 * of registers. */
__attribute__((noinline)) static double normal_at_edge(pa_rng *rng, size_t i, double x) {
    if (i == 0)
        return copysign(normal_tail(rng), x);
    const double y = height[i] + pa_rng_uniform(rng) * (height[i + 1] - height[i]);
    return y < exp(-0.5 * x * x) ? x : pa_rng_normal(rng);
}

double pa_rng_normal(pa_rng *rng) {
    const uint64_t bits = pa_rng_bits(rng);
    const size_t i = bits % LAYERS;
    const double x = ((double)(int64_t)(bits >> 11) * 0x1p-52 - 1) * edge[i];
    return fabs(x) < edge[i + 1] ? x : normal_at_edge(rng, i, x);
}

/* Marsaglia and Tsang's other method of 2000; shape ≥ 1. */
static double large_gamma(pa_rng *rng, double shape) {
    const double d = shape - 1.0 / 3;
    const double c = 1 / sqrt(9 * d);
    for (;;) {
        const double x = pa_rng_normal(rng);
        const double root = 1 + c * x;
        if (root <= 0)
            continue;
        const double v = root * root * root;
        const double u = pa_rng_uniform(rng);
        if (u < 1 - 0.0331 * x * x * x * x || log(u) < 0.5 * x * x + d * (1 - v + log(v)))
            return d * v;
    }
}

/* Small shapes give draws that underflow, so they are made as logarithms. */
static double log_gamma_draw(pa_rng *rng, double shape) {
    const double boosted = log(large_gamma(rng, shape + 1));
    return boosted - exponential(rng) / shape;
}

double pa_rng_beta(pa_rng *rng, double alpha, double beta) {
    if (alpha < 1 || beta < 1) {
        const double log_a = log_gamma_draw(rng, alpha);
        return 1 / (1 + exp(log_gamma_draw(rng, beta) - log_a));
    }
    const double a = large_gamma(rng, alpha);
    return a / (a + large_gamma(rng, beta));
}

void pa_rng_shuffle(pa_rng *rng, uint32_t *items, size_t n, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const size_t j = i + pa_rng_below(rng, n - i);
        const uint32_t drawn = items[j];
        items[j] = items[i];
        items[i] = drawn;
    }
}

uint64_t pa_fresh_seed(void) {
    static atomic_uint_fast64_t calls;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const uint64_t sources[] = {(uint64_t)now.tv_sec, (uint64_t)now.tv_nsec, (uint64_t)getpid()};
    return pa_hash(sources, sizeof sources, calls++) >> 11;
}
