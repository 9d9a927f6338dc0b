#include "experiment/run.h"

#include "base/memory.h"
#include "base/notes.h"
#include "base/number.h"
#include "experiment/journal.h"
#include "io/manifest.h"
#include "offline/logs/writer.h"

#include <string.h>

typedef struct runner {
    const pullarm_experiment *plan;
    const pullarm_observer *observer;
    pa_notes lasting, passing; /* their notices also go into the results' two lists of notes */
    size_t part, parts;
    size_t dealt; /* runs so far, to whichever part */
    pullarm_results *results;
    pullarm_results *stored; /* what the folder held, under the same entries */
    size_t reused;
    pa_journal journal;

    pa_run *pending;
    size_t pending_count, pending_capacity;
    pullarm_policy **trained; /* by entrant: the first seed's, if one is to be saved */
} runner;

/* Leaves the policy, as far as it got, in *policy. */
static pullarm_status play(const pa_entrant *entrant, pa_run *run, pa_pool *pool,
                           pa_witness witness, bool saved, pullarm_policy **policy) {
    pullarm_dataset *drawn = NULL;
    if (entrant->redraw)
        PA_TRY(pa_dataset_redraw(entrant->dataset, run->seed, &drawn));
    const pullarm_dataset *dataset = drawn ? drawn : entrant->dataset;
    pullarm_status status = pa_entrant_create(entrant, dataset, run->seed, policy);
    if (!status && saved)
        status = pa_policy_keep_sketch(*policy);
    const pa_game game = {.dataset = dataset,
                          .policy = *policy,
                          .protocol = entrant->protocol,
                          .seed = run->seed,
                          .pool = pool,
                          .witness = witness};
    if (!status)
        status = pa_play(&game, &run->record);
    pullarm_dataset_destroy(drawn);
    return status;
}

static bool is_logged(const pullarm_experiment *plan, size_t entrant) {
    return plan->logs && plan->logs->holds(plan->entrants[entrant].settings);
}

/* A run's own failure is its result. Only what stops all runs is returned. */
static pullarm_status play_pending(void *user, size_t index, pa_pool *pool) {
    runner *self = user;
    pa_run *run = &self->pending[index];
    const pa_entrant *entrant = &self->plan->entrants[run->entry];
    const pa_run_logs *logs = self->plan->logs;
    const size_t number = run->seed - self->results->entries[run->entry].first_seed;
    const bool saved = self->trained && number == 0;
    pullarm_policy *policy = NULL;
    pullarm_status status = PULLARM_OK;
    run->status = is_logged(self->plan, run->entry)
                      ? logs->read(entrant->settings, &run->record)
                      : play(entrant, run, pool, (pa_witness){0}, saved, &policy);
    if (run->status) {
        run->failure = pa_copy_text(pullarm_last_error(), strlen(pullarm_last_error()));
        status = run->status == PULLARM_CANCELLED || !run->failure ? run->status : PULLARM_OK;
    } else if (policy && logs) {
        status = logs->write(entrant->settings, number, policy, &run->record);
    }
    if (saved && !run->status)
        self->trained[run->entry] = policy;
    else
        pullarm_policy_destroy(policy);
    return status ? status : pa_journal_add(&self->journal, run);
}

static pullarm_status queue(runner *self, size_t entry, uint64_t seed, bool tuning) {
    const char *instruction_set;
    PA_TRY(pullarm_instruction_set(&instruction_set));
    PA_TRY(PA_RESERVE(self->pending, self->pending_capacity, self->pending_count + 1));
    pa_run *run = &self->pending[self->pending_count++];
    *run = (pa_run){.entry = entry, .seed = seed, .tuning = tuning, .version = PULLARM_VERSION};
    pa_format(run->instruction_set, sizeof run->instruction_set, "%s", instruction_set);
    return PULLARM_OK;
}

/* A policy of another version may be another algorithm. So its runs stand if they are all there,
 * but are never averaged with new ones. */
static bool would_mix_versions(const runner *self, size_t entry, uint64_t first, bool tuning) {
    bool older = false;
    bool missing = false;
    for (uint64_t seed = first; seed < first + self->results->entries[entry].seeds; seed++) {
        const pa_run *stored = pa_results_find(self->stored, entry, seed, tuning);
        missing |= !stored || stored->status;
        older |= stored && pa_run_is_foreign(stored);
    }
    return older && missing;
}

