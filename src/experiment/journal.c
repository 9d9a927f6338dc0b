#include "experiment/journal.h"

#include "base/memory.h"
#include "pullarm/private.h"

#include <dirent.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { FORMAT = 1 };

static void transfer_array(pa_store *store, void **array, size_t *count, size_t size) {
    pa_store_size(store, count, store->loading ? (size_t)(store->end - store->at) / size : 0);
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

static void transfer_run(pa_run *run, pa_store *store) {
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
}

static pullarm_status append_record(pa_store *store, pa_text *out) {
    char *bytes;
    size_t length;
    PA_TRY(pa_store_end_save(store, &bytes, &length));
    pa_text_append(out, bytes, length);
    free(bytes);
    return pa_text_status(out);
}

static pullarm_status append_entries(const pullarm_results *results, pa_text *out) {
    pa_store store;
    size_t count = results->entry_count;
    pa_store_begin_save(&store, "entries", FORMAT);
    PA_STORE(&store, count);
    for (size_t i = 0; i < count; i++) {
        pa_entry entry = results->entries[i];
        pa_store_value(&store, &entry.about);
        PA_STORE(&store, entry.first_seed);
        PA_STORE(&store, entry.seeds);
    }
    return append_record(&store, out);
}

static pullarm_status append_run(pa_run run, pa_text *out) {
    pa_store store;
    pa_store_begin_save(&store, "run", FORMAT);
    transfer_run(&run, &store);
    return append_record(&store, out);
}

pullarm_status pullarm_results_serialize(const pullarm_results *results, char **bytes,
                                         size_t *length) {
    PA_REQUIRE(results);
    PA_REQUIRE(bytes);
    PA_REQUIRE(length);
    pa_text out = {0};
    out.failed = append_entries(results, &out) != PULLARM_OK;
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

pullarm_status pa_journal_store(const pullarm_results *results, const char *folder) {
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
    return write_through(journal, &bytes, append_entries(results, &bytes));
}

pullarm_status pa_journal_add(pa_journal *journal, const pa_run *run) {
    pa_text bytes = {0};
    return journal->stream ? write_through(journal, &bytes, append_run(*run, &bytes)) : PULLARM_OK;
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

/* Reading. */

typedef struct reading {
    pullarm_results *results;
    pa_adoption adoption;
    size_t foreign;   /* entries that came from other folders, with which a conflict is an error */
    size_t set_aside; /* entries passed over because their settings have changed */
    size_t damaged;
    size_t *places; /* for each entry of the current journal, ours, or SIZE_MAX */
    size_t place_count;
} reading;

static pullarm_status refuse_conflict(const pa_entry *ours, const pa_entry *theirs) {
    const char *differing = "settings";
    for (size_t i = 0; i < theirs->about->count; i++) {
        const pullarm_value *part = theirs->about->items[i];
        if (pa_value_hash(part, 0) != pa_value_hash(pa_member(ours->about, part->key), 0))
            differing = part->key;
    }
    return PA_INVALID(
        "these results cannot be merged: %s on %s differs from those before it in its %s",
        pa_get_string(theirs->about, "policy"), pa_get_string(theirs->about, "problem"), differing);
}

/* Finds or adds the entry. `earlier` of our entries came from other journals. */
static pullarm_status place_entry(reading *in, const pa_entry *entry, size_t earlier,
                                  size_t *place) {
    const pa_entry *ours = in->results->entries;
    size_t same_name = SIZE_MAX;
    size_t other_terms = SIZE_MAX;
    bool same_terms = false;
    for (size_t i = 0; i < earlier; i++) {
        const size_t at = (i + (size_t)(place - in->places)) % earlier; /* most likely the same */
        *place = at;
        if (ours[at].key == entry->key)
            return PULLARM_OK;
        same_name = ours[at].name == entry->name ? at : same_name;
        if (ours[at].problem == entry->problem) {
            same_terms |= ours[at].terms == entry->terms;
            other_terms = at;
        }
    }
    const size_t conflict = same_name != SIZE_MAX || same_terms ? same_name : other_terms;
    *place = SIZE_MAX;
    if (conflict < in->foreign)
        return refuse_conflict(&ours[conflict], entry);
    in->set_aside += conflict != SIZE_MAX;
    if (conflict != SIZE_MAX || in->adoption == PA_KNOWN_ENTRIES)
        return PULLARM_OK;
    *place = in->results->entry_count;
    return pa_results_add_entry(in->results, entry);
}

static pullarm_status read_entries(reading *in, pa_store *store) {
    pa_store_size(store, &in->place_count, (size_t)(store->end - store->at));
    PA_TRY(PA_ALLOC(in->places, in->place_count));
    const size_t earlier = in->results->entry_count;
    for (size_t i = 0; i < in->place_count && !store->status; i++) {
        pullarm_value *about = NULL;
        pa_store_value(store, &about);
        pa_entry entry = pa_entry_of(about);
        PA_STORE(store, entry.first_seed);
        PA_STORE(store, entry.seeds);
        if (pa_store_check(store, pa_get_string(about, "policy") &&
                                      pa_get_string(about, "problem") &&
                                      pa_get_string(about, "dataset") && entry.seeds <= UINT32_MAX))
            pa_store_try(store, place_entry(in, &entry, earlier, &in->places[i]));
        pullarm_value_destroy(about);
    }
    return pa_store_end_load(store);
}

static pullarm_status read_run(reading *in, pa_store *store) {
    pa_run run = {0};
    transfer_run(&run, store);
    pa_store_check(store, run.entry < in->place_count);
    if (pa_store_end_load(store) || in->places[run.entry] == SIZE_MAX) {
        pa_run_free(&run);
        return store->status;
    }
    run.entry = in->places[run.entry];
    return pa_results_add_run(in->results, &run);
}

/* A record cut short is what a crash leaves, and is passed over in silence. */
static pullarm_status read_records(reading *in, const char *bytes, size_t available) {
    uint64_t format = 0;
    for (size_t length; (length = pa_store_peek(bytes, available, &format));
         bytes += length, available -= length) {
        pa_store store;
        const bool first = !in->places;
        const pullarm_status status =
            pa_store_begin_load(&store, first ? "entries" : "run", FORMAT, bytes, length);
        if (status && format > FORMAT)
            return status;
        in->damaged += status != PULLARM_OK;
        if (status && first)
            break;
        if (!status)
            PA_TRY(first ? read_entries(in, &store) : read_run(in, &store));
    }
    return PULLARM_OK;
}

static pullarm_status read_journal(reading *in, const char *bytes, size_t length) {
    const pullarm_status status = read_records(in, bytes, length);
    free(in->places);
    in->places = NULL;
    in->place_count = 0;
    return status;
}

static pullarm_status read_file(reading *in, const char *folder, const char *name) {
    char path[PA_PATH_SIZE];
    pa_text bytes = {0};
    PA_TRY(pa_path_join(path, folder, name));
    pullarm_status status = pa_file_read(path, SIZE_MAX, &bytes);
    if (!status) {
        status = read_journal(in, bytes.data, bytes.length);
        status = PA_WITHIN(status, "%s", path);
    }
    pa_text_free(&bytes);
    return status;
}

static int is_journal(const struct dirent *entry) {
    const char *ending = strrchr(entry->d_name, '.');
    return ending && strcmp(ending, ".runs") == 0;
}

static int newest_first(const struct dirent **a, const struct dirent **b) {
    return strcmp((*b)->d_name, (*a)->d_name);
}

pullarm_status pa_journals_read(const char *folder, pa_adoption adoption,
                                const pullarm_observer *observer, pullarm_results *results) {
    char runs[PA_PATH_SIZE];
    PA_TRY(pa_path_join(runs, folder, "runs"));
    if (!pa_is_folder(runs))
        return PULLARM_OK;
    struct dirent **names;
    const int count = scandir(runs, &names, is_journal, newest_first);
    if (count < 0)
        return PA_SYSTEM("read", runs);
    reading in = {results, adoption,
                  .foreign = adoption == PA_ALL_ENTRIES ? results->entry_count : 0};
    pullarm_status status = PULLARM_OK;
    for (int i = 0; i < count; i++) {
        status = status ? status : read_file(&in, runs, names[i]->d_name);
        free(names[i]);
    }
    free(names);
    pa_results_sort(results);
    if (in.set_aside)
        pa_notice(observer,
                  "%s also holds runs made with other settings; they are kept, but left out",
                  folder);
    if (in.damaged)
        pa_notice(observer, "%zu damaged records in %s are left out", in.damaged, runs);
    return status;
}

pullarm_status pa_journal_parse(const char *bytes, size_t length, pullarm_results *results) {
    reading in = {results, PA_ALL_ENTRIES, .foreign = results->entry_count};
    uint64_t format;
    if (!pa_store_peek(bytes, length, &format))
        return PA_INVALID("these bytes are not results");
    PA_TRY(read_journal(&in, bytes, length));
    return in.damaged ? PA_INVALID("the results were altered on their way") : PULLARM_OK;
}
