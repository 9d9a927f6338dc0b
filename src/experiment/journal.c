#include "experiment/journal.h"

#include "base/memory.h"
#include "base/notes.h"
#include "pullarm/private.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void transfer_array(pa_store *store, void **array, size_t *count, size_t size) {
    pa_store_size(store, count, pa_store_room(store, size));
    if (store->loading && !store->status) {
        *array = pa_allocate(*count, size);
        pa_store_try(store, *array ? PULLARM_OK : PULLARM_NO_MEMORY);
    }
    pa_store_bytes(store, *array, *count, size);
}

#define TRANSFER_ARRAY(store, array, count)                                                        \
    do {                                                                                           \
        void *memory = (array);                                                                    \
        transfer_array(store, &memory, &(count), sizeof *(array));                                 \
        (array) = memory;                                                                          \
    } while (0)

void pa_run_transfer(pa_run *run, pa_store *store) {
    pa_record *record = &run->record;
    size_t status = run->status;
    size_t failure_size = run->failure ? strlen(run->failure) + 1 : 0;
    PA_STORE(store, run->entry);
    PA_STORE(store, run->seed);
    pa_store_flag(store, &run->tuning);
    PA_STORE_ARRAY(store, run->version, sizeof run->version - 1);
    PA_STORE_ARRAY(store, run->instruction_set, sizeof run->instruction_set - 1);
    pa_store_size(store, &status, PULLARM_FAILED);
    run->status = (pullarm_status)status;
    if (run->status) {
        TRANSFER_ARRAY(store, run->failure, failure_size);
        pa_store_check(store, !store->status && failure_size && !run->failure[failure_size - 1]);
        return;
    }
    PA_STORE(store, record->seconds);
    PA_STORE(store, record->random_regret);
    TRANSFER_ARRAY(store, record->curve, record->points);
    TRANSFER_ARRAY(store, record->pulls, record->arms);
    TRANSFER_ARRAY(store, record->losses, record->loss_count);
    pa_store_check(store, record->points > 0);
    if (store->loading && store->format < 3) {
        record->best_arm = (pa_best_arm){.reward = NAN, .regret = NAN};
        return;
    }
    PA_STORE(store, record->best_arm.arm);
    PA_STORE(store, record->best_arm.reward);
    PA_STORE(store, record->best_arm.regret);
}

static pullarm_status append_record(pa_store *store, pa_text *out) {
    char *bytes;
    size_t length;
    PA_TRY(pa_store_end_save(store, &bytes, &length));
    pa_text_append(out, bytes, length);
    free(bytes);
    return pa_text_status(out);
}

static pullarm_status append_notes(const pullarm_value *notes, pa_text *out) {
    pa_store store;
    pa_store_begin_save(&store, "notes", PA_JOURNAL_FORMAT);
    pa_store_value(&store, (pullarm_value **)&notes); /* saving only reads */
    return append_record(&store, out);
}

static pullarm_status append_opening(const pullarm_results *results, pa_text *out) {
    pa_store store;
    size_t count = results->entry_count;
    pa_store_begin_save(&store, "entries", PA_JOURNAL_FORMAT);
    PA_STORE(&store, count);
    for (size_t i = 0; i < count; i++) {
        pa_entry entry = results->entries[i];
        pa_store_value(&store, &entry.about);
        PA_STORE(&store, entry.first_seed);
        PA_STORE(&store, entry.seeds);
    }
    PA_TRY(append_record(&store, out));
    return append_notes(results->notes, out);
}

static pullarm_status append_run(pa_run run, pa_text *out) {
    pa_store store;
    pa_store_begin_save(&store, "run", PA_JOURNAL_FORMAT);
    pa_run_transfer(&run, &store);
    return append_record(&store, out);
}

pullarm_status pullarm_results_serialize(const pullarm_results *results, char **bytes,
                                         size_t *length) {
    PA_REQUIRE(results);
    PA_REQUIRE(bytes);
    PA_REQUIRE(length);
    pa_text out = {0};
    out.failed = append_opening(results, &out) != PULLARM_OK;
    for (size_t i = 0; i < results->run_count && !out.failed; i++)
        out.failed = append_run(results->runs[i], &out) != PULLARM_OK;
    *length = out.length;
    return pa_text_finish(&out, bytes);
}

