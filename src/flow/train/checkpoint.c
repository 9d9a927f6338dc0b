/* A sampler in a file: its spec, then all that training has changed. */
#include "flow/train/sampler.h"

#include "base/file.h"

#include <math.h>
#include <string.h>

#define STORE_KIND "sampler"
enum { STORE_FORMAT = 2 };

static void transfer_curve(pullarm_flow_sampler *s, pa_store *store) {
    pa_store_size(store, &s->point_count, pa_store_room(store, sizeof *s->curve));
    if (pa_store_try(store, PA_RESERVE(s->curve, s->point_capacity, s->point_count)))
        PA_STORE_ARRAY(store, s->curve, s->point_count);
    for (size_t i = 0; i < s->point_count && store->status == PULLARM_OK; i++)
        pa_store_check(store, s->curve[i].trajectories <= s->tally.trajectories);
}

static void transfer_modes(pa_set *modes, pa_store *store) {
    size_t count = modes->count;
    pa_store_size(store, &count, pa_store_room(store, sizeof(double)));
    for (size_t i = 0, index; i < count && store->status == PULLARM_OK; i++) {
        double hash = store->loading ? 0 : *pa_set_at(modes, i);
        PA_STORE(store, hash);
        if (store->loading)
            pa_store_try(store, pa_set_add(modes, &hash, &index));
    }
}

static void transfer_network(pullarm_flow_sampler *s, pa_store *store) {
    if (s->model.own) {
        pa_own_policy_transfer(&s->model, store);
        return;
    }
    pa_network_transfer(&s->model.network, store);
    pa_adam_transfer(&s->adam, &s->model.network, store);
}

/* Format 1 had one target, and of the objects seen only the best. */
static void load_first_format(pullarm_flow_sampler *s, pa_store *store) {
    struct {
        uint64_t iterations, trajectories;
        double seconds, m, v, window, loss_sum, log_reward_sum, log_scale, log_z;
    } old = {0};
    PA_STORE(store, old);
    s->tally = (struct pa_flow_tally){old.iterations,
                                      old.trajectories,
                                      old.seconds,
                                      old.window,
                                      old.loss_sum,
                                      .rewarded = old.window,
                                      .log_reward_sum = old.log_reward_sum};
    transfer_network(s, store);
    size_t count = 0;
    pa_store_size(store, &count, s->replay.room);
    pa_flow_target *target = s->conditions.targets;
    for (size_t i = 0, place = 0; i < count && store->status == PULLARM_OK; i++) {
        pa_oracle_load_text(&s->oracle, store, &place);
        if (pa_store_try(store, pa_flow_replay_reserve(&s->replay, 1)) &&
            pa_flow_replay_note(&s->replay, place, INFINITY, NAN))
            target->best = fmax(target->best, s->oracle.logs[place]);
    }
    if (old.iterations && count == 0)
        target->best = old.log_z; /* which is no less, for discrete objects */
    if (old.iterations)
        *target =
            (pa_flow_target){old.log_scale, 0,   old.m,    old.v, (double)old.iterations, old.log_z,
                             target->best,  NAN, -INFINITY};
}

static void transfer(pullarm_flow_sampler *s, pa_store *store) {
    if (store->loading && store->format == 1) {
        load_first_format(s, store);
    } else {
        PA_STORE(store, s->tally);
        PA_STORE(store, s->annealing);
        transfer_network(s, store);
        size_t conditions = s->conditions.count;
        pa_store_size(store, &conditions, PA_MOST_CONDITIONS);
        if (conditions != s->conditions.count)
            pa_store_try(store,
                         PA_INVALID("it was trained with %zu values of its conditions, not %zu",
                                    conditions, s->conditions.count));
        PA_STORE_ARRAY(store, s->conditions.targets, s->conditions.count);
        pa_flow_replay_transfer(&s->replay, store);
    }
    pa_store_check(store, s->tally.iterations <= s->tally.trajectories &&
                              s->tally.trajectories <= (uint64_t)1e15);
    transfer_curve(s, store);
    transfer_modes(&s->modes, store);
    if (pa_flow_has_functions(s->env->root.options))
        pa_probes_transfer(&s->probes, s->env, store);
}

pullarm_status pullarm_flow_sampler_save(pullarm_flow_sampler *sampler, const char *path) {
    PA_REQUIRE(sampler && path);
    pa_store store;
    pa_store_begin_save(&store, STORE_KIND, STORE_FORMAT);
    pa_store_value(&store, &sampler->spec);
    pa_store_flag(&store, &(bool){pa_flow_has_functions(pa_member(sampler->spec, "env")) ||
                                  pa_flow_has_functions(pa_member(sampler->spec, "reward"))});
    pa_store_value(&store, &sampler->implied);
    transfer(sampler, &store);
    char *bytes;
    size_t length;
    PA_TRY(pa_store_end_save(&store, &bytes, &length));
    const pullarm_status status = pa_file_write(path, bytes, length);
    free(bytes);
    return status;
}

