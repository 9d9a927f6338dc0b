#include "flow/set.h"

#include "base/random.h"

#include <string.h>

/* A sum of terms that do not wait for each other. */
static uint32_t hash_of(const pa_set *set, const double *row) {
    uint64_t hash = 0;
    uint64_t factor = 0x9E3779B97F4A7C15U;
    for (size_t i = 0; i < set->width; i++, factor *= 0xD1342543DE82EF95U) {
        const double number = row[i] + 0.0; /* -0 is 0 */
        uint64_t bits;
        memcpy(&bits, &number, sizeof bits);
        /* Small whole numbers differ only in their high bits, so fold those down. */
        hash += (bits ^ bits >> 32) * factor;
    }
    return (uint32_t)pa_mix(hash);
}

bool pa_same_numbers(const double *a, const double *b, size_t width) {
    for (size_t i = 0; i < width; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

/* The slot that holds the row, or the empty one where it would go. */
static struct pa_set_slot *slot_of(const pa_set *set, const double *row, uint32_t hash) {
    const size_t last = set->slot_count - 1;
    for (size_t at = hash & last;; at = (at + 1) & last) {
        struct pa_set_slot *slot = set->slots + at;
        if (!slot->row ||
            (slot->hash == hash && pa_same_numbers(pa_set_at(set, slot->row - 1), row, set->width)))
            return slot;
    }
}

size_t pa_set_find(const pa_set *set, const double *row) {
    return set->count ? (size_t)slot_of(set, row, hash_of(set, row))->row - 1 : PA_NO_ROW;
}

static pullarm_status spread(pa_set *set) {
    const size_t slot_count = PA_MAX(16, 2 * set->slot_count);
    if (slot_count > UINT32_MAX)
        return PA_FAIL(PULLARM_NO_MEMORY, "too many states to keep apart");
    struct pa_set_slot *slots;
    PA_TRY(PA_ALLOC(slots, slot_count));
    free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    for (size_t i = 0; i < set->count; i++) {
        const uint32_t hash = hash_of(set, pa_set_at(set, i));
        *slot_of(set, pa_set_at(set, i), hash) = (struct pa_set_slot){(uint32_t)i + 1, hash};
    }
    return PULLARM_OK;
}

pullarm_status pa_set_add(pa_set *set, const double *row, size_t *index) {
    if (2 * set->count >= set->slot_count)
        PA_TRY(spread(set));
    const uint32_t hash = hash_of(set, row);
    struct pa_set_slot *slot = slot_of(set, row, hash);
    if (!slot->row) {
        PA_TRY(PA_RESERVE(set->numbers, set->capacity, (set->count + 1) * set->width));
        memcpy(set->numbers + set->count * set->width, row, set->width * sizeof *row);
        *slot = (struct pa_set_slot){(uint32_t)++set->count, hash};
    }
    *index = slot->row - 1;
    return PULLARM_OK;
}

void pa_set_clear(pa_set *set) {
    if (set->slots)
        memset(set->slots, 0, set->slot_count * sizeof *set->slots);
    set->count = 0;
}

/* A row never passed over a later one on the way to its slot, so the last may simply go. */
void pa_set_truncate(pa_set *set, size_t count) {
    for (; set->count > count; set->count--) {
        const double *row = pa_set_at(set, set->count - 1);
        slot_of(set, row, hash_of(set, row))->row = 0;
    }
}

void pa_set_free(pa_set *set) {
    free(set->numbers);
    free(set->slots);
    *set = (pa_set){.width = set->width};
}
