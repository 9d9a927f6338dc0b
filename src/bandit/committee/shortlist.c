#include "bandit/committee/shortlist.h"

#include "bandit/selector.h"
#include "models/glm/glm.h"
#include "models/gp/gp.h"
#include "models/sift.h"
#include "models/tuning.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    COLUMNS_FOR_AN_ARM = 4, /* with wider rows, setting up the sieve would cost what it saves */
    RECENT_ROWS = 1024,     /* from which a climb may start */
    RIVAL_ROWS = 8          /* of which the best paid is tried as a start */
};

/* In deviations: no draw of a score strays this far. */
static const double reach = 16;

void pa_shortlist_free(pa_shortlist *list) {
    PA_FREE_ALL(list->waiting, list->promise, list->sums, list->columns, list->summit);
    *list = (pa_shortlist){0};
}

static pullarm_status reserve(pa_shortlist *list, size_t arms, size_t width) {
    if (arms <= list->capacity)
        return PULLARM_OK;
    const size_t capacity = pa_round_up(arms + arms / 2, PA_PAD_FLOATS);
    pa_shortlist_free(list);
    PA_TRY(PA_ALLOC(list->waiting, capacity));
    PA_TRY(PA_ALLOC(list->promise, 2 * capacity));
    PA_TRY(PA_ALLOC(list->sums, 3 * capacity));
    PA_TRY(PA_ALLOC(list->columns, width));
    PA_TRY(PA_ALLOC(list->summit, 2 * width));
    list->nearness = list->promise + capacity;
    list->squares = list->sums + capacity;
    list->lengths = list->squares + capacity;
    list->trial = list->summit + width;
    list->capacity = capacity;
    return PULLARM_OK;
}

static size_t count_eligible(const pa_context *context) {
    size_t count = context->arms;
    for (size_t arm = 0; context->eligible && arm < context->arms; arm++)
        count -= !context->eligible[arm];
    return count;
}

bool pa_shortlist_suits(const pa_committee *committee, const pa_context *context) {
    const size_t width = committee->shape.per_arm_width;
    return width && committee->fit.rows && committee->lens.width == committee->lens.terms &&
           width <= COLUMNS_FOR_AN_ARM * context->arms &&
           (double)count_eligible(context) > pa_tuned.shortlist_beyond;
}

/* One round's search. */
typedef struct search {
    pa_shortlist *list;
    pa_committee *committee;
    const pa_context *context;
    double optimism;
    size_t waiting; /* arms */
    pa_rng rng;
    double merits[PA_MOST_HEARD];
    double height; /* the summit's merit */
    bool moved;    /* the summit has, since `nearness` was measured */
} search;

static pullarm_status hear_row(search *s, pa_vector row, size_t id, pa_forecast *forecast) {
    const pa_vector x = pa_join(&s->committee->joiner, s->context->shared, row);
    PA_TRY(pa_committee_consult(s->committee, x, id, NULL, forecast));
    const double merit = forecast->mean + s->optimism * forecast->deviation;
    if (merit > s->height) {
        pa_vector_to_dense(row, s->context->per_arm.width, s->list->summit);
        s->height = merit;
        s->moved = true;
    }
    return PULLARM_OK;
}

static pullarm_status hear(search *s, size_t place) {
    pa_shortlist *list = s->list;
    const size_t id = pa_arm_id(s->context, place);
    pa_forecast forecast;
    PA_TRY(hear_row(s, pa_matrix_row(&s->context->per_arm, place), id, &forecast));
    s->merits[list->count] = forecast.mean + s->optimism * forecast.deviation;
    list->places[list->count] = (uint32_t)place;
    list->ids[list->count] = (uint32_t)id;
    list->means[list->count] = forecast.mean;
    list->deviations[list->count++] = forecast.deviation;
    list->waiting[place] = false;
    s->waiting--;
    return PULLARM_OK;
}

/* At least one, while there are arms and room for them. */
static size_t affordable(const search *s, double wanted) {
    const size_t most = PA_MIN(s->waiting, PA_MOST_HEARD - s->list->count);
    return (size_t)fmin(fmax(wanted, 1), (double)most);
}

