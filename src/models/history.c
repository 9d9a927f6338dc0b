#include "models/history.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { MOST_VALUES = 1 << 23, FEWEST_ROWS = 64 };

void pa_history_free(pa_history *history) {
    pa_rows_free(&history->rows);
    free(history->examples);
}

void pa_history_transfer(pa_history *history, size_t width, size_t arms, pa_store *store) {
    pa_store_flag(store, &history->partial);
    pa_rows_transfer(&history->rows, width, store);
    const size_t count = history->rows.count;
    if (!pa_store_try(store, PA_RESERVE(history->examples, history->capacity, count)))
        return;
    PA_STORE_ARRAY(store, history->examples, count);
    for (size_t i = 0; i < count; i++) {
        const pa_example *example = &history->examples[i];
        pa_store_check(store, example->arm < arms && example->weight > 0 &&
                                  isfinite(example->weight * example->reward));
    }
    for (size_t i = 0; i < pa_rows_end(&history->rows); i++)
        pa_store_check(store, isfinite(history->rows.values[i]));
}

pullarm_status pa_history_add(pa_history *history, pa_vector x, pa_example example) {
    PA_TRY(PA_RESERVE(history->examples, history->capacity, history->rows.count + 1));
    history->examples[history->rows.count] = example;
    return pa_rows_add(&history->rows, x);
}

bool pa_history_is_full(const pa_history *history, size_t limit) {
    const size_t count = history->rows.count;
    return count >= limit || (count >= FEWEST_ROWS && pa_rows_end(&history->rows) >= MOST_VALUES);
}

/* A row's chance of staying is min(1, rate · (surprise + floor)). */
typedef struct odds {
    double floor, rate;
} odds;

static double chance_of(odds o, const pa_example *example) {
    return fmin(o.rate * (example->surprise + o.floor), 1);
}

/* The floor is the mean surprise, so no chance is below a quarter. */
static odds odds_for_half(const pa_history *history) {
    const size_t count = history->rows.count;
    odds o = {1e-300, 0};
    for (size_t i = 0; i < count; i++)
        o.floor += history->examples[i].surprise / (double)count;
    o.rate = 0.25 / o.floor;
    for (int pass = 0; pass < 8; pass++) { /* from below, as capped rows give up their excess */
        double kept = 0;
        for (size_t i = 0; i < count; i++)
            kept += chance_of(o, &history->examples[i]);
        o.rate *= (double)count / 2 / kept;
    }
    return o;
}

/* While the history is being cut: moves the values from `start` to `end` to its new last row. */
static void keep(pa_history *history, size_t start, size_t end, pa_example example) {
    pa_rows *rows = &history->rows;
    const size_t to = pa_rows_end(rows);
    memmove(rows->values + to, rows->values + start, (end - start) * sizeof *rows->values);
    memmove(rows->columns + to, rows->columns + start, (end - start) * sizeof *rows->columns);
    history->examples[rows->count] = example;
    pa_rows_close(rows, end - start);
}

/* Empties the history, leaving its rows where they lie, and returns how many they are. */
static size_t begin_cut(pa_history *history) {
    const size_t count = history->rows.count;
    history->rows.count = 0;
    history->partial = true;
    return count;
}

void pa_history_thin(pa_history *history, pa_rng rng) {
    const odds o = odds_for_half(history);
    const size_t count = begin_cut(history);
    double credit = pa_rng_uniform(&rng); /* systematic sampling, which hits the half exactly */
    for (size_t i = 0, start = 0, end; i < count; i++, start = end) {
        end = history->rows.starts[i + 1];
        pa_example example = history->examples[i];
        const double chance = chance_of(o, &example);
        credit += chance;
        if (credit >= 1) {
            credit -= 1;
            example.weight = fmax(example.weight / (2 * chance), 1e-100);
            example.surprise /= 2;
            keep(history, start, end, example);
        }
    }
}

size_t pa_history_last_batch(const pa_history *history) {
    const size_t count = history->rows.count;
    if (count < 2 || history->examples[count - 2].time != history->examples[count - 1].time)
        return PA_MIN(count, 1);
    size_t first = 0;
    for (size_t last = count - 2; first < last;) {
        const size_t middle = (first + last) / 2;
        if (history->examples[middle].time < history->examples[count - 1].time)
            first = middle + 1;
        else
            last = middle;
    }
    return count - first;
}

void pa_history_drop_oldest(pa_history *history, size_t count) {
    const size_t all = begin_cut(history);
    for (size_t i = count, start = history->rows.starts[count], end; i < all; i++, start = end) {
        end = history->rows.starts[i + 1];
        keep(history, start, end, history->examples[i]);
    }
}
