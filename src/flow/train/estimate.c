#include "flow/train/estimate.h"

#include <math.h>
#include <string.h>

/* The chance that a limit is wrong. */
static const double risk = 1e-6;

typedef struct weighed {
    size_t condition, index;
    double log_weight;
    bool seen; /* its object is one that training had */
} weighed;

typedef struct weighing {
    pullarm_flow_sampler *sampler;
    weighed *list;
    size_t count, capacity;
    double *logs;     /* scratch, as long as the list */
    double *log_sums; /* [2][conditions]: of the objects that training had, and of all seen */
    double *held_out;
} weighing;

/* Adds the batch's trajectories, up to the first whose reward is beyond the budget. */
static pullarm_status weigh_batch(weighing *w, bool *all) {
    pullarm_flow_sampler *s = w->sampler;
    pa_batch *batch = &s->batch;
    double logs[PA_SAMPLER_CHUNK];
    PA_TRY(pa_batch_draw(batch, PA_ON_POLICY));
    PA_TRY(pa_batch_score(batch));
    PA_TRY(pa_oracle_ask(&s->oracle, batch->count, batch->objects, UINT64_MAX, true, logs));
    PA_TRY(PA_RESERVE(w->list, w->capacity, w->count + batch->count));
    for (size_t i = 0; i < batch->count && (*all = !isnan(logs[i])); i++, w->count++) {
        const size_t place = s->oracle.places[i];
        w->list[w->count] = (weighed){
            pa_conditions_find(&s->conditions, pa_set_at(&s->oracle.states, place)), w->count,
            logs[i] - batch->trajectories[i].delta, pa_flow_replay_has(&s->replay, place)};
    }
    return PULLARM_OK;
}

