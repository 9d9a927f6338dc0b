/* What a decider asks next: for whom a target gains or loses, and what it would choose differently.
 * Both are read off the held rows. */
#include "base/number.h"
#include "base/stats.h"
#include "offline/study.h"

#include <math.h>

enum {
    MOST_TARGETS = 10, /* that are looked into */
    MOST_FACETS = 40,
    LEVELS = 16,  /* of a facet */
    REPORTED = 4, /* segments on each side */
    MOST_CHOICES = 10,
    QUANTILE_ROWS = 2048
};

/* A facet's first categories, or the thirds of its numbers. */
typedef struct division {
    const pa_facet *facet;
    double cuts[2];
    uint8_t *levels; /* by event; LEVELS for none */
} division;

typedef struct segment {
    const division *division;
    size_t level;
    double gain, mass, squares; /* sums over its rows, of dr's difference */
} segment;

typedef struct analysis {
    pa_study *study;
    division divisions[MOST_FACETS];
    segment segments[MOST_FACETS * LEVELS];
    size_t count;    /* of divisions */
    size_t tested;   /* segments that have rows */
    pa_scored *rows; /* by event, for the target at hand; a weight of NaN if it is not scored */
    double *shares;  /* [arms][2]: the logger's and the target's */
} analysis;

static double value_at(const pa_study *study, const pa_facet *facet, size_t index) {
    return pa_facet_value(facet, pa_event_features(&study->events, index).shared);
}

static pullarm_status divide(const pa_study *study, division *d) {
    const pa_facet *facet = d->facet;
    const bool category = pa_facet_is_category(facet);
    double values[QUANTILE_ROWS];
    const size_t count = PA_MIN(study->held, QUANTILE_ROWS);
    for (size_t i = 0; i < count; i++)
        values[i] = value_at(study, facet, i * study->held / count);
    qsort(values, count, sizeof *values, pa_ascending);
    d->cuts[0] = values[count / 3];
    d->cuts[1] = values[2 * count / 3];
    PA_TRY(PA_ALLOC(d->levels, study->held));
    const double listed = category ? (double)PA_MIN(facet->column->categories.count, LEVELS) : 0;
    for (size_t i = 0; i < study->held; i++) {
        const double value = value_at(study, facet, i);
        d->levels[i] = (uint8_t)(!category ? (value > d->cuts[0]) + (value > d->cuts[1])
                                 : value >= 0 && value < listed ? value
                                                                : LEVELS);
    }
    return PULLARM_OK;
}

static void name_segment(const segment *s, char *out, size_t size) {
    const pa_facet *facet = s->division->facet;
    const double origin = facet->column ? facet->column->origin : 0;
    const double cuts[] = {origin + s->division->cuts[0], origin + s->division->cuts[1]};
    const int digits = origin != 0 ? 15 : 4;
    if (pa_facet_is_category(facet))
        pa_format(out, size, "%s = %.60s", facet->name,
                  facet->column->categories.words[s->level].name);
    else if (s->level == 1)
        pa_format(out, size, "%.*g < %s ≤ %.*g", digits, cuts[0], facet->name, digits, cuts[1]);
    else
        pa_format(out, size, "%s %s %.*g", facet->name, s->level ? ">" : "≤", digits,
                  cuts[s->level / 2]);
}

static int by_mean_gain(const void *left, const void *right) {
    const segment *a = left;
    const segment *b = right;
    return pa_ascending(&(double){b->gain / b->mass}, &(double){a->gain / a->mass});
}

/* Leaves in `segments` those that plain errors do not rule out, from the greatest gain down. */
static size_t screen(analysis *self) {
    const pa_study *study = self->study;
    size_t kept = 0;
    self->tested = 0;
    for (const division *d = self->divisions; d < self->divisions + self->count; d++) {
        segment sums[LEVELS + 1] = {0};
        for (size_t i = 0; i < study->held; i++) {
            const pa_scored *row = &self->rows[i];
            const double mass = isnan(row->weight) ? 0 : study->events.list[i].weight;
            const double gain =
                mass > 0 ? mass * (row->expected + row->weight * (row->reward - row->predicted) -
                                   row->reward)
                         : 0;
            sums[d->levels[i]].gain += gain;
            sums[d->levels[i]].mass += mass;
            sums[d->levels[i]].squares += gain * gain;
        }
        for (size_t level = 0; level < LEVELS; level++) {
            self->tested += sums[level].mass > 0;
            if (fabs(sums[level].gain) > 2.5 * sqrt(sums[level].squares))
                self->segments[kept++] = (segment){d, level, sums[level].gain, sums[level].mass, 0};
        }
    }
    qsort(self->segments, kept, sizeof *self->segments, by_mean_gain);
    return kept;
}