/* For a run that was stored without it. Its rows are read again, but nothing is played. */
static pullarm_status add_best_arm(runner *self, pa_run *run) {
    const pa_entrant *entrant = &self->plan->entrants[run->entry];
    pullarm_dataset *drawn = NULL;
    if (entrant->redraw)
        PA_TRY(pa_dataset_redraw(entrant->dataset, run->seed, &drawn));
    uint32_t *order;
    pa_played_rows rows = {.dataset = drawn ? drawn : entrant->dataset,
                           .count = entrant->protocol.rounds,
                           .k = pa_entrant_k(entrant)};
    pullarm_status status =
        pa_row_order(rows.dataset, rows.count, entrant->protocol.sorted, run->seed, &order);
    rows.order = order;
    if (!status)
        status = pa_find_best_arm(rows, &run->record.best_arm);
    free(order);
    pullarm_dataset_destroy(drawn);
    PA_TRY(status);
    PA_TRY(pa_progress(self->observer, "reading stored runs", self->reused, 0));
    return pa_journal_add(&self->journal, run);
}

static pullarm_status take_or_queue(runner *self, size_t entry, uint64_t seed, bool tuning,
                                    bool mixing) {
    pa_run *stored = pa_results_find(self->stored, entry, seed, tuning);
    if (!stored || stored->status || is_logged(self->plan, entry) ||
        (mixing && pa_run_is_foreign(stored)))
        return queue(self, entry, seed, tuning);
    if (pa_run_lacks_best_arm(stored))
        PA_TRY(add_best_arm(self, stored));
    pa_run taken = *stored;
    stored->record = (pa_record){0};
    self->reused++;
    return pa_results_add_run(self->results, &taken);
}

static pullarm_status play_queue(runner *self, const char *name) {
    pa_work work = {.count = self->pending_count,
                    .jobs = pa_get_size(self->plan->settings, "jobs"),
                    .task = play_pending,
                    .user = self,
                    .observer = self->observer,
                    .name = name};
    for (size_t i = 0; i < work.count; i++)
        work.units += self->plan->entrants[self->pending[i].entry].protocol.rounds;
    PA_TRY(pa_pool_run(&work));
    for (size_t i = 0; i < work.count; i++)
        PA_TRY(pa_results_add_run(self->results, &self->pending[i]));
    self->pending_count = 0;
    return PULLARM_OK;
}

static pullarm_status play_stage(runner *self, bool tuning) {
    for (size_t e = 0; e < self->results->entry_count; e++) {
        const pa_entry *entry = &self->results->entries[e];
        if (tuning ? !entry->family : entry->beaten)
            continue;
        const uint64_t first = entry->first_seed + (tuning ? PA_TUNING_OFFSET : 0);
        const bool mixing = would_mix_versions(self, e, first, tuning);
        for (uint64_t seed = first; seed < first + entry->seeds; seed++)
            if (self->dealt++ % self->parts == self->part)
                PA_TRY(take_or_queue(self, e, seed, tuning, mixing));
    }
    return play_queue(self, tuning ? "tuning" : "playing");
}

/* The first run of the policy with the least regret, or NULL if all failed. */
static const pa_run *best_run(const pullarm_results *results) {
    const pa_run *best = NULL;
    double least = 0;
    for (size_t e = 0; e < results->entry_count; e++) {
        const pa_run *runs;
        const size_t count = pa_results_runs_of(results, e, false, &runs);
        if (count == results->entries[e].seeds && (!best || pa_mean_regret(runs, count) < least)) {
            least = pa_mean_regret(runs, count);
            best = runs;
        }
    }
    return best;
}

/* Replaces the policy that played by one that has learned every cell of the table. */
static pullarm_status retrain(runner *self, const pa_entrant *entrant, uint64_t seed,
                              pullarm_policy **policy) {
    pullarm_policy *taught;
    const pullarm_status status = pa_learn_every_cell(entrant, seed, self->observer, &taught);
    PA_TRY(PA_WITHIN(status, "training %s on every cell, to be saved",
                     pa_get_string(entrant->about, "policy")));
    /* It has learned all that the run's log holds, so that log must not be allowed to judge it. */
    taught->trail = (*policy)->trail;
    taught->sketch = (*policy)->sketch;
    (*policy)->sketch = NULL;
    pullarm_policy_destroy(*policy);
    *policy = taught;
    char cells[PA_NUMBER_SIZE];
    pa_notice(&self->lasting.observer,
              "the saved policy has learned all %s rewards of the table, not only those it played",
              pa_format_grouped(cells, (double)taught->observations, 0));
    return PULLARM_OK;
}

