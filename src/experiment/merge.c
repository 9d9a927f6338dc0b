/* Puts the results of shards, or of separate experiments, together. */
#include "base/memory.h"
#include "base/notes.h"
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

/* Results that are being put together, and the observer whose notices they keep. */
typedef struct gathering {
    pullarm_observer watcher;
    pa_notes notes;
    const pullarm_observer *observer;
    pullarm_results *results;
} gathering;

static pullarm_status begin(gathering *self, const pullarm_observer *observer) {
    *self = (gathering){0};
    PA_TRY(pa_observer_read(&self->watcher, observer));
    PA_TRY(pa_results_create(&self->results));
    self->observer = pa_notes_keep(&self->notes, &self->watcher, self->results->passing_notes);
    return PULLARM_OK;
}

static pullarm_status settle(const gathering *self) {
    PA_TRY(pa_results_settle(self->results));
    if (self->results->run_count == 0)
        return PA_INVALID("there is no finished run to report on");
    const size_t missing = count_missing(self->results);
    if (missing)
        pa_notice(self->observer, "%zu runs are missing: is a shard absent, or unfinished?",
                  missing);
    pa_note_mixed_builds(self->results, self->observer);
    return pa_value_status(self->results->passing_notes);
}

/* Hands the results over, or destroys them after a failure. */
static pullarm_status conclude(const gathering *self, pullarm_status status,
                               pullarm_results **results) {
    if (!status)
        status = settle(self);
    if (status)
        pullarm_results_destroy(self->results);
    *results = status ? NULL : self->results;
    return status;
}

static pullarm_status read_folder(const char *folder, const pullarm_observer *observer,
                                  pullarm_results *results) {
    char runs[PA_PATH_SIZE];
    PA_REQUIRE(folder);
    PA_TRY(pa_path_join(runs, folder, "runs"));
    if (!pa_is_folder(runs))
        return PA_INVALID("%s is not a folder of runs, as `run` makes when given one. Those of "
                          "`llm` are merged by its setting `merge`. Other jobs' folders are not "
                          "merged, and are drawn only once finished",
                          folder);
    return pa_journals_read(folder, PA_ALL_ENTRIES, observer, results);
}

pullarm_status pullarm_results_load(const char *const *folders, size_t count,
                                    const pullarm_observer *observer, pullarm_results **results) {
    PA_REQUIRE(folders);
    PA_REQUIRE(results);
    gathering self;
    pullarm_status status = begin(&self, observer);
    for (size_t i = 0; i < count && !status; i++)
        status = read_folder(folders[i], self.observer, self.results);
    return conclude(&self, status, results);
}

pullarm_status pullarm_results_merge(const char *const *bytes, const size_t *lengths, size_t count,
                                     const pullarm_observer *observer, pullarm_results **results) {
    PA_REQUIRE(bytes);
    PA_REQUIRE(lengths);
    PA_REQUIRE(results);
    gathering self;
    pullarm_status status = begin(&self, observer);
    for (size_t i = 0; i < count && !status; i++)
        status = pa_journal_parse(bytes[i], lengths[i], self.results);
    return conclude(&self, status, results);
}