/* Adds it to the list if its interval, which holds together with all the others', excludes 0. */
static pullarm_status examine(const analysis *self, const pa_trial *trial, const segment *s,
                              pa_ledger *ledger, pullarm_value *list) {
    const pa_study *study = self->study;
    for (size_t i = 0; i < study->held; i++)
        if (s->division->levels[i] == s->level && !isnan(self->rows[i].weight))
            PA_TRY(pa_ledger_add(ledger, &self->rows[i], study->events.list[i].weight,
                                 study->events.list[i].group));
    pa_evidence evidence = {.bounds = pa_study_bounds(study)};
    evidence.bounds.comparisons *= self->tested;
    evidence.bounds.predictions = trial->predictions;
    evidence.bounds.fold_covariance = trial->fold_covariance;
    if (strcmp(pa_judge(ledger, &evidence).verdict, "cannot tell") == 0)
        return PULLARM_OK;
    const pa_estimate found = pa_ledger_estimate(ledger, PA_DR, &evidence.bounds);
    char name[200];
    name_segment(s, name, sizeof name);
    pullarm_value *map = pa_put_new(list, NULL, PULLARM_MAP);
    pa_put_string(map, "segment", name);
    pa_put_real(map, "share",
                s->mass / pa_ledger_totals(&trial->ledgers[PA_BOOK_ROWS]).of[PA_TERM_MASS]);
    pa_put_real(map, "logger", found.logger);
    pa_put_real(map, "difference", found.difference.value);
    pa_put_real(map, "difference_low", found.difference.low);
    pa_put_real(map, "difference_high", found.difference.high);
    return PULLARM_OK;
}

static pullarm_status find_segments(analysis *self, const pa_trial *trial, pullarm_value *list) {
    const size_t count = screen(self);
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; i < count && !status; i++) {
        const segment *s = &self->segments[i];
        pa_ledger ledger = {.origin = self->study->mean_reward, .threshold = INFINITY};
        if (s->gain > 0 ? i < REPORTED : i + REPORTED >= count)
            status = examine(self, trial, s, &ledger, list);
        pa_ledger_clear(&ledger);
    }
    return status;
}

/* The arms whose shares would change most. */
static void list_choices(const analysis *self, double total, pullarm_value *list) {
    const pa_log *log = self->study->log;
    double *shares = self->shares;
    for (size_t listed = 0; listed < MOST_CHOICES; listed++) {
        size_t most = 0;
        for (size_t arm = 1; arm < log->shape.arms; arm++)
            if (fabs(shares[2 * arm + 1] - shares[2 * arm]) >
                fabs(shares[2 * most + 1] - shares[2 * most]))
                most = arm;
        if (shares[2 * most + 1] == shares[2 * most])
            return;
        char number[PA_NUMBER_SIZE];
        pa_format(number, sizeof number, "%zu", most);
        pullarm_value *map = pa_put_new(list, NULL, PULLARM_MAP);
        pa_put_string(map, "arm", log->arms.count ? log->arms.words[most].name : number);
        pa_put_real(map, "logger", shares[2 * most] / total);
        pa_put_real(map, "policy", shares[2 * most + 1] / total);
        shares[2 * most] = shares[2 * most + 1] = 0;
    }
}

static pullarm_status look_into(analysis *self, size_t target) {
    const pa_study *study = self->study;
    pa_trial *trial = &study->trials[target];
    double total = 0;
    double alike = 0;
    memset(self->shares, 0, 2 * study->log->shape.arms * sizeof *self->shares);
    for (const uint32_t *index = study->order; index < study->order + study->held; index++) {
        const pa_event *event = &study->events.list[*index];
        const pa_assessment *seen = pa_assessment_at(study, *index, target);
        self->rows[*index].weight = NAN;
        if (isnan(seen->chance) || event->rank < trial->known)
            continue;
        self->rows[*index] = pa_score(study, trial, event, seen);
        total += event->weight;
        alike += event->weight * seen->chance;
        self->shares[2 * (size_t)event->action] += event->weight;
        if (seen->drawn != UINT32_MAX)
            self->shares[2 * (size_t)seen->drawn + 1] += event->weight;
    }
    pullarm_value *map = trial->insights = pa_value_new(PULLARM_MAP);
    pa_put_real(map, "changed", 1 - alike / total);
    pullarm_value *choices = pa_put_new(map, "choices", PULLARM_LIST);
    if (!study->log->logged_only[target] &&
        (study->log->arms.count || !study->log->shape.per_arm_width))
        list_choices(self, total, choices);
    PA_TRY(find_segments(self, trial, pa_put_new(map, "segments", PULLARM_LIST)));
    return pa_value_status(map);
}

static pullarm_status analyse(analysis *self) {
    const pa_study *study = self->study;
    for (const pa_facet *f = study->facets;
         f < study->facets + study->facet_count && self->count < MOST_FACETS; f++)
        if (!f->column || f->column->type == PA_COLUMN_NUMBER || pa_facet_is_category(f)) {
            self->divisions[self->count].facet = f;
            PA_TRY(divide(study, &self->divisions[self->count++]));
        }
    PA_TRY(PA_ALLOC(self->rows, study->held));
    PA_TRY(PA_ALLOC(self->shares, 2 * study->log->shape.arms));
    for (size_t target = 0; target < PA_MIN(study->request->target_count, MOST_TARGETS); target++)
        PA_TRY(look_into(self, target));
    return PULLARM_OK;
}

pullarm_status pa_gather_insights(pa_study *study) {
    analysis *self;
    PA_TRY(PA_ALLOC(self, 1));
    self->study = study;
    const pullarm_status status = analyse(self);
    for (size_t i = 0; i < self->count; i++)
        free(self->divisions[i].levels);
    PA_FREE_ALL(self->rows, self->shares, self);
    return status;
}
