#include "offline/units.h"

#include "base/random.h"
#include "offline/ledger.h"

#include <math.h>

/* More rows with the same features than this are a kind of visitor, and not one. */
enum { MOST_COPIES = 64 };
/* Deviations that chance passes once in two thousand logs. */
static const double startling = 3.3;

static uint64_t features_of(const pa_events *events, size_t index) {
    const pa_context context = pa_event_features(events, index);
    const double time = events->list[index].time + 0.0;
    uint64_t hash = pa_vector_hash(context.shared, pa_hash(&time, sizeof time, 0));
    for (size_t arm = 0; context.per_arm.width && !events->items.width && arm < context.arms; arm++)
        hash = pa_vector_hash(pa_matrix_row(&context.per_arm, arm), hash);
    return hash | 1;
}

typedef struct logged_pull {
    uint64_t set; /* of rows that may depend on each other */
    uint32_t slot, action;
    double propensity;
} logged_pull;

static int by_set(const void *left, const void *right) {
    const logged_pull *a = left;
    const logged_pull *b = right;
    if (a->set != b->set)
        return a->set < b->set ? -1 : 1;
    return a->slot != b->slot ? (a->slot > b->slot) - (a->slot < b->slot)
                              : (a->action > b->action) - (a->action < b->action);
}

/* An unknown logger may be nearly sure of its arm. */
static double chance_of(double propensity) { return propensity > 0 ? propensity : 0.9; }

static void add_set(pa_agreement *all, const logged_pull *first, const logged_pull *end) {
    pa_agreement own = {0};
    for (const logged_pull *at = first, *same = first; at < end; at++) {
        same = at->action == same->action ? same : at;
        own.found += 2 * (double)(at - same);
        own.expected += (double)(end - first - 1) * chance_of(at->propensity);
    }
    all->found += own.found;
    all->expected += own.expected;
    all->squares += pow(own.found - own.expected, 2);
}

/* Sorts the pulls. Sets of over `most` are passed over, and listed in `large` unless that is NULL.
 */
static pullarm_status measure(logged_pull *pulls, size_t count, size_t most, pa_vocabulary *large,
                              pa_agreement *out) {
    *out = (pa_agreement){0};
    qsort(pulls, count, sizeof *pulls, by_set);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && pulls[end].set == pulls[first].set &&
               pulls[end].slot == pulls[first].slot)
            end++;
        if (end - first <= most)
            add_set(out, pulls + first, pulls + end);
        else if (large)
            PA_TRY(pa_vocabulary_add_key(large, pulls[first].set, 0));
    }
    return PULLARM_OK;
}

static bool is_excessive(pa_agreement pairs, double deviations) {
    return pairs.found - pairs.expected > deviations * sqrt(pairs.squares);
}

static logged_pull pull_of(const pa_event *event, uint64_t set) {
    return (logged_pull){set, event->slot, event->action, event->propensity};
}

static uint64_t single_key(uint64_t features, size_t slot) { return features + 2 * slot; }

/* The pulls are sorted. */
static pullarm_status list_singles(pa_units *units, const logged_pull *pulls, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t key = single_key(pulls[i].set, pulls[i].slot);
        const bool alone =
            (i == 0 || single_key(pulls[i - 1].set, pulls[i - 1].slot) != key) &&
            (i + 1 == count || single_key(pulls[i + 1].set, pulls[i + 1].slot) != key);
        if (alone)
            PA_TRY(pa_vocabulary_add_key(&units->singles, key, pulls[i].action));
    }
    return PULLARM_OK;
}

static pullarm_status look_for_copies(pa_units *units, const pa_events *events,
                                      logged_pull *pulls) {
    pa_agreement pairs;
    for (size_t i = 0; i < events->count; i++)
        pulls[i] = pull_of(&events->list[i], features_of(events, i));
    PA_TRY(measure(pulls, events->count, MOST_COPIES, &units->usual, &pairs));
    units->copies |= is_excessive(pairs, startling);
    PA_TRY(list_singles(units, pulls, events->count));
    uint64_t last = 0;
    for (size_t i = 0, first = 0; i < events->count; i++) {
        const uint64_t features = features_of(events, i);
        first = features == last ? first : i;
        last = features;
        pulls[i] = pull_of(&events->list[i], first);
    }
    PA_TRY(measure(pulls, events->count, MOST_COPIES, NULL, &pairs));
    units->runs = is_excessive(pairs, startling);
    units->copies |= units->runs;
    units->unnamed_pages = events->slots == 1 && events->list->propensity > 0 &&
                           pairs.expected > 60 && 10 * pairs.found < pairs.expected;
    return PULLARM_OK;
}

