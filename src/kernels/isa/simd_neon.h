/* AArch64's NEON behind the names of simd.h. */
#include <arm_neon.h>

#define PA_KERNEL_TABLE(topic) const pa_##topic##_kernels pa_##topic##_neon

typedef float64x2_t vd;
typedef float32x4_t vf;
enum { VD_LANES = 2, VF_LANES = 4, VECTOR_REGISTERS = 32 };

PA_INLINE vd vd_all(double x) { return vdupq_n_f64(x); }
PA_INLINE vd vd_widen(const float *from) { return vcvt_f64_f32(vld1_f32(from)); }
PA_INLINE vd vd_fma(vd a, vd b, vd c) { return vfmaq_f64(c, a, b); }
PA_INLINE vd vd_max(vd a, vd b) { return vmaxq_f64(a, b); }
PA_INLINE vd vd_sqrt(vd v) { return vsqrtq_f64(v); }
PA_INLINE double vd_sum(vd v) { return vaddvq_f64(v); }
PA_INLINE vd vd_shift(vd v, vd w, int n) { return n == 1 ? vextq_f64(v, w, 1) : w; }

PA_INLINE vf vf_all(float x) { return vdupq_n_f32(x); }
PA_INLINE vf vf_fma(vf a, vf b, vf c) { return vfmaq_f32(c, a, b); }
PA_INLINE vf vf_max(vf a, vf b) { return vmaxq_f32(a, b); }
PA_INLINE vf vf_sqrt(vf v) { return vsqrtq_f32(v); }
PA_INLINE float vf_sum(vf v) { return vaddvq_f32(v); }
PA_INLINE vf vf_if_positive(vf test, vf yes, vf no) { return vbslq_f32(vcgtzq_f32(test), yes, no); }

PA_INLINE void vf_zip(vf a, vf b, vf out[2]) {
    out[0] = vzip1q_f32(a, b);
    out[1] = vzip2q_f32(a, b);
}

PA_INLINE uint32_t vf_positive_bits(vf v) {
    return vaddvq_u32(vcgtzq_f32(v) & (uint32x4_t){1, 2, 4, 8});
}
