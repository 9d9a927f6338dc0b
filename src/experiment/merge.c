/* Puts the results of shards, or of separate experiments, together. */
#include "base/memory.h"
#include "experiment/journal.h"
#include "pullarm/private.h"

#include <string.h>

void pa_note_mixed_builds(const pullarm_results *results, const pullarm_observer *observer) {
    for (size_t i = 1; i < results->run_count; i++) {
        const pa_run *a = results->runs;
        const pa_run *b = &results->runs[i];
        if (strcmp(a->version, b->version) != 0 ||
            strcmp(a->instruction_set, b->instruction_set) != 0) {
            pa_notice(observer,
                      "these runs come from different builds, %s on %s and %s on %s, which may "
                      "round or choose differently",
                      a->version, a->instruction_set, b->version, b->instruction_set);
            return;
        }
    }
}

static size_t count_missing(const pullarm_results *results) {
    size_t missing = 0;
    for (const pa_entry *e = results->entries; e < results->entries + results->entry_count; e++)
        missing += (e->beaten ? 0 : e->seeds) + (e->family ? e->seeds : 0);
    for (const pa_run *run = results->runs; run < results->runs + results->run_count; run++) {
        const pa_entry *entry = &results->entries[run->entry];
        const uint64_t first = entry->first_seed + (run->tuning ? PA_TUNING_OFFSET : 0);
        missing -= run->seed - first < entry->seeds && (!run->tuning || entry->family);
    }
    return missing;
}

/* Hands the results over, or destroys them after a failure. */
static pullarm_status conclude(pullarm_status status, const pullarm_observer *observer,
                               pullarm_results **results) {
    if (!status)
        status = pa_results_settle(*results);
    if (!status && (*results)->run_count == 0)
        status = PA_INVALID("there is no finished run to report on");
    if (status) {
        pullarm_results_destroy(*results);
        *results = NULL;
        return status;
    }
    const size_t missing = count_missing(*results);
    if (missing)
        pa_notice(observer, "%zu runs are missing: is a shard absent, or unfinished?", missing);
    pa_note_mixed_builds(*results, observer);
    return PULLARM_OK;
}

static pullarm_status read_folder(const char *folder, const pullarm_observer *observer,
                                  pullarm_results *results) {
    char runs[PA_PATH_SIZE];
    PA_REQUIRE(folder);
    PA_TRY(pa_path_join(runs, folder, "runs"));
    if (!pa_is_folder(runs))
        return PA_INVALID("%s is not a folder of runs, as `pullarm run --out DIR` makes. Other "
                          "commands' folders are not merged, and are drawn only once finished",
                          folder);
    return pa_journals_read(folder, PA_ALL_ENTRIES, observer, results);
}

pullarm_status pullarm_results_load(const char *const *folders, size_t count,
                                    const pullarm_observer *observer, pullarm_results **results) {
    pullarm_observer watcher;
    PA_REQUIRE(folders);
    PA_REQUIRE(results);
    PA_TRY(pa_observer_read(&watcher, observer));
    PA_TRY(PA_ALLOC(*results, 1));
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = read_folder(folders[i], &watcher, *results);
    return conclude(status, &watcher, results);
}

pullarm_status pullarm_results_merge(const char *const *bytes, const size_t *lengths, size_t count,
                                     const pullarm_observer *observer, pullarm_results **results) {
    pullarm_observer watcher;
    PA_REQUIRE(bytes);
    PA_REQUIRE(lengths);
    PA_REQUIRE(results);
    PA_TRY(pa_observer_read(&watcher, observer));
    PA_TRY(PA_ALLOC(*results, 1));
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; i < count && !status; i++)
        status = pa_journal_parse(bytes[i], lengths[i], *results);
    return conclude(status, &watcher, results);
}
