#include "offline/dependence/resemblance.h"

#include "base/random.h"

enum { MOST_TRIED = 40, FEWEST_PAIRS = 10 };

/* Chance passes these about once in a thousand logs, over all the columns that are tried. */
static const double startling = 4;
static const double absent_pairs = 11; /* expected to agree, of which none does */

static int by_set(const void *left, const void *right) {
    const pa_pull *a = left;
    const pa_pull *b = right;
    if (a->set != b->set)
        return a->set < b->set ? -1 : 1;
    return a->slot != b->slot ? (a->slot > b->slot) - (a->slot < b->slot)
                              : (a->action > b->action) - (a->action < b->action);
}

static void add_set(pa_agreement *all, const pa_pull *first, const pa_pull *end) {
    pa_agreement own = {0};
    for (const pa_pull *at = first, *same = first; at < end; at++) {
        same = at->action == same->action ? same : at;
        own.found += 2 * (double)(at - same);
        own.expected += (double)(end - first - 1) * at->chance;
    }
    all->count += (double)(end - first) * (double)(end - first - 1);
    all->found += own.found;
    all->expected += own.expected;
    all->squares += pow(own.found - own.expected, 2);
}

pullarm_status pa_measure_agreement(pa_pull *pulls, size_t count, size_t most, pa_vocabulary *large,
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

static bool is_date(const pa_facet *facet) {
    return facet->column && facet->column->type == PA_COLUMN_DATE;
}

/* A sum over the facets, so that one can be taken out again. */
static uint64_t sum_of(const pa_leeway *leeway, const pa_events *events, size_t index) {
    const pa_context context = pa_event_features(events, index);
    const double time = leeway->times ? 0 : events->list[index].time + 0.0;
    uint64_t rest = pa_hash(&time, sizeof time, 0);
    for (size_t arm = 0; context.per_arm.width && !events->items.width && arm < context.arms; arm++)
        rest = pa_vector_hash(pa_matrix_row(&context.per_arm, arm), rest);
    uint64_t sum =
        rest + pa_facet_sum(&(pa_facet){.width = events->shape.shared_width}, context.shared);
    for (const pa_facet *f = leeway->facets; leeway->times && f < leeway->facets + leeway->count;
         f++)
        sum -= is_date(f) ? pa_facet_sum(f, context.shared) : 0;
    return sum;
}

static uint64_t finish(uint64_t sum, const pa_facet *other, const pa_events *events, size_t index) {
    return pa_mix(sum -
                  (other ? pa_facet_sum(other, pa_event_features(events, index).shared) : 0)) |
           1;
}

uint64_t pa_features_of(const pa_leeway *leeway, const pa_events *events, size_t index) {
    return finish(sum_of(leeway, events, index), leeway->other, events, index);
}

typedef struct leeway_search {
    const pa_events *events;
    pa_pull *pulls;
    uint64_t *sums;  /* [events] */
    uint64_t *table; /* [mask + 1] */
    size_t mask;
    double *by_arm; /* [arms] */
    double blind;   /* the chance that any two rows have the same arm */
} leeway_search;

static double value_at(const leeway_search *s, const pa_facet *facet, size_t index) {
    return pa_facet_value(facet, pa_event_features(s->events, index).shared);
}

/* As an item's price does. Rows that share such a column agree without being copies. */
static bool follows_the_arm(const leeway_search *s, const pa_facet *facet) {
    size_t repeats = 0;
    bool varies = false;
    for (size_t arm = 0; arm < s->events->shape.arms; arm++)
        s->by_arm[arm] = NAN;
    for (size_t i = 0; i < s->events->count; i++) {
        double *known = &s->by_arm[s->events->list[i].action];
        const double value = value_at(s, facet, i);
        if (!isnan(*known) && *known != value)
            return false;
        repeats += !isnan(*known);
        varies |= value != value_at(s, facet, 0);
        *known = value;
    }
    return varies && 2 * repeats > s->events->count;
}

static double blind_agreement(const leeway_search *s) {
    const size_t count = s->events->count;
    double pairs = 0;
    memset(s->by_arm, 0, s->events->shape.arms * sizeof *s->by_arm);
    for (size_t i = 0; i < count; i++)
        pairs += 2 * s->by_arm[s->events->list[i].action]++;
    return pairs / fmax((double)count * (double)(count - 1), 1);
}

/* Neighbours never agree where the column stays the same, as a page's id does, or where it counts
 * on, as a position does. Elsewhere they do, unlike under a logger that takes the arms in turn. */
static bool marks_pages(const leeway_search *s, const pa_facet *facet) {
    double pairs[3] = {0};
    double agreeing[3] = {0};
    const pa_event *list = s->events->list;
    double last = value_at(s, facet, 0);
    for (size_t i = 1; i < s->events->count && !(agreeing[0] > 0 && agreeing[1] > 0); i++) {
        const double value = value_at(s, facet, i);
        const size_t step = value == last ? 0 : value == last + 1 ? 1 : 2;
        pairs[step] += s->blind;
        agreeing[step] += list[i].action == list[i - 1].action;
        last = value;
    }
    for (size_t step = 0; step < 2; step++) {
        const double elsewhere = pairs[1 - step] + pairs[2];
        if (pairs[step] > absent_pairs && agreeing[step] == 0 &&
            3 * (agreeing[1 - step] + agreeing[2]) > elsewhere)
            return true;
    }
    return false;
}

/* Fills the pulls. Returns about how many have an earlier one's set, which is quicker to find than
 * how they agree. */
static size_t gather(const leeway_search *s, const pa_facet *other) {
    size_t repeats = 0;
    memset(s->table, 0, (s->mask + 1) * sizeof *s->table);
    for (size_t i = 0; i < s->events->count; i++) {
        const uint64_t set = finish(s->sums[i], other, s->events, i);
        s->pulls[i] = pa_pull_of(&s->events->list[i], set);
        repeats += s->table[set >> 1 & s->mask] == set;
        s->table[set >> 1 & s->mask] = set;
    }
    return repeats;
}

static pullarm_status try_leeways(const leeway_search *s, pa_leeway *leeway, bool *pages) {
    const size_t count = s->events->count;
    const size_t tried = PA_MIN(leeway->count, MOST_TRIED);
    const bool single = s->events->slots == 1 && s->events->list->propensity > 0;
    for (size_t i = 0; i < leeway->count; i++)
        if (follows_the_arm(s, &leeway->facets[i]))
            return PULLARM_OK;
    for (size_t i = 0; i < tried && single; i++)
        *pages |= marks_pages(s, &leeway->facets[i]);

    pa_leeway trial = *leeway;
    double best = 0;
    size_t fewest = FEWEST_PAIRS;
    for (size_t turn = 0; turn < 2 + tried; turn++) {
        trial.times = turn > 0;
        trial.other = turn > 1 ? &leeway->facets[turn - 2] : NULL;
        for (size_t i = 0; i < count && turn < 2; i++)
            s->sums[i] = sum_of(&trial, s->events, i);
        const size_t repeats = trial.other && is_date(trial.other) ? 0 : gather(s, trial.other);
        if (repeats < fewest)
            continue;
        fewest = turn < 2 ? repeats + FEWEST_PAIRS : fewest;
        pa_agreement pairs;
        PA_TRY(pa_measure_agreement(s->pulls, count, PA_MOST_COPIES, NULL, &pairs));
        *pages |= single && pairs.found == 0 &&
                  fmin(pairs.expected, s->blind * pairs.count) > 2 * absent_pairs;
        const double excess = pairs.found - pairs.expected;
        if (excess - best > (turn ? startling : 0) * sqrt(pairs.squares)) {
            best = excess;
            *leeway = trial;
        }
    }
    return PULLARM_OK;
}

pullarm_status pa_leeway_find(pa_leeway *leeway, const pa_events *events, pa_pull *pulls,
                              bool *pages) {
    leeway_search s = {events, pulls, .mask = 1023};
    while (s.mask < events->count)
        s.mask = 2 * s.mask + 1;
    pullarm_status status = PA_ALLOC(s.sums, events->count + s.mask + 1);
    if (!status)
        status = PA_ALLOC(s.by_arm, events->shape.arms);
    if (!status) {
        s.table = s.sums + events->count;
        s.blind = blind_agreement(&s);
        status = try_leeways(&s, leeway, pages);
    }
    PA_FREE_ALL(s.sums, s.by_arm);
    return status;
}
