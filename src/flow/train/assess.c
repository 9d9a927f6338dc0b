/* Saying how good a sampler is. */
#include "flow/train/sampler.h"

#include <math.h>

enum { MOST_LISTED_OBJECTS = 5000 };

/* Each trajectory's log R - ΣΔ is the log of an importance weight, whose mean is Z. */
static pullarm_status draw_log_weights(pullarm_flow_sampler *s, const pullarm_observer *observer,
                                       size_t count, double *log_weights) {
    const pa_rng stream = pa_rng_from(pa_get_size(s->train, "seed"), "flow estimates");
    for (size_t first = 0; first < count; first += PA_SAMPLER_CHUNK) {
        PA_TRY(pa_progress(observer, "estimating", first, count));
        pa_batch_clear(&s->batch);
        PA_TRY(pa_batch_roll(&s->batch, PA_MIN(PA_SAMPLER_CHUNK, count - first), stream, first,
                             PA_ON_POLICY));
        PA_TRY(pa_sampler_reward(s));
        PA_TRY(pa_batch_score(&s->batch));
        for (size_t i = 0; i < s->batch.count; i++)
            log_weights[first + i] =
                s->batch.trajectories[i].log_reward - s->batch.trajectories[i].delta;
    }
    return PULLARM_OK;
}

static void describe_weights(double *weights, size_t count, pullarm_value *map) {
    const double n = (double)count;
    double mean_log = 0;
    for (size_t i = 0; i < count; i++)
        mean_log += weights[i] / n;
    const double log_z = pa_softmax(weights, NULL, count, weights) - log(n);
    double squares = 0;
    double distance = 0;
    for (size_t i = 0; i < count; i++) {
        squares += weights[i] * weights[i];
        distance += fabs(weights[i] - 1 / n) / 2;
    }
    /* The mean weight's relative error is that of its logarithm. */
    const double margin = 1.96 * sqrt(fmax(squares - 1 / n, 0));
    pa_put_integer(map, "trajectories", (int64_t)count);
    pa_put_real(map, "log_z", log_z);
    pa_put_real(map, "log_z_low", log_z - margin);
    pa_put_real(map, "log_z_high", log_z + margin);
    pa_put_real(map, "elbo", mean_log);
    pa_put_real(map, "ess", 1 / squares);
    pa_put_real(map, "trajectory_tv", distance);
}

static pullarm_status describe_estimate(pullarm_flow_sampler *s, const pullarm_observer *observer,
                                        pullarm_value *results) {
    const size_t count = s->exact.listed ? 0 : pa_get_size(s->train, "estimate_trajectories");
    pullarm_value *map = pa_put_new(results, "estimate", count ? PULLARM_MAP : PULLARM_NULL);
    double *log_weights;
    PA_TRY(PA_ALLOC(log_weights, count));
    const pullarm_status status = draw_log_weights(s, observer, count, log_weights);
    if (status == PULLARM_OK && count)
        describe_weights(log_weights, count, map);
    free(log_weights);
    return status;
}

/* Appends {object} to the list, for the caller to add to. */
static pullarm_status put_object(pullarm_flow_env *env, const double *object, pullarm_value *list,
                                 pullarm_value **map) {
    char *text;
    PA_TRY(pullarm_flow_write(env, object, &text));
    *map = pa_put_new(list, NULL, PULLARM_MAP);
    pa_put_string(*map, "object", text);
    free(text);
    return PULLARM_OK;
}

static pullarm_status describe_best(const pullarm_flow_sampler *s, pullarm_value *list) {
    for (size_t i = 0; i < PA_MIN(s->elite.count, pa_get_size(s->train, "best_count")); i++) {
        pullarm_value *map;
        PA_TRY(put_object(s->env, pa_elite_object(&s->elite, i), list, &map));
        pa_put_real(map, "reward", exp(s->elite.ranks[i].log_reward));
        pa_put_real(map, "log_reward", s->elite.ranks[i].log_reward);
    }
    return PULLARM_OK;
}

typedef struct share {
    double target, learned;
    uint32_t vertex;
} share;

static int likelier_first(const void *left, const void *right) {
    const share *a = left;
    const share *b = right;
    if (a->target != b->target)
        return a->target > b->target ? -1 : 1;
    return a->vertex < b->vertex ? -1 : 1;
}

