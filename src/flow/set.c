#include "flow/set.h"

#include "base/random.h"

#include <string.h>

uint64_t pa_hash_numbers(const double *row, size_t width) {
    uint64_t hash = 0;
    for (size_t i = 0; i < width; i++) {
        const double number = row[i] + 0.0; /* -0 is 0 */
        uint64_t bits;
        memcpy(&bits, &number, sizeof bits);
        /* Small whole numbers differ only in their high bits, so fold those down. */
        hash = (hash ^ bits ^ bits >> 32) * 0x9E3779B97F4A7C15U + 1;
        hash ^= hash >> 29;
    }
    return pa_mix(hash);
}

bool pa_same_numbers(const double *a, const double *b, size_t width) {
    for (size_t i = 0; i < width; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

/* The slot that holds the row, or the empty one where it would go. */
static uint32_t *slot_of(const pa_set *set, const double *row) {
    const size_t last = set->slot_count - 1;
    for (size_t at = pa_hash_numbers(row, set->width) & last;; at = (at + 1) & last) {
        uint32_t *slot = set->slots + at;
        if (!*slot || pa_same_numbers(pa_set_at(set, *slot - 1), row, set->width))
            return slot;
    }
}

size_t pa_set_find(const pa_set *set, const double *row) {
    return set->count ? (size_t)*slot_of(set, row) - 1 : PA_NO_ROW;
}

static pullarm_status spread(pa_set *set) {
    const size_t slot_count = PA_MAX(16, 2 * set->slot_count);
    if (slot_count > UINT32_MAX)
        return PA_FAIL(PULLARM_NO_MEMORY, "too many states to keep apart");
    uint32_t *slots;
    PA_TRY(PA_ALLOC(slots, slot_count));
    free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    for (size_t i = 0; i < set->count; i++)
        *slot_of(set, pa_set_at(set, i)) = (uint32_t)i + 1;
    return PULLARM_OK;
}

pullarm_status pa_set_add(pa_set *set, const double *row, size_t *index) {
    if (2 * set->count >= set->slot_count)
        PA_TRY(spread(set));
    uint32_t *slot = slot_of(set, row);
    if (!*slot) {
        PA_TRY(PA_RESERVE(set->numbers, set->capacity, (set->count + 1) * set->width));
        memcpy(set->numbers + set->count * set->width, row, set->width * sizeof *row);
        *slot = (uint32_t)++set->count;
    }
    *index = *slot - 1;
    return PULLARM_OK;
}

void pa_set_clear(pa_set *set) {
    if (set->slots)
        memset(set->slots, 0, set->slot_count * sizeof *set->slots);
    set->count = 0;
}

void pa_set_free(pa_set *set) {
    free(set->numbers);
    free(set->slots);
    *set = (pa_set){.width = set->width};
}
