/* Both tests sort a sample of the rows by one column, and let each row's neighbour speak for it.
 *
 * Taking the neighbour's action is a policy. If the column was known before the action was drawn,
 * that policy's mean weight is at most 1, like any other's. A bet that it is more cannot win by
 * chance (Ville 1939).
 *
 * Nothing bounds how well a context may foretell a reward. But a column that does so all but
 * perfectly, whatever the arm, leaves no room for arms to matter. */
#include "offline/leaks.h"

#include "base/random.h"
#include "base/stats.h"

#include <math.h>

enum { SAMPLE = 4096, FEWEST_OF_A_KIND = 20 };

typedef struct sampled {
    double value;
    uint64_t luck; /* breaks ties, whatever the log was sorted by */
    uint32_t index;
} sampled;

typedef struct row_sample {
    const pa_events *events;
    sampled rows[SAMPLE];
    size_t count;
} row_sample;

static int by_value(const void *left, const void *right) {
    const sampled *a = left;
    const sampled *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return (a->luck > b->luck) - (a->luck < b->luck);
}

/* With a NULL facet the order is random. */
static void sort_by(row_sample *s, const pa_facet *facet) {
    for (sampled *row = s->rows; row < s->rows + s->count; row++)
        row->value =
            facet ? pa_facet_value(facet, pa_event_features(s->events, row->index).shared) : 0;
    qsort(s->rows, s->count, sizeof *s->rows, by_value);
}

static const pa_event *event_at(const row_sample *s, size_t rank) {
    return &s->events->list[s->rows[rank].index];
}

/* Adds up to `most` of the rows, evenly spread. */
static void take(row_sample *s, pa_selection rows, size_t most) {
    most = PA_MIN(most, rows.count);
    for (size_t i = 0; i < most; i++) {
        const uint32_t index = rows.indices[i * rows.count / most];
        s->rows[s->count++] = (sampled){0, pa_mix(index + 1), index};
    }
}

static double neighbours_weight(const row_sample *s, size_t rank) {
    const pa_event *event = event_at(s, rank);
    return event->action == event_at(s, rank - 1)->action ? 1 / event->propensity : 0;
}

static bool weighs_more(const row_sample *s, double allowed, double odds) {
    enum { BETS = 3 };
    static const double stakes[BETS] = {0.02, 0.2, 0.7};
    for (size_t i = 0; i < BETS; i++) {
        double wealth = 1;
        for (size_t rank = 1; rank < s->count && wealth > 1e-100; rank++) {
            wealth *= 1 + stakes[i] * (neighbours_weight(s, rank) / allowed - 1);
            if (wealth > odds * BETS)
                return true;
        }
    }
    return false;
}

/* Propensities that are too small raise the weight of a blind guess too, and are no column's fault.
 */
static const pa_facet *tells_action(row_sample *s, const pa_facet *facets, size_t count) {
    double blind = 0;
    sort_by(s, NULL);
    for (size_t rank = 1; rank < s->count; rank++)
        blind += neighbours_weight(s, rank) / (double)(s->count - 1);
    for (const pa_facet *facet = facets; facet < facets + count; facet++) {
        sort_by(s, facet);
        if (weighs_more(s, 1.2 * fmax(blind, 1), 1e4 * (double)count))
            return facet;
    }
    return NULL;
}

/* How much neighbours' rewards differ: in size, and in whether they are the `usual` one. Rows count
 * as under a uniform logger, or one that always takes the right arm would seem to make arms idle.
 */
static void measure_gaps(const row_sample *s, double usual, double gaps[2]) {
    gaps[0] = gaps[1] = 0;
    for (size_t rank = 1; rank < s->count; rank++) {
        const pa_event *a = event_at(s, rank - 1);
        const pa_event *b = event_at(s, rank);
        const double weight = 1 / a->propensity + 1 / b->propensity;
        gaps[0] += weight * pow(a->reward - b->reward, 2);
        gaps[1] += weight * ((a->reward == usual) != (b->reward == usual));
    }
}

static const pa_facet *tells_reward(row_sample *s, double usual, bool two_kinds,
                                    const pa_facet *facets, size_t count) {
    double blind[2];
    double gaps[2];
    sort_by(s, NULL);
    measure_gaps(s, usual, blind);
    for (const pa_facet *facet = facets; facet < facets + count; facet++) {
        sort_by(s, facet);
        measure_gaps(s, usual, gaps);
        if (gaps[0] < 0.001 * blind[0] || (two_kinds && gaps[1] < 0.04 * blind[1]))
            return facet;
    }
    return NULL;
}

/* Lists one row of each unit. Those with the `usual` reward come last, from *rare on. */
static pullarm_status list_independent(const pa_events *events, double usual, uint32_t *rows,
                                       size_t *count, size_t *rare) {
    pa_vocabulary met = {0};
    pullarm_status status = PULLARM_OK;
    *count = *rare = 0;
    for (uint32_t i = 0; i < events->count && !status; i++) {
        const pa_event *event = &events->list[i];
        if (event->unit && pa_vocabulary_find_key(&met, event->unit) != PA_UNKNOWN)
            continue;
        status = event->unit ? pa_vocabulary_add_key(&met, event->unit, 0) : PULLARM_OK;
        rows[(*count)++] = i;
        if (event->reward != usual) {
            rows[*count - 1] = rows[*rare];
            rows[(*rare)++] = i;
        }
    }
    pa_vocabulary_free(&met);
    return status;
}

/* The reward that most rows have, if any does (Boyer and Moore 1981). */
static double usual_reward(const pa_events *events) {
    double usual = 0;
    for (size_t i = 0, lead = 0; i < events->count; i++) {
        usual = lead ? usual : events->list[i].reward;
        lead += events->list[i].reward == usual ? 1 : -1;
    }
    return usual;
}

static pullarm_status find(row_sample *s, uint32_t *rows, const pa_facet *facets, size_t count,
                           bool logged, pa_leak *leak) {
    const double usual = usual_reward(s->events);
    size_t listed;
    size_t rare;
    PA_TRY(list_independent(s->events, usual, rows, &listed, &rare));
    take(s, (pa_selection){rows, listed}, SAMPLE);
    const pa_facet *found = logged ? tells_action(s, facets, count) : NULL;
    leak->what = found ? "action" : NULL;
    if (!found && rare >= FEWEST_OF_A_KIND) {
        s->count = 0;
        take(s, (pa_selection){rows, rare}, SAMPLE / 2);
        take(s, (pa_selection){rows + rare, listed - rare}, SAMPLE / 2);
        found = tells_reward(s, usual, listed - rare >= FEWEST_OF_A_KIND, facets, count);
        leak->what = found ? "reward" : NULL;
    }
    if (found)
        memcpy(leak->column, found->name, sizeof leak->column);
    return PULLARM_OK;
}

pullarm_status pa_leak_find(const pa_events *events, const pa_facet *facets, size_t count,
                            bool logged, pa_leak *leak) {
    row_sample *s;
    uint32_t *rows = NULL;
    PA_TRY(PA_ALLOC(s, 1));
    s->events = events;
    pullarm_status status = PA_ALLOC(rows, events->count);
    if (!status)
        status = find(s, rows, facets, count, logged, leak);
    PA_FREE_ALL(s, rows);
    return status;
}
