/* Drawing from a sampler, and saying how good it is. */
#include "flow/sampler.h"

#include "base/stats.h"

#include <math.h>
#include <string.h>

enum { CHUNK = 64, BACKWARD_SAMPLES = 16, MOST_LISTED_OBJECTS = 5000 };

static const pa_exploration on_policy = {0, 1};

/* p(x) is the mean of P_F(τ) / P_B(τ | x) over trajectories τ drawn backward from x. */
static pullarm_status estimate_log_prob(pullarm_flow_sampler *s, const double *object,
                                        pa_rng stream, double *log_prob) {
    const size_t width = s->env->shape.state_dim;
    double ratios[BACKWARD_SAMPLES];
    PA_TRY(PA_RESERVE(s->spare, s->spare_capacity, BACKWARD_SAMPLES * width));
    for (size_t k = 0; k < BACKWARD_SAMPLES; k++)
        memcpy(s->spare + k * width, object, width * sizeof *object);
    pa_batch_clear(&s->batch);
    PA_TRY(pa_batch_retrace(&s->batch, BACKWARD_SAMPLES, s->spare, stream, 0));
    PA_TRY(pa_batch_score(&s->batch));
    for (size_t k = 0; k < BACKWARD_SAMPLES; k++)
        ratios[k] = s->batch.trajectories[k].delta;
    *log_prob = pa_softmax(ratios, NULL, BACKWARD_SAMPLES, ratios) - log(BACKWARD_SAMPLES);
    return PULLARM_OK;
}

static pullarm_status find_log_prob(pullarm_flow_sampler *s, const double *object, pa_rng stream,
                                    double *log_prob) {
    if (!s->exact.listed)
        return estimate_log_prob(s, object, stream, log_prob);
    const size_t vertex = pa_set_find(&s->exact.graph.states, object);
    if (vertex == PA_NO_ROW)
        return pa_flow_blame(s->env, object,
                             PA_INVALID("this object was not among the listed states, so the rules "
                                        "depend on more than the state"));
    *log_prob = log(s->exact.mass[vertex]);
    return PULLARM_OK;
}

/* Fills in the draws from `at` on. `objects` has room for a chunk. */
static pullarm_status draw_chunk(pullarm_flow_sampler *s, uint64_t seed, uint64_t first, size_t at,
                                 size_t count, const pullarm_flow_draws *out, double *objects) {
    const size_t width = s->env->shape.state_dim;
    pa_batch_clear(&s->batch);
    PA_TRY(pa_batch_roll(&s->batch, count, pa_rng_from(seed, "flow draws"), first + at, on_policy));
    memcpy(objects, s->batch.objects, count * width * sizeof *objects);
    if (out->steps)
        *out->steps += s->batch.transition_count;
    if (out->log_rewards)
        PA_TRY(pa_oracle_ask(&s->oracle, count, objects, out->log_rewards + at));
    for (size_t i = 0; i < count; i++) {
        const pa_rng stream = pa_rng_at(pa_rng_from(seed, "flow probabilities"), first + at + i);
        pa_flow_canonicalize(s->env, objects + i * width);
        if (out->log_probs)
            PA_TRY(find_log_prob(s, objects + i * width, stream, &out->log_probs[at + i]));
    }
    if (out->objects)
        memcpy(out->objects + at * width, objects, count * width * sizeof *objects);
    return PULLARM_OK;
}

pullarm_status pullarm_flow_sampler_draw(pullarm_flow_sampler *sampler, uint64_t seed,
                                         uint64_t first, size_t count,
                                         const pullarm_flow_draws *draws) {
    PA_REQUIRE(sampler);
    pullarm_flow_draws out;
    PA_TRY(PA_STRUCT_READ(out, draws));
    if (out.log_probs)
        PA_TRY(pa_sampler_measure(sampler, NULL));
    if (out.exact)
        *out.exact = sampler->exact.listed;
    if (out.steps)
        *out.steps = 0;
    double *objects;
    PA_TRY(PA_ALLOC(objects, CHUNK * sampler->env->shape.state_dim));
    pullarm_status status = PULLARM_OK;
    for (size_t at = 0; at < count && status == PULLARM_OK; at += CHUNK)
        status = draw_chunk(sampler, seed, first, at, PA_MIN(CHUNK, count - at), &out, objects);
    free(objects);
    return status;
}

