#include "base/memory.h"

#include "base/cgroup.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CACHE_LINE = 64, WORTH_RETURNING = 128 << 10, HUGE_PAGE = 2 << 20, ALWAYS_FITS = 1 << 24 };

static double memory_limit(void) {
    const long pages = sysconf(_SC_PHYS_PAGES);
    double limit = pages > 0 ? (double)pages * (double)sysconf(_SC_PAGESIZE) : INFINITY;
    struct rlimit space;
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
        limit = fmin(limit, (double)space.rlim_cur);
    return fmin(limit, pa_cgroup_bytes(""));
}

pullarm_status pa_memory_check(double bytes, const char *what) {
    if (bytes <= ALWAYS_FITS || bytes <= memory_limit())
        return PULLARM_OK;
    return PA_FAIL(PULLARM_NO_MEMORY, "%s needs %.1f GB of memory, and there are %.1f GB", what,
                   bytes / 1e9, memory_limit() / 1e9);
}

static void *allocate_unset(size_t count, size_t size) {
    if (pa_memory_check((double)count * (double)size, "an array"))
        return NULL;
    const size_t bytes = pa_times(count, size);
    void *memory = NULL;
    if (posix_memalign(&memory, bytes >= HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, PA_MAX(bytes, 1)) != 0)
        return PA_FAIL(NULL, "out of memory: could not get %zu bytes", bytes);
#ifdef MADV_HUGEPAGE
    if (bytes >= HUGE_PAGE) /* models are read all over, and small pages would miss the TLB */
        (void)madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void *pa_allocate(size_t count, size_t size) {
    void *memory = allocate_unset(count, size);
    return memory ? memset(memory, 0, count * size) : NULL;
}

/* Gives the system back the whole `units` within a range, and returns how many bytes they are, from
 * *first on. Linux zeroes them when they are next touched, and until then they take no memory. */
static size_t give_back(char *memory, size_t bytes, size_t unit, size_t *first) {
    *first = PA_MIN(pa_round_up((uintptr_t)memory, unit) - (uintptr_t)memory, bytes);
#ifdef __linux__
    const size_t whole = (bytes - *first) / unit * unit;
    return whole && madvise(memory + *first, whole, MADV_DONTNEED) == 0 ? whole : 0;
#else
    return 0;
#endif
}

static void zero_lazily(char *memory, size_t bytes) {
    size_t first;
    const size_t given = give_back(memory, bytes, HUGE_PAGE, &first);
    memset(memory, 0, first);
    memset(memory + first + given, 0, bytes - first - given);
}

pullarm_status pa_grow(void *pointer_address, size_t *capacity, size_t count, size_t size) {
    const size_t wanted = PA_MAX(count, pa_times(*capacity, 2));
    char *grown = allocate_unset(wanted, size);
    if (!grown)
        return PULLARM_NO_MEMORY;
    void *old;
    memcpy(&old, pointer_address, sizeof old);
    const size_t kept = old ? *capacity * size : 0;
    if (old)
        memcpy(grown, old, kept);
    give_back(old, kept, WORTH_RETURNING, &(size_t){0}); /* `free` would hold on to it */
    free(old);
    zero_lazily(grown + kept, wanted * size - kept);
    memcpy(pointer_address, &grown, sizeof grown);
    *capacity = wanted;
    return PULLARM_OK;
}

char *pa_copy_text(const char *text, size_t length) {
    char *copy = malloc(length + 1);
    if (!copy)
        return PA_FAIL(NULL, "out of memory: could not get %zu bytes", length + 1);
    if (length)
        memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

void pullarm_free(void *memory) { free(memory); }
