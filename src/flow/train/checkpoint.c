/* A sampler in a file: its spec, then all that training has changed. */
#include "flow/train/sampler.h"

#include "base/file.h"

#include <math.h>
#include <string.h>

#define STORE_KIND "sampler"
enum { STORE_FORMAT = 1 };

static size_t room_for(const pa_store *store, size_t size) {
    return store->loading ? (size_t)(store->end - store->at) / size : SIZE_MAX;
}

static void transfer_curve(pullarm_flow_sampler *s, pa_store *store) {
    pa_store_size(store, &s->point_count, room_for(store, sizeof *s->curve));
    if (pa_store_try(store, PA_RESERVE(s->curve, s->point_capacity, s->point_count)))
        PA_STORE_ARRAY(store, s->curve, s->point_count);
    for (size_t i = 0; i < s->point_count && store->status == PULLARM_OK; i++)
        pa_store_check(store, s->curve[i].trajectories <= s->tally.trajectories);
}

static void transfer_modes(pa_set *modes, pa_store *store) {
    size_t count = modes->count;
    pa_store_size(store, &count, room_for(store, sizeof(double)));
    for (size_t i = 0, index; i < count && store->status == PULLARM_OK; i++) {
        double hash = store->loading ? 0 : *pa_set_at(modes, i);
        PA_STORE(store, hash);
        if (store->loading)
            pa_store_try(store, pa_set_add(modes, &hash, &index));
    }
}

static void transfer(pullarm_flow_sampler *s, pa_store *store) {
    PA_STORE(store, s->tally);
    pa_store_check(store, s->tally.iterations <= s->tally.trajectories &&
                              s->tally.trajectories <= (uint64_t)1e15);
    PA_STORE(store, s->model.log_scale);
    PA_STORE(store, s->lesson.log_z);
    pa_network_transfer(&s->model.network, store);
    pa_adam_transfer(&s->adam, &s->model.network, store);
    pa_elite_transfer(&s->elite, store);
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
    pa_store_flag(&store, &(bool){pa_flow_has_functions(sampler->spec)});
    transfer(sampler, &store);
    char *bytes;
    size_t length;
    PA_TRY(pa_store_end_save(&store, &bytes, &length));
    const pullarm_status status = pa_file_write(path, bytes, length);
    free(bytes);
    return status;
}

/* How long to train and how to report leave the trajectories and the updates as they were. */
static bool may_change(const char *path) {
    static const char *const paths[] = {"train.trajectories", "train.cache_size",
                                        "train.max_states", "train.estimate_trajectories",
                                        "train.checkpoint_seconds"};
    for (size_t i = 0; i < PA_COUNT(paths); i++)
        if (strcmp(path, paths[i]) == 0)
            return true;
    return false;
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
    if (!maps && !lists)
        return may_change(path) ? PULLARM_OK : compare_as_json(saved, given, path);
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

static pullarm_status rebuild(const pullarm_value *saved, bool functions,
                              const pullarm_value *given, pullarm_flow_sampler **sampler) {
    if (!given && functions)
        return PA_INVALID("it was trained with functions of your own, which a file cannot hold; "
                          "load it in your program, and pass its environment and reward");
    PA_TRY(pa_flow_spec_check(saved));
    pullarm_value *spec;
    PA_TRY(pa_value_copy(given ? given : saved, &spec));
    if (spec->type == PULLARM_MAP && !pa_member(spec, "train") && pa_has(saved, "train"))
        pa_put_copy(spec, "train", pa_member(saved, "train"));
    pullarm_status status = pa_value_status(spec);
    if (status == PULLARM_OK)
        status = pullarm_flow_sampler_create(spec, sampler);
    pullarm_value_destroy(spec);
    return status ? status : compare(saved, (*sampler)->spec, "");
}

/* A reward in float32 may round differently in another batch. Without a cache it may be noisy. */
static pullarm_status check_reward(pullarm_flow_sampler *s, const double *object, double before) {
    double now = before;
    if (s->oracle.limit > 0)
        PA_TRY(pa_oracle_ask(&s->oracle, 1, object, &now));
    if (fabs(now - before) <= 1e-3 * fmax(1, fabs(before)))
        return PULLARM_OK;
    return pa_flow_blame(s->env, object,
                         PA_INVALID("the reward was %.6g and is now %.6g; if it is meant to be "
                                    "noisy, set cache_size to 0",
                                    exp(before), exp(now)));
}

static pullarm_status check_reachable(pullarm_flow_sampler *s, const double *object) {
    pa_batch_clear(&s->batch);
    pullarm_status status =
        pa_batch_retrace(&s->batch, 1, object, pa_rng_from(0, "flow resumption"), 0);
    if (status == PULLARM_OK)
        status = pa_batch_score(&s->batch);
    if (status != PULLARM_INVALID)
        return status;
    return pa_flow_blame(s->env, object, PA_INVALID("the rules no longer lead there"));
}

/* A file holds no code, but its best objects and its probes can show that the code has changed. */
static pullarm_status check_functions(pullarm_flow_sampler *sampler) {
    enum { MOST_OBJECTS = 10 };
    const pa_elite *elite = &sampler->elite;
    for (size_t i = 0; sampler->has_own_code && i < PA_MIN(elite->count, MOST_OBJECTS); i++) {
        PA_TRY(check_reward(sampler, pa_elite_object(elite, i), elite->ranks[i].log_reward));
        PA_TRY(check_reachable(sampler, pa_elite_object(elite, i)));
    }
    return pa_probes_replay(&sampler->probes, sampler->env);
}

static pullarm_status load(const pa_text *file, const pullarm_value *spec,
                           pullarm_flow_sampler **sampler) {
    pa_store store;
    pullarm_value *saved = NULL;
    bool functions = false;
    PA_TRY(pa_store_begin_load(&store, STORE_KIND, STORE_FORMAT, file->data, file->length));
    pa_store_value(&store, &saved);
    pa_store_flag(&store, &functions);
    if (store.status == PULLARM_OK)
        pa_store_try(&store, rebuild(saved, functions, spec, sampler));
    if (store.status == PULLARM_OK && *sampler)
        transfer(*sampler, &store);
    pullarm_value_destroy(saved);
    PA_TRY(pa_store_end_load(&store));
    return *sampler ? check_functions(*sampler) : PULLARM_OK;
}

pullarm_status pullarm_flow_sampler_load(const char *path, const pullarm_value *spec,
                                         pullarm_flow_sampler **sampler) {
    PA_REQUIRE(path && sampler);
    *sampler = NULL;
    pa_text file = {0};
    pullarm_status status = pa_file_read(path, (size_t)1 << 34, &file);
    if (status == PULLARM_OK) {
        status = load(&file, spec, sampler);
        status = PA_WITHIN(status, "%s", path);
    }
    pa_text_free(&file);
    if (status) {
        pullarm_flow_sampler_destroy(*sampler);
        *sampler = NULL;
    }
    return status;
}
