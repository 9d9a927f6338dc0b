#include "models/network/replay.h"

#include "base/memory.h"

#include <string.h>

double pa_replay_fill(const pa_replay *replay) {
    const size_t count = pa_replay_count(replay);
    if (count == 0)
        return 0;
    const size_t values = pa_rows_end(&replay->features) - replay->features.starts[replay->expired];
    return (double)values / (double)count;
}

static void drop_expired(pa_replay *replay) {
    pa_rows *rows = &replay->features;
    const size_t count = pa_replay_count(replay);
    const size_t first = rows->starts[replay->expired];
    const size_t values = pa_rows_end(rows) - first;
    memmove(rows->values, rows->values + first, values * sizeof *rows->values);
    memmove(rows->columns, rows->columns + first, values * sizeof *rows->columns);
    memmove(replay->outcomes, replay->outcomes + replay->expired, count * sizeof(pa_outcome));
    for (size_t row = 0; row <= count; row++)
        rows->starts[row] = rows->starts[replay->expired + row] - first;
    rows->count = count;
    replay->expired = 0;
}

pullarm_status pa_replay_add(pa_replay *replay, pa_vector x, pa_outcome outcome) {
    /* Sliding down only now and then keeps the cost of an entry constant. */
    if (replay->expired > replay->limit / 4)
        drop_expired(replay);
    PA_TRY(PA_RESERVE(replay->outcomes, replay->outcome_capacity, replay->features.count + 1));
    PA_TRY(pa_rows_add(&replay->features, x));
    replay->outcomes[replay->features.count - 1] = outcome;
    replay->expired += pa_replay_count(replay) > replay->limit;
    return PULLARM_OK;
}

void pa_replay_transfer(pa_replay *replay, size_t width, size_t arms, pa_store *store) {
    if (replay->expired)
        drop_expired(replay);
    pa_rows_transfer(&replay->features, width, store);
    const size_t count = replay->features.count;
    if (!pa_store_check(store, count <= replay->limit) ||
        !pa_store_try(store, PA_RESERVE(replay->outcomes, replay->outcome_capacity, count)))
        return;
    PA_STORE_ARRAY(store, replay->outcomes, count);
    for (size_t entry = 0; entry < count; entry++)
        pa_store_check(store, replay->outcomes[entry].arm < arms);
}

void pa_replay_free(pa_replay *replay) {
    pa_rows_free(&replay->features);
    free(replay->outcomes);
    *replay = (pa_replay){0};
}
