/* AVX2 with FMA behind the names of simd.h. */
#include <immintrin.h>

#define PA_KERNEL_TABLE(topic) const pa_##topic##_kernels pa_##topic##_avx2

typedef __m256d vd;
typedef __m256 vf;
enum { VD_LANES = 4, VF_LANES = 8, VECTOR_REGISTERS = 16 };

PA_INLINE vd vd_all(double x) { return _mm256_set1_pd(x); }
PA_INLINE vd vd_widen(const float *from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }
PA_INLINE vd vd_fma(vd a, vd b, vd c) { return _mm256_fmadd_pd(a, b, c); }
PA_INLINE vd vd_max(vd a, vd b) { return _mm256_max_pd(a, b); }
PA_INLINE vd vd_sqrt(vd v) { return _mm256_sqrt_pd(v); }
PA_INLINE double vd_sum(vd v) { return (v[0] + v[2]) + (v[1] + v[3]); }

PA_INLINE vd vd_shift(vd v, vd w, int n) {
    const vd middle = _mm256_permute2f128_pd(v, w, 0x21);
    return n == 1 ? _mm256_shuffle_pd(v, middle, 0x5) : n == 2 ? middle : w;
}

PA_INLINE vf vf_all(float x) { return _mm256_set1_ps(x); }
PA_INLINE vf vf_fma(vf a, vf b, vf c) { return _mm256_fmadd_ps(a, b, c); }
PA_INLINE vf vf_max(vf a, vf b) { return _mm256_max_ps(a, b); }
PA_INLINE vf vf_sqrt(vf v) { return _mm256_sqrt_ps(v); }

PA_INLINE float vf_sum(vf v) {
    const __m128 half = _mm256_castps256_ps128(v) + _mm256_extractf128_ps(v, 1);
    return (half[0] + half[2]) + (half[1] + half[3]);
}

PA_INLINE vf vf_if_positive(vf test, vf yes, vf no) {
    return _mm256_blendv_ps(no, yes, _mm256_cmp_ps(test, vf_all(0), _CMP_GT_OQ));
}

PA_INLINE void vf_zip(vf a, vf b, vf out[2]) {
    const vf low = _mm256_unpacklo_ps(a, b);
    const vf high = _mm256_unpackhi_ps(a, b);
    out[0] = _mm256_permute2f128_ps(low, high, 0x20);
    out[1] = _mm256_permute2f128_ps(low, high, 0x31);
}

/* Half the shuffles that vf_zip would take: the halves are crossed once, at the end. */
PA_INLINE void vf_transpose(vf rows[VF_LANES]) {
    PA_UNROLLED for (size_t half = 0; half < VF_LANES; half += 4) {
        vf *r = rows + half;
        const vf pairs[] = {_mm256_unpacklo_ps(r[0], r[2]), _mm256_unpacklo_ps(r[1], r[3]),
                            _mm256_unpackhi_ps(r[0], r[2]), _mm256_unpackhi_ps(r[1], r[3])};
        PA_UNROLLED for (size_t i = 0; i < 4; i += 2) {
            r[i] = _mm256_unpacklo_ps(pairs[i], pairs[i + 1]);
            r[i + 1] = _mm256_unpackhi_ps(pairs[i], pairs[i + 1]);
        }
    }
    PA_UNROLLED for (size_t i = 0; i < 4; i++) {
        const vf low = _mm256_permute2f128_ps(rows[i], rows[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(rows[i], rows[i + 4], 0x31);
        rows[i] = low;
    }
}

PA_INLINE uint32_t vf_positive_bits(vf v) {
    return (uint32_t)_mm256_movemask_ps(_mm256_cmp_ps(v, vf_all(0), _CMP_GT_OQ));
}