static pullarm_status hear_by_lot(search *s, double wanted) {
    for (size_t left = affordable(s, wanted); left > 0;) {
        const size_t place = pa_rng_below(&s->rng, s->context->arms);
        if (s->list->waiting[place]) {
            PA_TRY(hear(s, place));
            left--;
        }
    }
    return PULLARM_OK;
}

static pullarm_status hear_best(search *s, const double *scores, double wanted) {
    uint32_t best[PA_MOST_HEARD];
    const size_t count = affordable(s, wanted);
    if (count)
        pa_top_k(scores, s->list->waiting, s->context->arms, count, best);
    for (size_t i = 0; i < count; i++)
        PA_TRY(hear(s, best[i]));
    return PULLARM_OK;
}

static pa_sieve sieve_for(const search *s) {
    const pa_committee *committee = s->committee;
    return pa_lens_sieve(&committee->lens, committee->shape.shared_width, s->list->columns);
}

static void sift(const search *s, const pa_sieve *sieve, float *squares) {
    pa_sift(sieve, &s->context->per_arm, s->context->arms, s->list->sums, squares);
}

/* The lens brings a signal to length 1, shared vector and all. */
static void bring_to_length(const search *s, const pa_sieve *sieve) {
    pa_shortlist *list = s->list;
    const float shared = (float)pa_lens_squares(&s->committee->lens, s->context->shared) + 1e-12F;
    for (size_t j = 0; j < s->context->per_arm.width; j++)
        sieve->columns[j].quadratic = 1;
    sift(s, sieve, list->lengths);
    for (size_t arm = 0; arm < s->context->arms; arm++) {
        const float shrink = 1 / (shared + list->lengths[arm]);
        list->sums[arm] *= sqrtf(shrink);
        list->squares[arm] *= shrink;
    }
}

/* The anchor must be looking at this context, with any arm's row. */
static void measure_promise(const search *s) {
    pa_shortlist *list = s->list;
    const pa_context *context = s->context;
    const pa_sieve sieve = sieve_for(s);
    const pa_tangent tangent =
        pa_glm_tangent(s->committee->members[0].state, list->ids[list->count - 1]);
    pa_tangent_weigh(&tangent, sieve.columns);
    sift(s, &sieve, list->squares);
    if (s->committee->lens.signal)
        bring_to_length(s, &sieve);
    pa_tangent_add_arms(&tangent, context->arm_ids, context->arms, list->sums, list->squares);
    for (size_t arm = 0; arm < context->arms; arm++)
        list->promise[arm] = list->sums[arm] + (float)s->optimism * sqrtf(list->squares[arm]);
}

/* What paid well of late is a good start, whether or not that arm is on offer. */
static pullarm_status hear_remembered(search *s) {
    const pa_history *history = &s->committee->history;
    const pa_shape *shape = &s->committee->shape;
    const size_t recent = PA_MIN(history->rows.count, RECENT_ROWS);
    size_t best = SIZE_MAX;
    for (size_t rival = 0; rival < RIVAL_ROWS; rival++) {
        const size_t row = history->rows.count - 1 - pa_rng_below(&s->rng, recent);
        if (!rival || history->examples[row].reward > history->examples[best].reward)
            best = row;
    }
    const pa_vector x = pa_rows_at(&history->rows, best);
    float *row = memset(s->list->trial, 0, shape->per_arm_width * sizeof *row);
    for (size_t i = 0; i < x.count; i++)
        if (x.columns[i] >= shape->shared_width)
            row[x.columns[i] - shape->shared_width] = x.values[i];
    return hear_row(s, (pa_vector){shape->per_arm_width, row, NULL}, history->examples[best].arm,
                    &(pa_forecast){0});
}

/* The Gaussian process, if there is one, knows which columns matter. Its view is sharpened, since
 * few rows are near in every column, and a climb wants those that are near where it counts. */
static void weigh_distances(const pa_committee *committee, pa_sieve_column *columns) {
    const pa_committee_member *last = &committee->members[committee->count - 1];
    const float *stretch = last->type == &pa_model_gp ? pa_gp_stretch(last->state) : NULL;
    const pa_lens_column *terms = committee->lens.columns + committee->shape.shared_width;
    const size_t width = committee->shape.per_arm_width;
    float most = FLT_MIN;
    for (size_t j = 0; j < width; j++) {
        columns[j].quadratic = stretch ? stretch[terms[j].slot] : 1;
        most = fmaxf(most, columns[j].quadratic);
    }
    for (size_t j = 0; j < width; j++)
        columns[j].quadratic = powf(columns[j].quadratic / most, (float)pa_tuned.shortlist_focus);
}

