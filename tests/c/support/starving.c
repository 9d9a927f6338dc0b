#include "support/starving.h"

#include <errno.h>
#include <stdatomic.h>

static atomic_size_t made;
static size_t doomed = SIZE_MAX, largest = SIZE_MAX;

#ifdef PA_WRAPS_ALLOCATIONS
static bool fails(size_t bytes) { return atomic_fetch_add(&made, 1) == doomed || bytes > largest; }

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap dictates these names */
void *__real_malloc(size_t), *__wrap_malloc(size_t bytes);
void *__real_calloc(size_t, size_t), *__wrap_calloc(size_t count, size_t size);
int __real_posix_memalign(void **, size_t, size_t);
int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes);

void *__wrap_malloc(size_t bytes) { return fails(bytes) ? NULL : __real_malloc(bytes); }

void *__wrap_calloc(size_t count, size_t size) {
    return fails(pa_times(count, size)) ? NULL : __real_calloc(count, size);
}

int __wrap_posix_memalign(void **memory, size_t alignment, size_t bytes) {
    return fails(bytes) ? ENOMEM : __real_posix_memalign(memory, alignment, bytes);
}

/* A job that is run thousands of times would spend all its time waiting for the disk. */
int __wrap_fsync(int descriptor);
int __wrap_fsync(int descriptor) { return descriptor < 0 ? -1 : 0; }
/* NOLINTEND(bugprone-reserved-identifier) */
#endif

void fail_allocations_above(size_t bytes) { largest = bytes; }

void starve(starved_job *job, const void *input, const char *file, int line) {
    uint64_t expected = 0;
    for (int warm = 0; warm < 2; warm++) { /* the first time may fill a cache */
        made = 0;
        if (job(input, &expected) != PULLARM_OK)
            fail_at(file, line, "with all its memory: %s", pullarm_last_error());
    }
    const size_t count = made;
    for (size_t i = 0; i < count; i++) {
        uint64_t answer = 0;
        made = 0;
        doomed = i;
        const pullarm_status status = job(input, &answer);
        doomed = SIZE_MAX;
        if (status == PULLARM_OK && answer != expected)
            fail_at(file, line, "allocation %zu of %zu failed, and the answer changed", i, count);
        if (status != PULLARM_OK && status != PULLARM_NO_MEMORY)
            fail_at(file, line, "allocation %zu of %zu failed, and was reported as status %d: %s",
                    i, count, (int)status, pullarm_last_error());
    }
    print_message("each of %zu allocations failed in turn\n", count);
}
