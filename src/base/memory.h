/* Checked allocation. Everything here is released with free(). */
#ifndef PA_BASE_MEMORY_H
#define PA_BASE_MEMORY_H

#include "base/error.h"

#include <stdlib.h>

#define PA_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PA_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PA_COUNT(array) (sizeof(array) / sizeof *(array))

static inline size_t pa_round_up(size_t n, size_t step) { return (n + step - 1) / step * step; }

/* a * b, saturating, so that an overflowed size is refused rather than allocated short. */
static inline size_t pa_times(size_t a, size_t b) {
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
}

/* Zeroed and aligned to a cache line. On failure: NULL, with the message set. */
void *pa_allocate(size_t count, size_t size);

/* Points `pointer` at `count` zeroed elements, and gives a status. */
#define PA_ALLOC(pointer, count)                                                                   \
    (((pointer) = pa_allocate(count, sizeof(__typeof__(*(pointer))))) ? PULLARM_OK                 \
                                                                      : PULLARM_NO_MEMORY)

/* Makes room for `count` elements in `pointer`, whose `capacity` at least doubles when it grows.
 * Contents and alignment are kept and new elements are zero. A failure changes nothing. */
pullarm_status pa_grow(void *pointer_address, size_t *capacity, size_t count, size_t size);
#define PA_RESERVE(pointer, capacity, count)                                                       \
    ((pointer) && (count) <= (capacity)                                                            \
         ? PULLARM_OK                                                                              \
         : pa_grow(&(pointer), &(capacity), count, sizeof(__typeof__(*(pointer)))))

/* Frees each of its arguments. */
#define PA_FREE_ALL(...)                                                                           \
    pa_free_all((void *[]){__VA_ARGS__}, sizeof((void *[]){__VA_ARGS__}) / sizeof(void *))
static inline void pa_free_all(void **pointers, size_t count) {
    for (size_t i = 0; i < count; i++)
        free(pointers[i]);
}

/* A terminated copy of `length` bytes. On failure: NULL, with the message set. */
char *pa_copy_text(const char *text, size_t length);

/* Refuses, in the name of `what`, a size above the memory of the machine, container or process. The
 * system would grant it and kill the process later. */
pullarm_status pa_memory_check(double bytes, const char *what);

#endif
