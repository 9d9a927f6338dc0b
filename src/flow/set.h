/* A set of equally long rows of numbers, each known by the order in which it came. It indexes
 * action spaces, lists states and finds the repeats in a batch. Start from {.width = n}. */
#ifndef PA_FLOW_SET_H
#define PA_FLOW_SET_H

#include "base/memory.h"

#define PA_NO_ROW SIZE_MAX

typedef struct pa_set {
    size_t width, count;
    double *numbers;
    struct pa_set_slot {
        uint32_t row, hash; /* its number plus one, or 0 */
    } * slots;              /* open addressing */
    size_t capacity, slot_count;
} pa_set;

/* Good until the next addition. */
static inline const double *pa_set_at(const pa_set *set, size_t index) {
    return set->numbers + index * set->width;
}

bool pa_same_numbers(const double *a, const double *b, size_t width);
size_t pa_set_find(const pa_set *set, const double *row);
/* Finds the row, or else adds it as the last. */
pullarm_status pa_set_add(pa_set *set, const double *row, size_t *index);
/* Both keep the memory. The second keeps the first `count` rows too. */
void pa_set_clear(pa_set *set);
void pa_set_truncate(pa_set *set, size_t count);
void pa_set_free(pa_set *set);

#endif