static pullarm_status hand_over_best(runner *self, pa_played *played) {
    const pullarm_results *results = self->results;
    const pa_run *best = best_run(results);
    if (!best)
        return PULLARM_OK; /* the failures say why */
    const size_t entry = best->entry;
    const uint64_t seed = best->seed;
    if (!self->trained[entry]) { /* its run came from the folder, so it is played again */
        PA_TRY(queue(self, entry, seed, false));
        PA_TRY(play_queue(self, "training"));
        pa_results_sort(self->results);
    }
    const char *label = pa_get_string(results->entries[entry].about, "policy");
    if (!self->trained[entry])
        return PA_FAIL(PULLARM_FAILED, "%s could not be trained again, to be saved", label);
    const pa_entrant *entrant = &self->plan->entrants[entry];
    played->best = self->trained[entry];
    played->best_label = label;
    self->trained[entry] = NULL;
    if (entrant->dataset->tabulated && entrant->type->learn)
        PA_TRY(retrain(self, entrant, seed, &played->best));
    else if (!entrant->redraw && entrant->protocol.rounds < entrant->dataset->rows)
        pa_notice(&self->lasting.observer,
                  "the saved policy learned from %zu of the %zu rows; `rounds=all` takes them all",
                  entrant->protocol.rounds, entrant->dataset->rows);
    PA_TRY(pa_dataset_equip(entrant->dataset, played->best));
    PA_TRY(pa_value_status(results->notes));
    return pa_value_copy(results->notes, &played->best->notes);
}

typedef struct logged_run {
    const pa_entrant *entrant;
    pa_run run;
    pa_log_writer writer;
} logged_run;

static pullarm_status play_logged(void *user, size_t index, pa_pool *pool) {
    (void)index;
    logged_run *logged = user;
    pullarm_policy *policy = NULL;
    const pullarm_status status =
        play(logged->entrant, &logged->run, pool, (pa_witness){pa_log_writer_see, &logged->writer},
             false, &policy);
    pullarm_policy_destroy(policy);
    return status;
}

/* A log is listed in the manifest of the folder that it lies in. `file` is NULL before it is made.
 */
static pullarm_status consult_manifest(const pullarm_experiment *plan, const pa_atomic_file *file) {
    char path[PA_PATH_SIZE];
    char folder[PA_PATH_SIZE];
    PA_TRY(pa_path_resolve(path, pa_get_string(plan->settings, "log")));
    pa_path_folder(folder, path);
    const pa_manifest manifest = pa_logs_manifest(folder);
    return pa_offer_force(file ? pa_manifest_enter(manifest, pa_path_base(path), file,
                                                   pa_get_bool(plan->settings, "force"))
                               : pa_manifest_check(manifest, pa_path_base(path)));
}

pullarm_status pa_plan_check_log(const pullarm_experiment *plan) {
    const char *path = pa_get_string(plan->settings, "log");
    const char *ending = path ? strrchr(path, '.') : NULL;
    if (ending && pa_cell_among(pa_cell_of(ending + 1),
                                "parquet|feather|arrow|json|jsonl|xlsx|gz|bz2|xz|zst|zip"))
        return PA_INVALID("a log is written as plain CSV, so its name cannot end in %s", ending);
    if (!path || !pa_has_contents(path) || pa_get_bool(plan->settings, "force"))
        return PULLARM_OK;
    const pa_entrant *first = plan->entrants;
    const size_t rows = first->protocol.rounds * pa_entrant_k(first);
    return pa_could_be_csv(path, "propensity", rows) ? PULLARM_OK : consult_manifest(plan, NULL);
}