static pullarm_status compare_as_json(const pullarm_value *saved, const pullarm_value *given,
                                      const char *path) {
    pa_text theirs = {0};
    pa_text ours = {0};
    pa_value_write(&theirs, saved);
    pa_value_write(&ours, given);
    pullarm_status status = theirs.failed || ours.failed ? PULLARM_NO_MEMORY : PULLARM_OK;
    if (status == PULLARM_OK && strcmp(theirs.data, ours.data) != 0)
        status =
            PA_INVALID("it was trained with %s = %.120s%s, not %.120s%s", path, theirs.data,
                       theirs.length > 120 ? "..." : "", ours.data, ours.length > 120 ? "..." : "");
    pa_text_free(&theirs);
    pa_text_free(&ours);
    return status;
}

/* Names the first setting in which two specs differ. An option that the file lacks is newer than
 * the file, and is let be. */
static pullarm_status compare(const pullarm_value *saved, const pullarm_value *given,
                              const char *path) {
    if (!saved)
        return PULLARM_OK;
    const bool maps = saved->type == PULLARM_MAP && given->type == PULLARM_MAP;
    const bool lists = saved->type == PULLARM_LIST && given->type == PULLARM_LIST &&
                       saved->count == given->count && saved->count && saved->items[0]->count;
    if (strncmp(path, "train.", 6) == 0 && pa_flow_option_may_change(path + 6))
        return PULLARM_OK;
    if (strcmp(strrchr(path, '.') ? strrchr(path, '.') : "", ".path") == 0 &&
        strncmp(path, "reward", 6) == 0)
        return PULLARM_OK; /* a table may move, if its rows stay */
    if (!maps && !lists)
        return compare_as_json(saved, given, path);
    for (size_t i = 0; i < given->count; i++) {
        const pullarm_value *item = given->items[i];
        char inner[256];
        if (maps)
            pa_format(inner, sizeof inner, "%s%s%s", path, *path ? "." : "", item->key);
        else
            pa_format(inner, sizeof inner, "%s.%zu", path, i);
        PA_TRY(compare(maps ? pa_member(saved, item->key) : saved->items[i], item, inner));
    }
    return PULLARM_OK;
}

/* What comes before the state of training. */
typedef struct sampler_heading {
    pullarm_value *spec, *implied;
    bool has_functions;
} sampler_heading;

/* Format 1 trained without what these options have brought since, and goes on without. */
static pullarm_status migrate_options(sampler_heading *heading) {
    PA_TRY(pullarm_value_parse(
        "{anneal: 0.0, local_search: 0.0, replay_size: 0, replay_by_error: 0.0, "
        "log_z_off_policy: true, hidden: [256, 256], huber: null, "
        "stage_weights: false, data: [], condition: null}",
        &heading->implied));
    pullarm_value *train = pa_member(heading->spec, "train");
    if (pullarm_value_type(train) != PULLARM_MAP)
        return PA_INVALID("it has no training options");
    if (!pa_has(train, "replay_batch_size")) {
        pa_remove(train, "replay_batch_size");
        pa_put_integer(heading->implied, "replay_batch_size",
                       (int64_t)((pa_find_size(train, "batch_size") + 3) / 4));
    }
    for (size_t i = 0; i < heading->implied->count; i++) {
        const pullarm_value *option = heading->implied->items[i];
        if (!pa_member(train, option->key))
            pa_put_copy(train, option->key, option);
    }
    PA_TRY(pa_value_status(heading->implied));
    return pa_value_status(train);
}

static void load_heading(pa_store *store, sampler_heading *heading) {
    pa_store_value(store, &heading->spec);
    pa_store_flag(store, &heading->has_functions);
    if (store->format > 1)
        pa_store_value(store, &heading->implied);
    else if (store->status == PULLARM_OK)
        pa_store_try(store, migrate_options(heading));
    pa_store_check(store, pullarm_value_type(heading->implied) == PULLARM_MAP);
}

/* The spec to build: the caller's or the file's, and in any case with training options, which are
 * the file's unless more than a policy is given. For the weights alone it has the file's options,
 * and a reward that costs nothing. */
static pullarm_status spec_to_build(const pullarm_value *saved, const pullarm_value *given,
                                    bool weights_only, pullarm_value **spec) {
    PA_TRY(pa_flow_spec_check(saved));
    PA_TRY(pa_value_copy(given ? given : saved, spec));
    if ((*spec)->type != PULLARM_MAP)
        return PULLARM_OK;
    const pullarm_value *train = pa_member(given, "train");
    const bool only_policy = pullarm_value_count(train) == 1 && pa_has(train, "policy");
    if ((weights_only || !train || only_policy) && pa_has(saved, "train"))
        pa_put_all(pa_put_copy(*spec, "train", pa_member(saved, "train")),
                   only_policy && !weights_only ? train : NULL);
    if (weights_only)
        pa_put_string(*spec, "reward", "uniform");
    return pa_value_status(*spec);
}

