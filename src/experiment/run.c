/* Plays a plan's runs over the thread pool. */
#include "base/memory.h"
#include "experiment/plan.h"
#include "experiment/results.h"

#include <inttypes.h>

typedef struct runner {
    const pa_plan *plan;
    pullarm_results *results;
} runner;

static pullarm_status play_run(void *user, size_t index, pa_pool *pool) {
    const runner *self = user;
    const pa_plan *plan = self->plan;
    const pa_entrant *entrant = &plan->entrants[index / plan->seeds];
    pa_run *run = &self->results->runs[index];
    pullarm_dataset *drawn = NULL;
    pullarm_status status =
        plan->redraw ? pa_dataset_redraw(plan->dataset, run->seed, &drawn) : PULLARM_OK;
    pa_game game = {.dataset = drawn ? drawn : plan->dataset,
                    .protocol = plan->protocol,
                    .seed = run->seed,
                    .pool = pool};
    if (!status)
        status = pa_entrant_create(entrant, game.dataset, run->seed, &game.policy);
    if (!status) {
        status = pa_play(&game, &run->record);
        status = PA_WITHIN(status, "%s, seed %" PRIu64, entrant->label, run->seed);
    }
    pullarm_policy_destroy(game.policy);
    pullarm_dataset_destroy(drawn);
    return status;
}

static pullarm_status describe_entrant(const pa_plan *plan, const pa_entrant *entrant,
                                       pullarm_value *entry) {
    const pa_schema schema = pa_registry_schema(&pa_policies, &entrant->type->component);
    pullarm_value *options;
    PA_TRY(pa_options_resolve(&schema, entrant->options, &options));
    if (!pa_member(entrant->options, "seed"))
        pa_remove(options, "seed");
    pa_put_string(entry, "dataset", plan->dataset->name);
    pa_put_string(entry, "policy", entrant->label);
    pa_put_string(entry, "type", entrant->type->component.name);
    pa_put(entry, "options", options);
    pa_put_integer(entry, "rounds", (int64_t)plan->protocol.rounds);
    pa_put_integer(entry, "arms", (int64_t)plan->dataset->shape.arms);
    return pa_value_status(entry);
}

static pullarm_status play_plan(const pa_plan *plan, const pullarm_observer *observer,
                                pullarm_results *results) {
    results->entries = pa_value_new(PULLARM_LIST);
    PA_TRY(PA_ALLOC(results->runs, plan->entrant_count * plan->seeds));
    for (size_t i = 0; i < plan->entrant_count; i++) {
        pullarm_value *entry = pa_put_new(results->entries, NULL, PULLARM_MAP);
        PA_TRY(describe_entrant(plan, &plan->entrants[i], entry));
        for (size_t s = 0; s < plan->seeds; s++)
            results->runs[results->run_count++] =
                (pa_run){.entry = entry, .seed = plan->first_seed + s};
    }
    PA_TRY(pa_pool_run(&(pa_work){.count = results->run_count,
                                  .jobs = pa_get_size(plan->settings, "jobs"),
                                  .task = play_run,
                                  .user = &(runner){plan, results},
                                  .observer = observer,
                                  .name = "rounds",
                                  .units = pa_times(results->run_count, plan->protocol.rounds)}));
    const char *folder = pa_get_string(plan->settings, "out");
    return folder ? pa_results_store(results, folder) : PULLARM_OK;
}

pullarm_status pullarm_run(const pullarm_value *settings, const pullarm_dataset *dataset,
                           const pullarm_observer *observer, pullarm_results **results) {
    PA_REQUIRE(results);
    *results = NULL;
    pullarm_observer watcher = {0};
    if (observer)
        PA_TRY(PA_STRUCT_READ(watcher, observer));
    pa_plan plan;
    pullarm_status status = pa_plan_make(settings, dataset, &watcher, &plan);
    if (!status)
        status = PA_ALLOC(*results, 1);
    if (!status)
        status = play_plan(&plan, &watcher, *results);
    pa_plan_free(&plan);
    if (status) {
        pullarm_results_destroy(*results);
        *results = NULL;
    }
    return status;
}
