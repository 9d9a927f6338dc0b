/* Vector code is written once, in isa/, against isa/simd.h, and built once per instruction set.
 * The scalar build of the same source is plain C: the fallback, and the others' twin in tests.
 *
 * A topic's header declares a struct of functions, pa_TOPIC_kernels, and says PA_KERNELS(TOPIC).
 * Its source ends in PA_KERNEL_TABLE(TOPIC) = {...}. Callers use pa_TOPIC_kernels_for(pa_isa()). */
#ifndef PA_KERNELS_DISPATCH_H
#define PA_KERNELS_DISPATCH_H

#include "base/error.h"

typedef enum pa_instruction_set {
    PA_SCALAR,
    PA_NEON,
    PA_AVX2,
    PA_AVX512,
    PA_ISA_COUNT
} pa_instruction_set;

/* Arrays laid out for vectors are padded to the widest one, so state is the same everywhere. */
enum { PA_PAD_DOUBLES = 8, PA_PAD_FLOATS = 16 };

bool pa_isa_available(pa_instruction_set isa);
/* The one chosen for this process. */
pa_instruction_set pa_isa(void);
/* Fails if PULLARM_KERNELS cannot be honoured. Public constructors call it. */
pullarm_status pa_isa_check(void);

#if defined(__x86_64__)
#define PA_KERNELS_PICK(table, isa)                                                                \
    ((isa) == PA_AVX512 ? &table##_avx512 : (isa) == PA_AVX2 ? &table##_avx2 : &table##_scalar)
#elif defined(__aarch64__)
#define PA_KERNELS_PICK(table, isa) ((isa) == PA_NEON ? &table##_neon : &table##_scalar)
#else
#define PA_KERNELS_PICK(table, isa) ((void)(isa), &table##_scalar)
#endif

#define PA_KERNELS(topic)                                                                          \
    extern const pa_##topic##_kernels pa_##topic##_scalar, pa_##topic##_neon, pa_##topic##_avx2,   \
        pa_##topic##_avx512;                                                                       \
    static inline const pa_##topic##_kernels *pa_##topic##_kernels_for(pa_instruction_set isa) {   \
        return PA_KERNELS_PICK(pa_##topic, isa);                                                   \
    }

#endif
