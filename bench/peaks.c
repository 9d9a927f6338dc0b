/* Prints, as JSON, this core at its best: the float32 GFLOP/s of the instruction set in use, and
 * the GB/s at which it reads an array far larger than its caches. */
#include "base/memory.h"
#include "kernels/dispatch.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum { TRIES = 20, TURNS = 1 << 20, BYTES = 1 << 29 };

static double seconds(void) { return (double)clock() / CLOCKS_PER_SEC; }

/* Defines a function that does nothing but independent fused multiply-adds on registers, and
 * returns how many operations that was. The empty asm keeps the compiler from dropping them. */
#define SPIN(name, attributes, vector, fma, in_register, chains)                                   \
    attributes static double name(void) {                                                          \
        vector sums[chains] = {0};                                                                 \
        vector x = {0};                                                                            \
        __asm__ volatile("" : in_register(x));                                                     \
        for (size_t turn = 0; turn < TURNS; turn++) {                                              \
            _Pragma("GCC unroll 24") for (size_t i = 0; i < (chains); i++) {                       \
                vector sum = fma(sums[i], x, x);                                                   \
                __asm__ volatile("" : in_register(sum));                                           \
                sums[i] = sum;                                                                     \
            }                                                                                      \
        }                                                                                          \
        return 2.0 * TURNS * sizeof sums / sizeof(float);                                          \
    }

#if defined(__x86_64__)
#include <immintrin.h>
SPIN(spin_avx2, __attribute__((target("avx2,fma"))), __m256, _mm256_fmadd_ps, "+x", 12)
SPIN(spin_avx512, __attribute__((target("avx512f"))), __m512, _mm512_fmadd_ps, "+v", 24)
static double spin(void) {
    return pa_isa() == PA_AVX512 ? spin_avx512() : pa_isa_available(PA_AVX2) ? spin_avx2() : 0;
}
#elif defined(__aarch64__)
#include <arm_neon.h>
SPIN(spin, , float32x4_t, vfmaq_f32, "+w", 24)
#else
static double spin(void) { return 0; }
#endif

int main(void) {
    char *zeros = pa_allocate(BYTES, 1);
    if (!zeros)
        return fprintf(stderr, "%s\n", pullarm_last_error()) != 0;
    double operations = 0;
    double bytes = 0;
    for (size_t attempt = 0; attempt < TRIES; attempt++) {
        double start = seconds();
        const double spun = spin();
        operations = fmax(operations, spun / (seconds() - start));
        start = seconds();
        if (!memchr(zeros, 1, BYTES)) /* the C library's own tuned scan */
            bytes = fmax(bytes, BYTES / (seconds() - start));
    }
    free(zeros);
    printf("{\"gflops\": %.1f, \"gigabytes\": %.1f}\n", operations / 1e9, bytes / 1e9);
    return 0;
}
