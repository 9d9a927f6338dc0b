#include "bandit/order.h"

#include "base/memory.h"
#include "base/random.h"

static uint64_t key_of(const pa_observation *seen) {
    const double numbers[] = {(double)seen->arm, seen->reward + 0.0, seen->weight};
    return pa_vector_hash(seen->row,
                          pa_vector_hash(seen->shared, pa_hash(numbers, sizeof numbers, 0)));
}

static int by_time_and_key(const void *left, const void *right) {
    const pa_place *a = left;
    const pa_place *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->key > b->key) - (a->key < b->key);
}

pullarm_status pa_order_observations(pa_order *order, const pa_observation *observations,
                                     size_t count, bool shuffle) {
    PA_TRY(PA_RESERVE(order->places, order->capacity, count));
    pa_place *places = order->places;
    bool sorted = !shuffle;
    for (size_t i = 0; i < count; i++) {
        places[i] = (pa_place){observations[i].time, shuffle ? key_of(&observations[i]) : i, i};
        sorted &= i == 0 || places[i - 1].time <= places[i].time;
    }
    if (sorted)
        return PULLARM_OK;
    qsort(places, count, sizeof *places, by_time_and_key);
    /* Rows that are alike now lie together. Numbering them sends them apart. */
    size_t copies = 0;
    for (size_t first = 0, end; first < count; first = end)
        for (end = first + 1; end < count && by_time_and_key(&places[first], &places[end]) == 0;
             end++) {
            places[end].key = pa_mix(places[first].key + (end - first));
            copies++;
        }
    if (copies)
        qsort(places, count, sizeof *places, by_time_and_key);
    return PULLARM_OK;
}
