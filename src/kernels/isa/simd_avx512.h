/* AVX-512 (F, DQ, BW and VL) behind the names of simd.h. */
#include <immintrin.h>

#define PA_KERNEL_TABLE(topic) const pa_##topic##_kernels pa_##topic##_avx512

typedef __m512d vd;
typedef __m512 vf;
enum { VD_LANES = 8, VF_LANES = 16, VECTOR_REGISTERS = 32 };

PA_INLINE vd vd_all(double x) { return _mm512_set1_pd(x); }
PA_INLINE vd vd_widen(const float *from) { return _mm512_cvtps_pd(_mm256_loadu_ps(from)); }
PA_INLINE vd vd_fma(vd a, vd b, vd c) { return _mm512_fmadd_pd(a, b, c); }
PA_INLINE vd vd_max(vd a, vd b) { return _mm512_max_pd(a, b); }
PA_INLINE vd vd_sqrt(vd v) { return _mm512_sqrt_pd(v); }
PA_INLINE double vd_sum(vd v) { return _mm512_reduce_add_pd(v); }

PA_INLINE vd vd_shift(vd v, vd w, int n) {
    const __m512i low = _mm512_castpd_si512(v);
    const __m512i high = _mm512_castpd_si512(w);
    return _mm512_castsi512_pd(n == 1   ? _mm512_alignr_epi64(high, low, 1)
                               : n == 2 ? _mm512_alignr_epi64(high, low, 2)
                                        : _mm512_alignr_epi64(high, low, 4));
}

PA_INLINE vf vf_all(float x) { return _mm512_set1_ps(x); }
PA_INLINE vf vf_fma(vf a, vf b, vf c) { return _mm512_fmadd_ps(a, b, c); }
PA_INLINE vf vf_max(vf a, vf b) { return _mm512_max_ps(a, b); }
PA_INLINE vf vf_sqrt(vf v) { return _mm512_sqrt_ps(v); }
PA_INLINE float vf_sum(vf v) { return _mm512_reduce_add_ps(v); }

PA_INLINE vf vf_if_positive(vf test, vf yes, vf no) {
    return _mm512_mask_blend_ps(_mm512_cmp_ps_mask(test, vf_all(0), _CMP_GT_OQ), no, yes);
}

PA_INLINE void vf_zip(vf a, vf b, vf out[2]) {
    const __m512i low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
    out[0] = _mm512_permutex2var_ps(a, low, b);
    out[1] = _mm512_permutex2var_ps(a, _mm512_add_epi32(low, _mm512_set1_epi32(8)), b);
}

PA_INLINE uint32_t vf_positive_bits(vf v) { return _mm512_cmp_ps_mask(v, vf_all(0), _CMP_GT_OQ); }