static pullarm_status describe_distribution(const pullarm_flow_sampler *s, pullarm_value *list) {
    const pa_exact *exact = &s->exact;
    share *shares;
    PA_TRY(PA_ALLOC(shares, exact->count));
    for (size_t i = 0; i < exact->count; i++)
        shares[i] = (share){exp(exact->log_rewards[i] - exact->log_z),
                            exact->mass[exact->objects[i]], exact->objects[i]};
    qsort(shares, exact->count, sizeof *shares, likelier_first);
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; i < PA_MIN(exact->count, MOST_LISTED_OBJECTS) && !status; i++) {
        pullarm_value *map = NULL;
        status = put_object(s->env, pa_set_at(&exact->graph.states, shares[i].vertex), list, &map);
        pa_put_real(map, "learned", shares[i].learned);
        pa_put_real(map, "target", shares[i].target);
    }
    free(shares);
    return status;
}

/* Both write null for NaN, which stands for what is not known. */
static void put_figure(pullarm_value *map, const char *key, double figure) {
    if (isnan(figure))
        pa_put_new(map, key, PULLARM_NULL);
    else
        pa_put_real(map, key, figure);
}

static void put_count(pullarm_value *map, const char *key, double count) {
    if (count < 0x1p53)
        pa_put_integer(map, key, (int64_t)count);
    else
        put_figure(map, key, count);
}

static bool counts_modes(const pullarm_flow_sampler *s) {
    return pa_has(s->train, "mode_threshold") || s->oracle.reward.mode_count > 0;
}

static double count_all_modes(const pullarm_flow_sampler *s) {
    if (!pa_has(s->train, "mode_threshold"))
        return counts_modes(s) ? s->oracle.reward.mode_count : NAN;
    double count = 0;
    for (size_t i = 0; i < s->exact.count; i++)
        count += s->exact.log_rewards[i] >= log(pa_get_real(s->train, "mode_threshold"));
    return s->exact.listed ? count : NAN;
}

static void describe_curve(const pullarm_flow_sampler *s, pullarm_value *list) {
    for (size_t i = 0; i < s->point_count; i++) {
        const pa_flow_point *point = &s->curve[i];
        pullarm_value *map = pa_put_new(list, NULL, PULLARM_MAP);
        put_count(map, "trajectories", (double)point->trajectories);
        put_figure(map, "loss", point->loss);
        put_figure(map, "log_z", point->log_z);
        put_figure(map, "mean_log_reward", point->mean_log_reward);
        put_count(map, "modes_found", counts_modes(s) ? (double)point->modes : NAN);
        put_figure(map, "tv", point->tv);
    }
}

static pullarm_status describe(pullarm_flow_sampler *s, const pullarm_observer *observer,
                               pullarm_value *results) {
    PA_TRY(pa_sampler_measure(s, observer));
    const pa_exact *exact = &s->exact;
    pa_put_integer(results, "trajectories", (int64_t)s->tally.trajectories);
    pa_put_integer(results, "iterations", (int64_t)s->tally.iterations);
    pa_put_real(results, "seconds", s->tally.seconds);
    put_figure(results, "loss", s->point_count ? s->curve[s->point_count - 1].loss : NAN);
    put_figure(results, "log_z", s->tally.iterations ? s->lesson.log_z : NAN);
    put_figure(results, "true_log_z", exact->listed ? exact->log_z : NAN);
    put_figure(results, "tv", exact->listed ? exact->tv : NAN);
    put_figure(results, "jsd", exact->listed ? exact->jsd : NAN);
    put_count(results, "object_count", exact->listed ? (double)exact->count : NAN);
    put_count(results, "modes_found", counts_modes(s) ? (double)s->modes.count : NAN);
    put_count(results, "mode_count", count_all_modes(s));
    PA_TRY(describe_estimate(s, observer, results));
    PA_TRY(describe_best(s, pa_put_new(results, "best", PULLARM_LIST)));
    pa_put_copy(results, "spec", s->spec);
    describe_curve(s, pa_put_new(results, "curve", PULLARM_LIST));
    pullarm_value *distribution =
        pa_put_new(results, "distribution", exact->listed ? PULLARM_LIST : PULLARM_NULL);
    return exact->listed ? describe_distribution(s, distribution) : PULLARM_OK;
}

pullarm_status pullarm_flow_sampler_describe(pullarm_flow_sampler *sampler,
                                             const pullarm_observer *observer,
                                             pullarm_value **results) {
    PA_REQUIRE(sampler && results);
    pullarm_observer watcher;
    PA_TRY(pa_observer_read(&watcher, observer));
    pullarm_value *map = pa_flow_results_new("flow train");
    return pa_flow_results_finish(describe(sampler, &watcher, map), map, results);
}
