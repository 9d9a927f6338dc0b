#include "experiment/plan.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "experiment/encoders.h"
#include "experiment/results.h"
#include "experiment/settings.h"
#include "io/folder.h"

#include <string.h>

enum { MAX_RUNS = 10000000, MAX_SHARDS = 1000000 };

static pullarm_status resolve_in_place(const pa_schema *schema, pullarm_value *spec,
                                       const char *key) {
    pullarm_value *resolved;
    PA_TRY(pa_options_resolve(schema, pa_member(spec, key), &resolved));
    return pa_put(spec, key, resolved) ? PULLARM_OK : PULLARM_NO_MEMORY;
}

/* All that needs no dataset, so that a slip is named before any time goes on loading. */
static pullarm_status check_options(pa_entrant *entrant) {
    PA_TRY(pa_entrant_name_encoder(entrant));
    PA_TRY(resolve_in_place(&(pa_schema){"run", {pa_run_settings.family}}, entrant->spec, "run"));
    const pullarm_value *rules = pa_member(entrant->spec, "run");
    if (pa_get_size(rules, "feedback_delay") % pa_get_size(rules, "forward_batch_size") != 0)
        return PA_INVALID("forward_batch_size is %zu; it must divide feedback_delay, which is %zu",
                          pa_get_size(rules, "forward_batch_size"),
                          pa_get_size(rules, "feedback_delay"));
    pullarm_policy *policy;
    PA_TRY(pullarm_policy_create(entrant->type->component.name, pa_member(entrant->spec, "policy"),
                                 &policy));
    pullarm_policy_destroy(policy);
    if (!entrant->dataset_type)
        return PULLARM_OK;
    const pa_schema schema = pa_registry_schema(&pa_datasets, &entrant->dataset_type->component);
    pullarm_value *resolved;
    PA_TRY(pa_options_resolve(&schema, pa_member(entrant->spec, "dataset"), &resolved));
    pullarm_value_destroy(resolved);
    return PULLARM_OK;
}

static pullarm_status read_shard(pullarm_experiment *plan) {
    const char *text =
        pa_has(plan->settings, "shard") ? pa_get_string(plan->settings, "shard") : "1/1";
    const char *slash = strchr(text, '/');
    int64_t shard = 0;
    int64_t shards = 0;
    if (!slash || !pa_parse_integer(text, (size_t)(slash - text), &shard) ||
        !pa_parse_integer(slash + 1, strlen(slash + 1), &shards) || shard < 1 || shard > shards ||
        shards > MAX_SHARDS)
        return PA_INVALID("shard is '%.40s'; it must be I/N with I from 1 to N, as in 2/8", text);
    plan->shard = (size_t)shard - 1;
    plan->shards = (size_t)shards;
    return PULLARM_OK;
}

static pullarm_status check_settings(pullarm_experiment *plan, bool dataset_is_open) {
    PA_TRY(pa_plan_sweep(plan, dataset_is_open));
    PA_TRY(read_shard(plan));
    if (plan->entrant_count * pa_get_size(plan->settings, "seeds") > MAX_RUNS)
        return PA_INVALID("these settings make over %d runs, which is the limit", MAX_RUNS);
    for (size_t i = 0; i < plan->entrant_count; i++)
        PA_TRY(check_options(&plan->entrants[i]));
    return PULLARM_OK;
}

static pullarm_status check_labels(const pullarm_experiment *plan) {
    uint64_t *names;
    PA_TRY(PA_ALLOC(names, plan->entrant_count));
    const pullarm_value *twice = NULL;
    for (size_t i = 0; i < plan->entrant_count && !twice; i++) {
        names[i] = pa_entry_of(plan->entrants[i].about).name;
        for (size_t j = 0; j < i; j++)
            twice = names[j] == names[i] ? plan->entrants[i].about : twice;
    }
    free(names);
    if (twice)
        return PA_INVALID(
            "%s on %s is listed twice; labels tell two apart, as in first=%s,second=%s",
            pa_get_string(twice, "policy"), pa_get_string(twice, "problem"),
            pa_get_string(twice, "type"), pa_get_string(twice, "type"));
    return PULLARM_OK;
}