static pullarm_status rebuild(const sampler_heading *heading, const pullarm_value *given,
                              bool weights_only, pullarm_flow_sampler **sampler) {
    if (!given && heading->has_functions)
        return PA_INVALID("it was trained with functions of your own, which a file cannot hold; "
                          "load it in your program, and pass its environment and reward");
    pullarm_value *spec = NULL;
    pullarm_status status = spec_to_build(heading->spec, given, weights_only, &spec);
    if (status == PULLARM_OK)
        status = pa_sampler_build(spec, heading->implied, sampler);
    pullarm_value_destroy(spec);
    PA_TRY(status);
    if (weights_only)
        return compare(pa_member(heading->spec, "env"), pa_member((*sampler)->spec, "env"), "env");
    return compare(heading->spec, (*sampler)->spec, "");
}

/* A file holds no code, but its objects and its probes can show that the code has changed. */
static pullarm_status check_functions(pullarm_flow_sampler *s) {
    enum { MOST_RETRACED = 10 };
    /* A budget's checks wait for training, which saves their count. */
    s->unchecked = s->may_be_stale = pa_oracle_trusts_cache(&s->oracle);
    if (!pa_oracle_has_budget(&s->oracle))
        PA_TRY(pa_sampler_check_edits(s));
    for (size_t i = 0; s->has_own_code && i < PA_MIN(s->replay.ranked[0], MOST_RETRACED); i++) {
        const double *object = pa_set_at(&s->oracle.states, pa_flow_replay_ranks(&s->replay, 0)[i]);
        const pullarm_status status = pa_flow_check_reachable(s->env, object);
        if (status == PULLARM_INVALID)
            return pa_flow_blame(s->env, object, PA_INVALID("the rules no longer lead there"));
        PA_TRY(status);
    }
    return pa_probes_replay(&s->probes, s->env);
}

/* The final figures would spend it, to no purpose. */
static pullarm_status check_budget(const pullarm_flow_sampler *s, const pullarm_value *saved) {
    const pullarm_value *train = pa_member(saved, "train");
    const bool raised = pa_has(train, "max_queries") &&
                        (!pa_has(s->train, "max_queries") ||
                         pa_get_size(s->train, "max_queries") > pa_find_size(train, "max_queries"));
    if (raised && s->tally.trajectories >= pa_get_size(s->train, "trajectories"))
        return PA_INVALID(
            "its %llu trajectories are done, so a larger max_queries needs more trajectories too",
            (unsigned long long)s->tally.trajectories);
    return PULLARM_OK;
}

static pullarm_status read_sampler(const pa_text *file, const pullarm_value *spec,
                                   bool weights_only, pullarm_flow_sampler **sampler) {
    pa_store store;
    sampler_heading heading = {0};
    PA_TRY(pa_store_begin_load(&store, STORE_KIND, STORE_FORMAT, file->data, file->length));
    load_heading(&store, &heading);
    if (store.status == PULLARM_OK)
        pa_store_try(&store, rebuild(&heading, spec, weights_only, sampler));
    if (store.status == PULLARM_OK && *sampler)
        transfer(*sampler, &store);
    if (store.status == PULLARM_OK && *sampler)
        pa_store_try(&store, check_budget(*sampler, heading.spec));
    pullarm_value_destroy(heading.spec);
    pullarm_value_destroy(heading.implied);
    PA_TRY(pa_store_end_load(&store));
    return *sampler && !weights_only ? check_functions(*sampler) : PULLARM_OK;
}

static pullarm_status load(const char *path, const pullarm_value *spec, bool weights_only,
                           pullarm_flow_sampler **sampler) {
    *sampler = NULL;
    pa_text file = {0};
    pullarm_status status = pa_file_read(path, (size_t)1 << 34, &file);
    if (status == PULLARM_OK) {
        status = read_sampler(&file, spec, weights_only, sampler);
        status = PA_WITHIN(status, "%s", path);
    }
    pa_text_free(&file);
    if (status) {
        pullarm_flow_sampler_destroy(*sampler);
        *sampler = NULL;
    }
    return status;
}

pullarm_status pullarm_flow_sampler_load(const char *path, const pullarm_value *spec,
                                         pullarm_flow_sampler **sampler) {
    PA_REQUIRE(path && sampler);
    return load(path, spec, false, sampler);
}

pullarm_status pa_sampler_load_weights(const char *path, const pullarm_value *spec,
                                       pullarm_flow_sampler **sampler) {
    return load(path, spec, true, sampler);
}
