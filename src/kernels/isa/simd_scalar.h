/* Plain C behind the names of simd.h: vectors of one lane. */
#define PA_KERNEL_TABLE(topic) const pa_##topic##_kernels pa_##topic##_scalar

typedef double vd;
typedef float vf;
enum { VD_LANES = 1, VF_LANES = 1, VECTOR_REGISTERS = 16 };

PA_INLINE vd vd_all(double x) { return x; }
PA_INLINE vd vd_widen(const float *from) { return *from; }
PA_INLINE vd vd_fma(vd a, vd b, vd c) { return a * b + c; }
PA_INLINE vd vd_max(vd a, vd b) { return a > b ? a : b; }
PA_INLINE vd vd_sqrt(vd v) { return sqrt(v); }
PA_INLINE double vd_sum(vd v) { return v; }
PA_INLINE vd vd_shift(vd v, vd w, int n) { return (void)v, (void)n, w; }

PA_INLINE vf vf_all(float x) { return x; }
PA_INLINE vf vf_fma(vf a, vf b, vf c) { return a * b + c; }
PA_INLINE vf vf_max(vf a, vf b) { return a > b ? a : b; }
PA_INLINE vf vf_sqrt(vf v) { return sqrtf(v); }
PA_INLINE float vf_sum(vf v) { return v; }
PA_INLINE vf vf_if_positive(vf test, vf yes, vf no) { return test > 0 ? yes : no; }

PA_INLINE void vf_zip(vf a, vf b, vf out[2]) {
    out[0] = a;
    out[1] = b;
}

PA_INLINE uint32_t vf_positive_bits(vf v) { return v > 0; }