static void measure_nearness(search *s) {
    const pa_sieve sieve = sieve_for(s);
    weigh_distances(s->committee, sieve.columns);
    for (size_t j = 0; j < s->context->per_arm.width; j++) {
        const float x = s->list->summit[j];
        sieve.columns[j].centre = sieve.rooted ? sqrtf(fmaxf(x, 0)) : x;
    }
    sift(s, &sieve, s->list->squares);
    for (size_t arm = 0; arm < s->context->arms; arm++)
        s->list->nearness[arm] = -s->list->squares[arm];
    s->moved = false;
}

static pullarm_status climb(search *s, double hearings) {
    for (size_t left = (size_t)(pa_tuned.shortlist_recalled * hearings); left > 0; left--)
        PA_TRY(hear_remembered(s));
    const size_t steps = (size_t)pa_tuned.shortlist_steps;
    for (size_t step = 0; step < steps; step++) {
        if (s->moved)
            measure_nearness(s);
        PA_TRY(hear_best(s, s->list->nearness,
                         (1 - pa_tuned.shortlist_recalled) * hearings / (double)steps));
    }
    return PULLARM_OK;
}

/* On a long page, an arm that was heard and found poor should not come before those unheard. */
static void keep_better_half(const search *s) {
    pa_shortlist *list = s->list;
    uint32_t best[PA_MOST_HEARD];
    const size_t half = (list->count + 1) / 2;
    pa_top_k(s->merits, NULL, list->count, half, best);
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (s->merits[i] < s->merits[best[half - 1]])
            continue;
        list->places[kept] = list->places[i];
        list->ids[kept] = list->ids[i];
        list->means[kept] = list->means[i];
        list->deviations[kept++] = list->deviations[i];
    }
    list->count = kept;
}

pullarm_status pa_shortlist_make(pa_shortlist *list, pa_committee *committee,
                                 const pa_context *context, double optimism) {
    PA_TRY(reserve(list, context->arms, context->per_arm.width));
    list->count = 0;
    if (context->eligible)
        memcpy(list->waiting, context->eligible, context->arms);
    else
        memset(list->waiting, true, context->arms);
    const pa_rng lots =
        pa_rng_at(pa_rng_from(committee->setup.seed, "shortlist"),
                  pa_vector_hash(context->shared,
                                 pa_mix(committee->fit.count) + committee->history.rows.count));
    search s = {list, committee,          context, optimism, count_eligible(context),
                lots, .height = -INFINITY};

    const double hearings =
        pa_tuned.shortlist * (committee->shape.shared_width ? pa_tuned.shortlist_in_context : 1);
    const double local = 1 - committee->blend.weights[0];
    const double climbing =
        local < pa_tuned.least_weight ? 0 : pa_tuned.shortlist_climb * sqrt(local);
    PA_TRY(hear_by_lot(&s, pa_tuned.shortlist_lot * hearings));
    measure_promise(&s);
    PA_TRY(hear_best(&s, list->promise, (1 - pa_tuned.shortlist_lot - climbing) * hearings));
    if (climbing > 0)
        PA_TRY(climb(&s, climbing * hearings));
    list->ranking = climbing > 0 && local > 0.5 ? list->nearness : list->promise;
    keep_better_half(&s);
    return PULLARM_OK;
}

void pa_shortlist_spread(const pa_shortlist *list, size_t arms, double unit, double *values,
                         double *deviations) {
    double least = INFINITY;
    for (size_t i = 0; i < list->count; i++)
        least = fmin(least, list->means[i] - reach * list->deviations[i]);
    uint32_t first;
    pa_top_k(list->ranking, NULL, arms, 1, &first);
    const double top = list->ranking[first] + 1;
    unit = fmax(unit, 1e-6 * fabs(least)); /* or the order would be lost in rounding */
    for (size_t arm = 0; arm < arms; arm++)
        values[arm] = least - unit * (top - list->ranking[arm]);
    memset(deviations, 0, arms * sizeof *deviations);
    for (size_t i = 0; i < list->count; i++) {
        values[list->places[i]] = list->means[i];
        deviations[list->places[i]] = list->deviations[i];
    }
}