/* Names sort by the time of making. */
static pullarm_status name_journal(char path[PA_PATH_SIZE], const char *folder) {
    char runs[PA_PATH_SIZE];
    char name[64];
    struct timespec now;
    struct tm utc;
    clock_gettime(CLOCK_REALTIME, &now);
    const size_t length = strftime(name, sizeof name, "%Y%m%dT%H%M%S", gmtime_r(&now.tv_sec, &utc));
    pa_format(name + length, sizeof name - length, ".%06ld-%08" PRIx32 ".runs", now.tv_nsec / 1000,
              (uint32_t)pa_fresh_seed());
    PA_TRY(pa_path_join(runs, folder, "runs"));
    PA_TRY(pa_make_folders(runs));
    return pa_path_join(path, runs, name);
}

/* `held` starts out empty. */
static pullarm_status compare_with_folder(const pullarm_results *results, const char *folder,
                                          pullarm_results *held, bool *complete) {
    for (size_t e = 0; e < results->entry_count; e++)
        PA_TRY(pa_results_add_entry(held, &results->entries[e]));
    PA_TRY(pa_journals_read(folder, PA_KNOWN_ENTRIES, NULL, held));
    const size_t noted = held->notes->count;
    pa_notes_add_all(held->notes, results->notes);
    *complete = held->notes->count == noted;
    for (const pa_run *run = results->runs; run < results->runs + results->run_count; run++)
        *complete &= pa_results_find(held, run->entry, run->seed, run->tuning) != NULL;
    return pa_value_status(held->notes);
}

pullarm_status pa_journal_store(const pullarm_results *results, const char *folder) {
    pullarm_results *held;
    bool complete = false;
    pullarm_status status = pa_results_create(&held);
    if (!status)
        status = compare_with_folder(results, folder, held, &complete);
    pullarm_results_destroy(held);
    if (status || complete)
        return status;
    char path[PA_PATH_SIZE];
    pa_text bytes = {0};
    PA_TRY(name_journal(path, folder));
    PA_TRY(pullarm_results_serialize(results, &bytes.data, &bytes.length));
    return pa_text_save(&bytes, path);
}

/* Hands the bytes to the system, which keeps them even if the process is killed. Frees them. */
static pullarm_status write_through(pa_journal *journal, pa_text *bytes, pullarm_status status) {
    pthread_mutex_lock(&journal->lock);
    if (!status && (ferror(journal->stream) ||
                    fwrite(bytes->data, 1, bytes->length, journal->stream) < bytes->length ||
                    fflush(journal->stream) != 0))
        status = PA_SYSTEM("write", journal->path);
    pthread_mutex_unlock(&journal->lock);
    pa_text_free(bytes);
    return status;
}

pullarm_status pa_journal_open(pa_journal *journal, const char *folder,
                               const pullarm_results *results) {
    PA_TRY(name_journal(journal->path, folder));
    journal->stream = fopen(journal->path, "wbx");
    if (!journal->stream)
        return PA_SYSTEM("write", journal->path);
    pthread_mutex_init(&journal->lock, NULL);
    pa_text bytes = {0};
    return write_through(journal, &bytes, append_opening(results, &bytes));
}

pullarm_status pa_journal_add(pa_journal *journal, const pa_run *run) {
    pa_text bytes = {0};
    return journal->stream ? write_through(journal, &bytes, append_run(*run, &bytes)) : PULLARM_OK;
}

pullarm_status pa_journal_add_notes(pa_journal *journal, const pullarm_value *notes) {
    pa_text bytes = {0};
    return journal->stream ? write_through(journal, &bytes, append_notes(notes, &bytes))
                           : PULLARM_OK;
}

pullarm_status pa_journal_close(pa_journal *journal) {
    if (!journal->stream)
        return PULLARM_OK;
    const pullarm_status status =
        fsync(fileno(journal->stream)) == 0 ? PULLARM_OK : PA_SYSTEM("write", journal->path);
    (void)fclose(journal->stream);
    journal->stream = NULL;
    pthread_mutex_destroy(&journal->lock);
    return status;
}