/* Each trajectory's log R - ΣΔ is the log of an importance weight, whose mean is Z. */
static pullarm_status draw_log_weights(pullarm_flow_sampler *s, const pullarm_observer *observer,
                                       size_t count, double *log_weights) {
    const pa_rng stream = pa_rng_from(pa_get_size(s->train, "seed"), "flow estimates");
    for (size_t first = 0; first < count; first += CHUNK) {
        PA_TRY(pa_progress(observer, "estimating", first, count));
        pa_batch_clear(&s->batch);
        PA_TRY(pa_batch_roll(&s->batch, PA_MIN(CHUNK, count - first), stream, first, on_policy));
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
    pa_put_integer(map, "samples", (int64_t)count);
    pa_put_real(map, "log_z", log_z);
    pa_put_real(map, "log_z_error", sqrt(fmax(squares - 1 / n, 0)));
    pa_put_real(map, "elbo", mean_log);
    pa_put_real(map, "ess", 1 / squares);
    pa_put_real(map, "trajectory_tv", distance);
}

static pullarm_status describe_estimates(pullarm_flow_sampler *s, const pullarm_observer *observer,
                                         pullarm_value *results) {
    const size_t count = s->exact.listed ? 0 : pa_get_size(s->train, "estimate_samples");
    pullarm_value *map = pa_put_new(results, "estimates", count ? PULLARM_MAP : PULLARM_NULL);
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
    for (size_t i = 0; i < PA_MIN(s->elite.count, pa_get_size(s->train, "best")); i++) {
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

/* Null for NaN, which stands for what is not known. */
static void put_known(pullarm_value *map, const char *key, double number, bool whole) {
    if (isnan(number))
        pa_put_new(map, key, PULLARM_NULL);
    else if (whole && number < 0x1p53)
        pa_put_integer(map, key, (int64_t)number);
    else
        pa_put_real(map, key, number);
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
        put_known(map, "trajectories", point->trajectories, true);
        put_known(map, "loss", point->loss, false);
        put_known(map, "log_z", point->log_z, false);
        put_known(map, "mean_log_reward", point->mean_log_reward, false);
        put_known(map, "modes_found", counts_modes(s) ? point->modes : NAN, true);
        put_known(map, "tv", point->tv, false);
    }
}

static pullarm_status describe(pullarm_flow_sampler *s, const pullarm_observer *observer,
                               pullarm_value *results) {
    PA_TRY(pa_sampler_measure(s, observer));
    const pa_exact *exact = &s->exact;
    const double if_listed = exact->listed ? 0 : NAN;
    pa_put_integer(results, "format", 1);
    pa_put_string(results, "kind", "flow");
    pa_put_integer(results, "trajectories", (int64_t)s->tally.trajectories);
    pa_put_integer(results, "iterations", (int64_t)s->tally.iterations);
    pa_put_real(results, "seconds", s->tally.seconds);
    put_known(results, "loss", s->point_count ? s->curve[s->point_count - 1].loss : NAN, false);
    put_known(results, "log_z", s->tally.iterations ? s->lesson.log_z : NAN, false);
    put_known(results, "true_log_z", exact->log_z + if_listed, false);
    put_known(results, "tv", exact->tv + if_listed, false);
    put_known(results, "jsd", exact->jsd + if_listed, false);
    put_known(results, "objects", (double)exact->count + if_listed, true);
    put_known(results, "modes_found", counts_modes(s) ? (double)s->modes.count : NAN, true);
    put_known(results, "modes", count_all_modes(s), true);
    PA_TRY(describe_estimates(s, observer, results));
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
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    const pullarm_status status = describe(sampler, &watcher, map);
    if (status)
        pullarm_value_destroy(map);
    return status ? status : pa_value_finish(map, results);
}
