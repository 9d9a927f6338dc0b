#include "kernels/dispatch.h"

#include "base/text.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static const char *const names[PA_ISA_COUNT] = {"scalar", "neon", "avx2", "avx512"};

static pa_instruction_set chosen;
static char refusal[256];

bool pa_isa_available(pa_instruction_set isa) {
#if defined(__x86_64__)
    if (isa == PA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == PA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
#elif defined(__aarch64__)
    if (isa == PA_NEON)
        return true;
#endif
    return isa == PA_SCALAR;
}

static void choose(void) {
    const char *forced = getenv("PULLARM_KERNELS");
    char usable[64] = "";
    for (pa_instruction_set isa = PA_SCALAR; isa < PA_ISA_COUNT; isa++) {
        if (!pa_isa_available(isa))
            continue;
        chosen = isa;
        if (forced && strcmp(forced, names[isa]) == 0)
            return;
        const size_t used = strlen(usable);
        pa_format(usable + used, sizeof usable - used, "%s%s", used ? ", " : "", names[isa]);
    }
    if (forced && forced[0])
        pa_format(refusal, sizeof refusal, "PULLARM_KERNELS is '%.40s'; this processor runs %s",
                  forced, usable);
}

pa_instruction_set pa_isa(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose);
    return chosen;
}

pullarm_status pa_isa_check(void) {
    pa_isa();
    return refusal[0] ? PA_INVALID("%s", refusal) : PULLARM_OK;
}

pullarm_status pullarm_instruction_set(const char **name) {
    PA_REQUIRE(name);
    *name = names[pa_isa()];
    return pa_isa_check();
}