static uint64_t copied_unit(pa_units *units, const pa_events *events, size_t index) {
    const uint64_t features = features_of(events, index);
    const bool follows = features == units->last_features && ++units->run < MOST_COPIES;
    units->last_features = features;
    units->run = follows ? units->run : 0;
    if (pa_vocabulary_find_key(&units->usual, features) == PA_UNKNOWN)
        return features;
    return !units->runs ? 0 : follows ? units->last_unit : pa_mix(++units->rows) | 1;
}

void pa_units_assign(pa_units *units, pa_events *events, size_t index) {
    pa_event *event = &events->list[index];
    if (event->continues)
        event->unit = units->last_unit;
    if (!event->unit && units->copies)
        event->unit = copied_unit(units, events, index);
    units->last_unit = event->unit = event->unit ? event->unit : event->id;
}

static pullarm_status study(pa_units *units, pa_events *events, logged_pull *pulls) {
    for (size_t i = 0; i < events->count; i++)
        units->named |= events->list[i].unit != 0;
    PA_TRY(look_for_copies(units, events, pulls));
    size_t count = 0;
    for (size_t i = 0; i < events->count; i++) {
        const pa_event *event = &events->list[i];
        pa_units_assign(units, events, i);
        if (!event->unit)
            continue;
        PA_TRY(pa_vocabulary_add_key(&units->held, event->unit, 0));
        pulls[count++] = pull_of(event, event->unit);
    }
    units->count = units->held.slots_used + events->count - count;
    pa_agreement pairs;
    PA_TRY(measure(pulls, count, SIZE_MAX, NULL, &pairs));
    units->tied = units->copies || is_excessive(pairs, startling);
    return PULLARM_OK;
}

pullarm_status pa_units_find(pa_units *units, pa_events *events) {
    logged_pull *pulls;
    PA_TRY(PA_ALLOC(pulls, events->count));
    const pullarm_status status = study(units, events, pulls);
    free(pulls);
    return status;
}

pullarm_status pa_units_watch(pa_units *units, const pa_events *events, size_t index,
                              bool *copied) {
    const pa_event *event = &events->list[index];
    const uint64_t key = single_key(features_of(events, index), event->slot);
    const size_t action = pa_vocabulary_find_key(&units->singles, key);
    if (units->tied || action == PA_UNKNOWN ||
        pa_vocabulary_find_key(&units->matched, key) != PA_UNKNOWN)
        return PULLARM_OK;
    units->later.found += action == event->action;
    units->later.expected += chance_of(event->propensity);
    units->later.squares += pow((action == event->action) - chance_of(event->propensity), 2);
    *copied = is_excessive(units->later, 5); /* as it is asked again and again */
    return pa_vocabulary_add_key(&units->matched, key, 0);
}

void pa_units_free(pa_units *units) {
    pa_vocabulary_free(&units->usual);
    pa_vocabulary_free(&units->held);
    pa_vocabulary_free(&units->singles);
    pa_vocabulary_free(&units->matched);
    pa_vocabulary_free(&units->groups);
}

pullarm_status pa_units_group(pa_units *units, const pa_event *event, size_t *group) {
    *group = event->unit ? pa_vocabulary_find_key(&units->groups, event->unit) : PA_UNKNOWN;
    if (*group != PA_UNKNOWN)
        return PULLARM_OK;
    if (units->group_count == PA_MAX_GROUPS) {
        *group = pa_mix(event->unit ? event->unit : ++units->rows) % PA_MAX_GROUPS;
        return PULLARM_OK;
    }
    *group = units->group_count++;
    return event->unit ? pa_vocabulary_add_key(&units->groups, event->unit, *group) : PULLARM_OK;
}
