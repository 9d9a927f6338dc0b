/* The vector types of the instruction set being built: `vd` of doubles and `vf` of floats, with
 * VD_LANES and VF_LANES lanes. Arithmetic uses C's operators; the rest is below. Loads and stores
 * need no alignment. The compiler never fuses a multiply and an add unasked: use vd_fma. */
#ifndef PA_KERNELS_ISA_SIMD_H
#define PA_KERNELS_ISA_SIMD_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef PA_SANITIZED /* with a check on every access, unrolled tiles take minutes to compile */
#define PA_INLINE static inline __attribute__((unused))
#define PA_UNROLLED
#else
#define PA_INLINE static inline __attribute__((always_inline))
/* Before a loop over vectors that are to stay in registers. */
#define PA_UNROLLED _Pragma("GCC unroll 16")
#endif

#if defined(PA_BUILD_AVX512)
#include "kernels/isa/simd_avx512.h"
#elif defined(PA_BUILD_AVX2)
#include "kernels/isa/simd_avx2.h"
#elif defined(PA_BUILD_NEON)
#include "kernels/isa/simd_neon.h"
#else
#include "kernels/isa/simd_scalar.h"
#endif

/* Each of those defines, for vd and vf alike:
 *   _all(x)        x in every lane
 *   _fma(a, b, c)  a * b + c
 *   _max, _sqrt    lane by lane
 *   _sum(v)        the sum of the lanes
 * and also:
 *   vd_shift(v, w, n)  the lanes of v from n up, followed by w's; n is a constant 1, 2 or 4
 *   vd_widen(from)     VD_LANES floats, loaded as doubles
 *   vf_if_positive(test, yes, no)  lane by lane
 *   vf_positive_bits(v)            bit i is set if lane i is positive
 *   vf_zip(a, b, out)              a[0], b[0], a[1], b[1] and so on, filling two vectors
 *   VECTOR_REGISTERS, and PA_KERNEL_TABLE(topic), which names this build's table */

PA_INLINE vd vd_load(const double *from) {
    vd v;
    memcpy(&v, from, sizeof v);
    return v;
}

PA_INLINE vf vf_load(const float *from) {
    vf v;
    memcpy(&v, from, sizeof v);
    return v;
}

PA_INLINE void vd_store(double *to, vd v) { memcpy(to, &v, sizeof v); }
PA_INLINE void vf_store(float *to, vf v) { memcpy(to, &v, sizeof v); }

/* Reads VF_LANES words as the upper 16 bits of two floats each: low halves, then high ones. */
PA_INLINE void vf_load_halves(const uint32_t *from, vf out[2]) {
    typedef uint32_t words __attribute__((vector_size(sizeof(vf))));
    words pairs;
    memcpy(&pairs, from, sizeof pairs);
    const words low = pairs << 16;
    const words high = pairs & 0xFFFF0000;
    memcpy(&out[0], &low, sizeof low);
    memcpy(&out[1], &high, sizeof high);
}

/* log₂(lanes) perfect shuffles transpose a square of vectors. */
PA_INLINE void transpose_square(const float *from, size_t from_stride, float *to, size_t to_stride,
                                bool add) {
    vf rows[VF_LANES];
    PA_UNROLLED for (size_t i = 0; i < VF_LANES; i++) { rows[i] = vf_load(from + i * from_stride); }
#if defined(PA_BUILD_AVX2)
    vf_transpose(rows);
#else
    PA_UNROLLED for (size_t span = 1; span < VF_LANES; span *= 2) {
        vf zipped[VF_LANES + 1];
        PA_UNROLLED for (size_t i = 0; 2 * i < VF_LANES; i++) {
            vf_zip(rows[i], rows[i + VF_LANES / 2], zipped + 2 * i);
        }
        PA_UNROLLED for (size_t i = 0; i < VF_LANES; i++) { rows[i] = zipped[i]; }
    }
#endif
    PA_UNROLLED for (size_t i = 0; i < VF_LANES; i++) {
        if (add)
            rows[i] += vf_load(to + i * to_stride);
        vf_store(to + i * to_stride, rows[i]);
    }
}

#endif