/* Plays that run once more, which keeps the cost of probabilities and text out of its timing. */
static pullarm_status log_best(const runner *self) {
    const pa_run *best = best_run(self->results);
    const char *path = pa_get_string(self->plan->settings, "log");
    if (!best || !path)
        return PULLARM_OK;
    logged_run logged = {.entrant = &self->plan->entrants[best->entry], .run.seed = best->seed};
    pullarm_status status =
        pa_log_writer_open(&logged.writer, path, logged.entrant->dataset,
                           pa_entrant_k(logged.entrant), &self->lasting.observer);
    if (!status)
        status = pa_pool_run(&(pa_work){1, 1, play_logged, &logged, self->observer, "logging",
                                        logged.entrant->protocol.rounds});
    if (!status)
        status = consult_manifest(self->plan, &logged.writer.file);
    if (!status)
        status = pa_log_writer_commit(&logged.writer);
    if (!status)
        pa_notice(self->observer, "wrote the decisions of %s to %s",
                  pa_get_string(logged.entrant->about, "policy"), path);
    pa_log_writer_free(&logged.writer);
    pa_run_free(&logged.run);
    return status;
}

static pullarm_status prepare(runner *self) {
    const pullarm_experiment *plan = self->plan;
    PA_TRY(pa_results_create(&self->results));
    PA_TRY(pa_results_create(&self->stored));
    pa_notes_add_all(self->results->notes, plan->notes);
    pa_notes_keep(&self->lasting, self->observer, self->results->notes);
    pa_notes_keep(&self->passing, self->observer, self->results->passing_notes);
    self->results->partial = self->parts > 1;
    for (size_t i = 0; i < plan->entrant_count; i++) {
        const pullarm_value *settings = plan->entrants[i].settings;
        pa_entry entry = pa_entry_of(plan->entrants[i].about);
        entry.first_seed = pa_get_integer(settings, "seed");
        entry.seeds = is_logged(plan, i) ? 1 : pa_get_integer(settings, "seeds");
        PA_TRY(pa_results_add_entry(self->results, &entry));
        PA_TRY(pa_results_add_entry(self->stored, &entry));
    }
    if (pa_has(plan->settings, "save"))
        PA_TRY(PA_ALLOC(self->trained, plan->entrant_count));
    const char *folder = pa_get_string(plan->settings, "out");
    if (!folder)
        return PULLARM_OK;
    PA_TRY(pa_journals_read(folder, PA_KNOWN_ENTRIES, &self->passing.observer, self->stored));
    return pa_journal_open(&self->journal, folder, self->results);
}

static pullarm_status run_all(runner *self, pa_played *played) {
    PA_TRY(prepare(self));
    PA_TRY(play_stage(self, true));
    /* A part cannot know which variant wins, so it scores them all, and the merge keeps one. */
    if (!self->results->partial)
        PA_TRY(pa_results_settle(self->results));
    PA_TRY(play_stage(self, false));
    pa_results_sort(self->results);
    if (self->reused)
        pa_notice(self->observer, "%zu of the %zu runs were in %s already", self->reused,
                  self->results->run_count, pa_get_string(self->plan->settings, "out"));
    pa_note_mixed_builds(self->results, &self->passing.observer);
    PA_TRY(pa_value_status(self->results->passing_notes));
    if (self->trained)
        PA_TRY(hand_over_best(self, played));
    PA_TRY(log_best(self));
    PA_TRY(pa_value_status(self->results->notes));
    if (self->results->notes->count > self->plan->notes->count)
        PA_TRY(pa_journal_add_notes(&self->journal, self->results->notes));
    return pa_journal_close(&self->journal);
}

static void clean_up(runner *self) {
    char message[PA_MESSAGE_SIZE];
    pa_format(message, sizeof message, "%s", pullarm_last_error());
    if (pa_journal_close(&self->journal)) /* only after a failure, whose message matters more */
        pa_error_set("%s", message);
    for (size_t i = 0; i < self->pending_count; i++)
        pa_run_free(&self->pending[i]);
    for (size_t i = 0; self->trained && i < self->plan->entrant_count; i++)
        pullarm_policy_destroy(self->trained[i]);
    pullarm_results_destroy(self->stored);
    free(self->pending);
    free(self->trained);
}

pullarm_status pa_plan_play(const pullarm_experiment *plan, size_t part, size_t parts,
                            const pullarm_observer *observer, pa_played *played) {
    *played = (pa_played){0};
    runner self = {.plan = plan,
                   .observer = observer,
                   .part = plan->shard + plan->shards * part,
                   .parts = plan->shards * parts};
    const pullarm_status status = run_all(&self, played);
    clean_up(&self);
    played->results = self.results;
    return status;
}
