#include "offline/dependence/units.h"

#include "base/random.h"
#include "offline/dependence/multiples.h"
#include "offline/ledger.h"

#include <math.h>

/* Deviations that chance passes once in two thousand logs. */
static const double startling = 3.3;

static uint64_t single_key(uint64_t features, size_t slot) { return features + 2 * slot; }

/* The pulls are sorted. */
static pullarm_status list_singles(pa_units *units, const pa_pull *pulls, size_t count) {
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

static pullarm_status look_for_copies(pa_units *units, const pa_events *events, pa_pull *pulls) {
    pa_agreement pairs;
    for (size_t i = 0; i < events->count; i++)
        pulls[i] = pa_pull_of(&events->list[i], pa_features_of(&units->leeway, events, i));
    PA_TRY(pa_measure_agreement(pulls, events->count, PA_MOST_COPIES, &units->usual, &pairs));
    units->copies |= pa_is_excessive(pairs, startling);
    PA_TRY(list_singles(units, pulls, events->count));
    uint64_t last = 0;
    for (size_t i = 0, first = 0; i < events->count; i++) {
        const uint64_t features = pa_features_of(&units->leeway, events, i);
        first = features == last ? first : i;
        last = features;
        pulls[i] = pa_pull_of(&events->list[i], first);
    }
    PA_TRY(pa_measure_agreement(pulls, events->count, PA_MOST_COPIES, NULL, &pairs));
    units->runs = pa_is_excessive(pairs, startling);
    units->copies |= units->runs;
    units->unnamed_pages |= events->slots == 1 && events->list->propensity > 0 &&
                            pairs.expected > 60 && 10 * pairs.found < pairs.expected;
    return PULLARM_OK;
}

static uint64_t copied_unit(pa_units *units, const pa_events *events, size_t index) {
    const uint64_t features = pa_features_of(&units->leeway, events, index);
    const bool follows = features == units->last_features && ++units->run < PA_MOST_COPIES;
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

static pullarm_status study(pa_units *units, pa_events *events, pa_pull *pulls) {
    for (size_t i = 0; i < events->count; i++)
        units->named |= events->list[i].unit != 0;
    PA_TRY(pa_leeway_find(&units->leeway, events, pulls, &units->unnamed_pages));
    PA_TRY(look_for_copies(units, events, pulls));
    for (size_t i = 0; i < events->count; i++)
        pa_units_assign(units, events, i);
    if (units->usual.slots_used)
        PA_TRY(pa_join_multiples(&units->leeway, events, pulls, &units->multiple));
    size_t count = 0;
    for (size_t i = 0; i < events->count; i++) {
        const pa_event *event = &events->list[i];
        if (!event->unit)
            continue;
        PA_TRY(pa_vocabulary_add_key(&units->held, event->unit, 0));
        pulls[count++] = pa_pull_of(event, event->unit);
    }
    units->count = units->held.slots_used + events->count - count;
    pa_agreement pairs;
    PA_TRY(pa_measure_agreement(pulls, count, SIZE_MAX, NULL, &pairs));
    units->tied = units->copies || pa_is_excessive(pairs, startling);
    return PULLARM_OK;
}

pullarm_status pa_units_find(pa_units *units, pa_events *events, const pa_facet *facets,
                             size_t count) {
    units->leeway = (pa_leeway){facets, count, .times = false};
    pa_pull *pulls;
    PA_TRY(PA_ALLOC(pulls, events->count));
    const pullarm_status status = study(units, events, pulls);
    free(pulls);
    return status;
}

pullarm_status pa_units_watch(pa_units *units, const pa_events *events, size_t index,
                              bool *copied) {
    const pa_event *event = &events->list[index];
    const uint64_t key = single_key(pa_features_of(&units->leeway, events, index), event->slot);
    const size_t action = pa_vocabulary_find_key(&units->singles, key);
    if (units->tied || action == PA_UNKNOWN ||
        pa_vocabulary_find_key(&units->matched, key) != PA_UNKNOWN)
        return PULLARM_OK;
    units->later.found += action == event->action;
    units->later.expected += pa_chance_of(event);
    units->later.squares += pow((action == event->action) - pa_chance_of(event), 2);
    *copied = pa_is_excessive(units->later, 5); /* as it is asked again and again */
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
