/* Arithmetic on denormal numbers can take a hundred times as long, and training makes them by the
 * thousand: the moments of an idle weight decay towards zero for ever. Between these two calls the
 * thread treats them as zero. The caller's mode always comes back, since it is not ours to keep. */
#ifndef PA_KERNELS_DENORMALS_H
#define PA_KERNELS_DENORMALS_H

#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

enum { PA_FLUSH_BITS = 0x8040 }; /* flush to zero, and denormals are zero */
static inline uint64_t pa_float_mode(void) { return _mm_getcsr(); }
static inline void pa_denormals_restore(uint64_t mode) { _mm_setcsr((unsigned)mode); }

#elif defined(__aarch64__)

enum { PA_FLUSH_BITS = 1 << 24 };
static inline uint64_t pa_float_mode(void) {
    uint64_t mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static inline void pa_denormals_restore(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else

enum { PA_FLUSH_BITS = 0 };
static inline uint64_t pa_float_mode(void) { return 0; }
static inline void pa_denormals_restore(uint64_t mode) { (void)mode; }

#endif

/* Returns the mode to restore. */
static inline uint64_t pa_denormals_flush(void) {
    const uint64_t mode = pa_float_mode();
    pa_denormals_restore(mode | PA_FLUSH_BITS);
    return mode;
}

#endif