static int by_condition(const void *left, const void *right) {
    const weighed *a = left;
    const weighed *b = right;
    if (a->condition != b->condition)
        return a->condition < b->condition ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

/* Weighs trajectories through each of `count` objects or, without objects, from the starts in turn.
 */
static pullarm_status weigh(weighing *w, const double *objects, size_t count,
                            const pullarm_observer *observer) {
    pullarm_flow_sampler *s = w->sampler;
    const pa_rng stream = pa_sampler_stream(s, objects ? "flow upper limit" : "flow estimates");
    bool affordable = true;
    w->count = 0;
    for (size_t first = 0; first < count && affordable; first += pa_sampler_chunk(s)) {
        PA_TRY(pa_progress(observer, "estimating", first, count));
        pa_batch_clear(&s->batch, s->conditions.stages, 1);
        for (size_t n = first; n < PA_MIN(count, first + pa_sampler_chunk(s)); n++)
            PA_TRY(pa_batch_add(&s->batch,
                                objects
                                    ? objects + n * s->env->shape.state_dim
                                    : pa_conditions_start(&s->conditions, n % s->conditions.count),
                                pa_rng_at(stream, n)));
        PA_TRY(weigh_batch(w, &affordable));
    }
    qsort(w->list, w->count, sizeof *w->list, by_condition);
    free(w->logs);
    return PA_ALLOC(w->logs, w->count);
}

/* The length of a condition's stretch of the list, which starts at `first` if it has one. */
static size_t stretch_of(const weighing *w, size_t first, size_t condition) {
    size_t end = first;
    while (end < w->count && w->list[end].condition == condition)
        end++;
    return end - first;
}

static double log_mean(const double *logs, size_t count) {
    double total = -INFINITY;
    for (size_t i = 0; i < count; i++)
        total = pa_log_add(total, logs[i]);
    return count ? total - log((double)count) : total;
}

static void describe_spread(const weighed *list, pa_flow_estimate *e) {
    const double n = (double)e->trajectories;
    double mean_log = 0;
    double total = 0;
    double squares = 0;
    double surplus = 0;
    for (size_t i = 0; i < e->trajectories; i++) {
        const double weight = exp(fmin(list[i].log_weight - e->log_z, 300));
        mean_log += list[i].log_weight / n;
        total += weight;
        squares += weight * weight;
        surplus += fmax(1 - weight, 0) / n;
    }
    e->elbo = n > 0 ? mean_log : NAN;
    e->ess = squares > 0 ? total * total / squares : 0;
    e->trajectory_tv = n > 0 && e->log_z > -INFINITY ? surplus : NAN;
}

/* Z is the sum over the objects that training had, which counts those that the sampler has since
 * lost, plus the mean weight of the others. A density has no such sum. */
static void bound_below(const weighing *w, const weighed *list, size_t condition,
                        pa_flow_estimate *e) {
    const pullarm_flow_sampler *s = w->sampler;
    const bool sums = !s->env->shape.continuous;
    const size_t n = e->trajectories;
    for (size_t i = 0; i < n; i++)
        w->logs[i] = list[i].log_weight;
    e->log_z = log_mean(w->logs, n);
    e->low = pa_log_mean_at_least(w->logs, n, risk / 2);
    if (sums) {
        const double had = w->log_sums[condition];
        for (size_t i = 0; i < n; i++)
            w->logs[i] = list[i].seen ? -INFINITY : list[i].log_weight;
        e->seen = fmax(w->log_sums[s->conditions.count + condition],
                       s->conditions.targets[condition].log_seen);
        e->low = fmax(fmax(e->low, e->seen),
                      pa_log_add(had, pa_log_mean_at_least(w->logs, n, risk / 2)));
        e->log_z = fmax(pa_log_add(had, log_mean(w->logs, n)), e->low);
    }
    describe_spread(list, e);
}

/* False if the draws cannot be the target's. */
static bool bound_above(const weighing *w, const weighed *list, size_t count, pa_flow_estimate *e) {
    for (size_t i = 0; i < count; i++) {
        w->logs[i] = -list[i].log_weight;
        if (w->logs[i] == INFINITY)
            return false;
    }
    e->high = -pa_log_mean_at_least(w->logs, count, risk);
    return e->high >= e->low;
}

static pullarm_status estimate(weighing *w, const pullarm_observer *observer,
                               pa_flow_estimate *estimates) {
    pullarm_flow_sampler *s = w->sampler;
    const size_t conditions = s->conditions.count;
    PA_TRY(weigh(w, NULL, pa_get_size(s->train, "estimate_trajectories"), observer));
    PA_TRY(PA_ALLOC(w->log_sums, 2 * conditions));
    pa_flow_replay_sum(&s->replay, false, w->log_sums);
    pa_flow_replay_sum(&s->replay, true, w->log_sums + conditions);
    for (size_t c = 0, at = 0; c < conditions; at += estimates[c++].trajectories) {
        estimates[c] = (pa_flow_estimate){stretch_of(w, at, c), .high = NAN, .seen = NAN};
        bound_below(w, w->list + at, c, &estimates[c]);
    }

    size_t held_out;
    PA_TRY(pa_sampler_held_out(s, &w->held_out, &held_out));
    PA_TRY(weigh(w, w->held_out, held_out, observer));
    bool credible = true;
    for (size_t c = 0, at = 0; c < conditions; at += stretch_of(w, at, c), c++)
        credible &= bound_above(w, w->list + at, stretch_of(w, at, c), &estimates[c]);
    for (size_t c = 0; c < conditions && !credible; c++)
        estimates[c].high = NAN;
    if (!credible)
        pa_notice(observer, "the data cannot be draws from the target, as data_from_target says: "
                            "the upper limit of log Z that they give is below the lower");
    return PULLARM_OK;
}

pullarm_status pa_sampler_estimate(pullarm_flow_sampler *sampler, const pullarm_observer *observer,
                                   pa_flow_estimate *estimates) {
    weighing w = {.sampler = sampler};
    pullarm_status status = PA_RESERVE(w.list, w.capacity, 1);
    if (status == PULLARM_OK)
        status = estimate(&w, observer, estimates);
    PA_FREE_ALL(w.list, w.logs, w.log_sums, w.held_out);
    return status;
}