/* The results are held until the end, so a sweep that would outgrow the memory must not start. */
static pullarm_status check_room(const pullarm_experiment *plan) {
    enum { BESIDES_THE_CURVE = 2000 }; /* the run's record, and its line of JSON */
    double bytes = 0;
    for (const pa_entrant *e = plan->entrants; e < plan->entrants + plan->entrant_count; e++)
        bytes += pa_get_real(e->settings, "seeds") *
                 (double)(e->protocol.points * sizeof(pa_point) +
                          e->dataset->shape.arms * sizeof(uint64_t) + BESIDES_THE_CURVE);
    const pullarm_status status = pa_memory_check(bytes / (double)plan->shards, "holding them");
    return PA_WITHIN(status, "too many seeds or curve_points for one shard");
}

/* For "save" and "log", which both keep something of the best policy. A place that cannot be
 * written is found now, not after the runs. */
static pullarm_status check_output(const pullarm_experiment *plan, const char *key) {
    const char *path = pa_get_string(plan->settings, key);
    if (!path)
        return PULLARM_OK;
    const uint64_t problem = pa_entry_of(plan->entrants->about).problem;
    for (size_t i = 0; i < plan->entrant_count; i++)
        if (plan->shards > 1 || pa_entry_of(plan->entrants[i].about).problem != problem)
            return PA_INVALID("%s keeps the best policy for one dataset, so it goes with neither "
                              "several datasets nor shards",
                              key);
    const char *table = pa_get_string(plan->entrants->dataset->options, "path");
    if (table && pa_same_file(path, table))
        return PA_INVALID("%s: writing to %s would replace the table", key, path);
    pa_atomic_file trial;
    PA_TRY(pa_atomic_open(&trial, path));
    pa_atomic_abandon(&trial);
    return PULLARM_OK;
}

static pullarm_status make(pullarm_experiment *plan, const pullarm_value *settings,
                           const pullarm_dataset *dataset, const pullarm_observer *observer) {
    PA_TRY(pa_settings_read(settings, observer, &plan->blocks));
    plan->settings = plan->blocks->items[0];
    const char *file = pa_settings_file(settings);
    const pullarm_status status = check_settings(plan, dataset != NULL);
    PA_TRY(file ? PA_WITHIN(status, "%s", file) : status);
    if (pa_has(plan->settings, "out"))
        PA_TRY(pa_folder_claim(pa_get_string(plan->settings, "out"), "run"));
    for (pa_entrant *each = plan->entrants; each < plan->entrants + plan->entrant_count; each++) {
        pa_loaded *loaded;
        PA_TRY(pa_plan_load(plan, each, dataset, observer, &loaded));
        PA_TRY(pa_entrant_fit(each, loaded, observer));
        PA_TRY(pa_entrant_encode(plan, each, observer));
    }
    PA_TRY(check_labels(plan));
    PA_TRY(check_room(plan));
    const char *log = pa_get_string(plan->settings, "log");
    if (log && pa_is(plan->settings, "save", log))
        return PA_INVALID("save and log both name %s; each needs a file of its own", log);
    PA_TRY(check_output(plan, "log"));
    return check_output(plan, "save");
}

pullarm_status pullarm_experiment_create(const pullarm_value *settings,
                                         const pullarm_dataset *dataset,
                                         const pullarm_observer *observer,
                                         pullarm_experiment **experiment) {
    pullarm_observer watcher;
    PA_REQUIRE(experiment);
    *experiment = NULL;
    PA_TRY(pa_observer_read(&watcher, observer));
    PA_TRY(PA_ALLOC(*experiment, 1));
    const pullarm_status status = make(*experiment, settings, dataset, &watcher);
    if (status) {
        pullarm_experiment_destroy(*experiment);
        *experiment = NULL;
    }
    return status;
}

void pullarm_experiment_destroy(pullarm_experiment *experiment) {
    if (!experiment)
        return;
    for (size_t i = 0; i < experiment->entrant_count; i++) {
        pullarm_value_destroy(experiment->entrants[i].spec);
        pullarm_value_destroy(experiment->entrants[i].about);
        pullarm_dataset_destroy(experiment->entrants[i].embeddings);
    }
    for (size_t i = 0; i < experiment->loaded_count; i++)
        pullarm_dataset_destroy(experiment->loaded[i].opened);
    pullarm_value_destroy(experiment->blocks);
    free(experiment->entrants);
    free(experiment->loaded);
    free(experiment);
}
