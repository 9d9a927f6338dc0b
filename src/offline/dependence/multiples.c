#include "offline/dependence/multiples.h"

#include "base/memory.h"
#include "base/random.h"

#include <math.h>

/* Against a common divisor by chance. */
static const double odds = 1e4;

typedef struct distinct_rows {
    pa_vocabulary numbers; /* by the row's hash */
    size_t *counts;        /* by number */
} distinct_rows;

static uint64_t row_hash(const pa_leeway *leeway, const pa_events *events, size_t index) {
    const pa_event *event = &events->list[index];
    const double outcome[] = {event->action, event->reward + 0.0, event->propensity};
    return pa_hash(outcome, sizeof outcome, pa_features_of(leeway, events, index)) | 1;
}

static size_t common_divisor(size_t a, size_t b) { return b ? common_divisor(b, a % b) : a; }

/* One count is left out of the odds, since their total is often a round number. A log that was
 * written out from round figures has such counts too, but its arms are more even than chance would
 * leave them, where those of copies are less so. */
static pullarm_status find_multiple(const pa_leeway *leeway, const pa_events *events,
                                    pa_pull *pulls, distinct_rows *rows, size_t *multiple) {
    size_t alone = 0;
    for (size_t i = 0; i < events->count; i++) {
        if (events->list[i].unit)
            continue;
        const uint64_t hash = row_hash(leeway, events, i);
        PA_TRY(pa_vocabulary_add_key(&rows->numbers, hash, rows->numbers.slots_used));
        rows->counts[pa_vocabulary_find_key(&rows->numbers, hash)]++;
        pulls[alone++] = pa_pull_of(&events->list[i], pa_features_of(leeway, events, i));
    }
    const size_t distinct = rows->numbers.slots_used;
    size_t divisor = 0;
    for (size_t number = 0; number < distinct; number++)
        divisor = common_divisor(rows->counts[number], divisor);
    if (divisor < 2 || divisor > PA_MOST_COPIES ||
        pow((double)divisor, (double)distinct - 1) < odds)
        return PULLARM_OK;
    pa_agreement pairs;
    PA_TRY(pa_measure_agreement(pulls, alone, SIZE_MAX, NULL, &pairs));
    *multiple = pa_is_excessive(pairs, 0) ? divisor : 1;
    return PULLARM_OK;
}

pullarm_status pa_join_multiples(const pa_leeway *leeway, pa_events *events, pa_pull *pulls,
                                 size_t *multiple) {
    distinct_rows rows = {0};
    *multiple = 1;
    PA_TRY(PA_ALLOC(rows.counts, events->count));
    const pullarm_status status = find_multiple(leeway, events, pulls, &rows, multiple);
    for (size_t i = 0; i<events->count && * multiple> 1; i++) {
        if (events->list[i].unit)
            continue;
        const uint64_t hash = row_hash(leeway, events, i);
        const size_t left = --rows.counts[pa_vocabulary_find_key(&rows.numbers, hash)];
        events->list[i].unit = pa_mix(hash + left / *multiple) | 1;
    }
    pa_vocabulary_free(&rows.numbers);
    free(rows.counts);
    return status;
}
