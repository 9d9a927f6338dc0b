#include "base/memory.h"

#include "base/cgroup.h"

#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CACHE_LINE = 64, HUGE_PAGE = 2 << 20, ALWAYS_FITS = 1 << 24 };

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

/* Linux zeroes the pages that it is given back when they are next touched, and until then they take
 * no memory. Large arrays start on a huge page. */
static bool give_back(char *memory, size_t bytes) {
#ifdef __linux__
    return bytes >= HUGE_PAGE && madvise(memory, bytes, MADV_DONTNEED) == 0;
#else
    (void)memory, (void)bytes;
    return false;
#endif
}

static void zero_lazily(char *memory, size_t from, size_t to) {
    const size_t first = pa_round_up(from, HUGE_PAGE);
    const size_t last = to / HUGE_PAGE * HUGE_PAGE;
    if (first < last && give_back(memory + first, last - first)) {
        memset(memory + last, 0, to - last);
        to = first;
    }
    memset(memory + from, 0, to - from);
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
    give_back(old, kept / HUGE_PAGE * HUGE_PAGE); /* which `free` would hold on to */
    free(old);
    zero_lazily(grown, kept, wanted * size);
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
