/* Saying how good a sampler is. */
#include "flow/train/estimate.h"

#include <math.h>

enum { MOST_LISTED_OBJECTS = 5000 };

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

/* Appends a condition's best objects, `most` at most. */
static pullarm_status describe_best(const pullarm_flow_sampler *s, size_t condition, size_t most,
                                    pullarm_value *list) {
    const uint32_t *ranks = pa_flow_replay_ranks(&s->replay, condition);
    for (size_t i = 0; i < PA_MIN(s->replay.ranked[condition], most); i++) {
        pullarm_value *map;
        PA_TRY(put_object(s->env, pa_set_at(&s->oracle.states, ranks[i]), list, &map));
        pa_put_real(map, "reward", exp(s->oracle.logs[ranks[i]]));
        pa_put_real(map, "log_reward", s->oracle.logs[ranks[i]]);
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
        shares[i] =
            (share){pa_exact_target(exact, i), exact->mass[exact->objects[i]], exact->objects[i]};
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

/* Both write null for NaN, which stands for what is not known, and for a limit that is none. */
static void put_figure(pullarm_value *map, const char *key, double figure) {
    if (!isfinite(figure))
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

/* One answer for each object is not the target of a noisy reward. */
static bool is_exact(const pullarm_flow_sampler *s) {
    return s->exact.rewarded && !s->oracle.noisy;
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
    return is_exact(s) ? count : NAN;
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

/* `estimate` is NULL where there is none. */
static void describe_target(const pullarm_flow_sampler *s, size_t condition,
                            const pa_flow_estimate *estimate, pullarm_value *map) {
    const pa_exact_figures exact =
        is_exact(s) ? s->exact.figures[condition] : (pa_exact_figures){NAN, NAN, NAN};
    const pa_flow_target *target = &s->conditions.targets[condition];
    put_figure(map, "log_z", target->best > -INFINITY ? target->log_z : NAN);
    put_figure(map, "true_log_z", exact.log_z);
    put_figure(map, "tv", exact.tv);
    put_figure(map, "jsd", exact.jsd);
    map = pa_put_new(map, "estimate", estimate ? PULLARM_MAP : PULLARM_NULL);
    if (!estimate)
        return;
    pa_put_integer(map, "trajectories", (int64_t)estimate->trajectories);
    put_figure(map, "log_z", estimate->log_z);
    put_figure(map, "log_z_low", estimate->low);
    put_figure(map, "log_z_high", estimate->high);
    put_figure(map, "log_z_seen", estimate->seen);
    put_figure(map, "elbo", estimate->elbo);
    put_figure(map, "ess", estimate->ess);
    put_figure(map, "trajectory_tv", estimate->trajectory_tv);
}

/* With conditions the whole has their mean distances, the best object of each, and no log Z. */
static pullarm_status describe_targets(const pullarm_flow_sampler *s,
                                       const pa_flow_estimate *estimates, pullarm_value *results) {
    const size_t best_count = pa_get_size(s->train, "best_count");
    if (!s->conditions.stages) {
        describe_target(s, 0, estimates, results);
        pa_put_new(results, "conditions", PULLARM_NULL);
        return describe_best(s, 0, best_count, pa_put_new(results, "best", PULLARM_LIST));
    }
    put_figure(results, "log_z", NAN);
    put_figure(results, "true_log_z", NAN);
    put_figure(results, "tv", is_exact(s) ? s->exact.tv : NAN);
    put_figure(results, "jsd", is_exact(s) ? s->exact.jsd : NAN);
    pa_put_new(results, "estimate", PULLARM_NULL);
    pullarm_value *list = pa_put_new(results, "conditions", PULLARM_LIST);
    pullarm_value *best = pa_put_new(results, "best", PULLARM_LIST);
    for (size_t c = 0; c < s->conditions.count; c++) {
        pullarm_value *map = pa_put_new(list, NULL, PULLARM_MAP);
        PA_TRY(pa_conditions_describe(&s->conditions, c, pa_put_new(map, "given", PULLARM_LIST)));
        describe_target(s, c, estimates ? &estimates[c] : NULL, map);
        PA_TRY(describe_best(s, c, best_count, pa_put_new(map, "best", PULLARM_LIST)));
        PA_TRY(describe_best(s, c, c < best_count, best));
    }
    return PULLARM_OK;
}

/* A table that was read from a file is told by its path. */
static void put_without_rows(pullarm_value *parent, const char *key, const pullarm_value *value) {
    if (value->count == 0) {
        pa_put_copy(parent, key, value);
        return;
    }
    const bool from_file = pa_is(value, "type", "table") && pa_has(value, "path");
    pullarm_value *copy = pa_put_new(parent, key, value->type);
    for (size_t i = 0; i < value->count; i++) {
        const pullarm_value *item = value->items[i];
        if (from_file &&
            (item == pa_member(value, "objects") || item == pa_member(value, "values")))
            pa_put_new(copy, item->key, PULLARM_NULL);
        else
            put_without_rows(copy, item->key, item);
    }
}

static void give_caveats(const pullarm_flow_sampler *s, const pullarm_observer *observer) {
    size_t barren = 0;
    for (size_t c = 0; s->tally.iterations && c < s->conditions.count; c++)
        barren += s->conditions.targets[c].best == -INFINITY;
    if (s->oracle.noisy)
        pa_notice(observer,
                  "the reward is noisy, so objects are drawn by the mean of their answers so "
                  "far, and there are neither exact figures nor limits");
    if (s->may_be_stale)
        pa_notice(observer, "saved rewards are used, and not all were asked again: if the reward "
                            "was edited since, these results may be for the old one");
    if (barren)
        pa_notice(observer,
                  "every reward in training was 0%s, so nothing was learned; give objects "
                  "that have one as `data`",
                  barren < s->conditions.count ? " under the conditions that have no log Z" : "");
    if (s->annealing.exponent < 1)
        pa_notice(observer,
                  "training has not finished annealing: the sampler draws by the reward "
                  "to the power %.2g",
                  s->annealing.exponent);
}

static pullarm_status describe(pullarm_flow_sampler *s, const pullarm_observer *observer,
                               pa_flow_estimate *estimates, double *log_zs,
                               pullarm_value *results) {
    PA_TRY(pa_sampler_measure(s, observer));
    PA_TRY(pa_exact_reward(&s->exact, &s->oracle, observer));
    if (is_exact(s))
        pa_exact_compare(&s->exact);
    else if (!s->oracle.noisy)
        PA_TRY(pa_sampler_estimate(s, observer, estimates));
    if (s->oracle.noisy)
        pa_flow_replay_rerank(&s->replay);
    for (size_t c = 0; c < s->conditions.count; c++)
        log_zs[c] = is_exact(s) ? s->exact.figures[c].log_z : estimates[c].log_z;
    const bool estimated =
        !is_exact(s) && !s->oracle.noisy && pa_get_size(s->train, "estimate_trajectories") > 0;
    const double queries = (double)(s->oracle.queries + s->oracle.rechecks);
    give_caveats(s, observer);

    pa_put_integer(results, "trajectories", (int64_t)s->tally.trajectories);
    pa_put_integer(results, "iterations", (int64_t)s->tally.iterations);
    put_count(results, "queries", s->oracle.counts ? queries : NAN);
    pa_put_real(results, "seconds", s->tally.seconds);
    put_figure(results, "loss", s->point_count ? s->curve[s->point_count - 1].loss : NAN);
    put_count(results, "object_count", s->exact.listed ? (double)s->exact.count : NAN);
    put_count(results, "modes_found", counts_modes(s) ? (double)s->modes.count : NAN);
    put_count(results, "mode_count", count_all_modes(s));
    PA_TRY(describe_targets(s, estimated ? estimates : NULL, results));
    pullarm_value *coverage =
        pa_put_new(results, "coverage", s->oracle.noisy ? PULLARM_NULL : PULLARM_MAP);
    if (!s->oracle.noisy)
        PA_TRY(pa_sampler_check_coverage(s, log_zs, observer, coverage));
    put_without_rows(results, "spec", s->spec);
    describe_curve(s, pa_put_new(results, "curve", PULLARM_LIST));
    pullarm_value *distribution =
        pa_put_new(results, "distribution", is_exact(s) ? PULLARM_LIST : PULLARM_NULL);
    return is_exact(s) ? describe_distribution(s, distribution) : PULLARM_OK;
}

pullarm_status pullarm_flow_sampler_describe(pullarm_flow_sampler *sampler,
                                             const pullarm_observer *observer,
                                             pullarm_value **results) {
    PA_REQUIRE(sampler && results);
    pullarm_observer watcher;
    PA_TRY(pa_observer_read(&watcher, observer));
    pullarm_value *map = pa_flow_results_new("flow train");
    pa_flow_estimate *estimates = pa_allocate(sampler->conditions.count, sizeof *estimates);
    double *log_zs = pa_allocate(sampler->conditions.count, sizeof *log_zs);
    const pullarm_status status = estimates && log_zs
                                      ? describe(sampler, &watcher, estimates, log_zs, map)
                                      : PULLARM_NO_MEMORY;
    PA_FREE_ALL(estimates, log_zs);
    return pa_flow_results_finish(status, map, results);
}
