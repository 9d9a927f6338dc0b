/* Reads journals back, and decides which of their runs belong with the results at hand. */
#include "base/memory.h"
#include "base/notes.h"
#include "experiment/journal.h"

#include <dirent.h>
#include <string.h>

typedef struct reading {
    pullarm_results *results;
    pa_adoption adoption;
    size_t foreign;   /* entries that came from other folders, with which a conflict is an error */
    size_t set_aside; /* entries passed over because their settings have changed */
    size_t damaged;
    size_t *places; /* for each entry of the current journal, ours, or SIZE_MAX */
    size_t place_count;
    bool outdated; /* the current journal has entries that were set aside, and none that is new */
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
        pa_find_string(theirs->about, "policy"), pa_find_string(theirs->about, "problem"),
        differing);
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
    pa_store_size(store, &in->place_count, pa_store_room(store, 1));
    PA_TRY(PA_ALLOC(in->places, in->place_count));
    const size_t earlier = in->results->entry_count;
    const size_t set_aside = in->set_aside;
    for (size_t i = 0; i < in->place_count && !store->status; i++) {
        pullarm_value *about = NULL;
        pa_store_value(store, &about);
        pa_entry entry = pa_entry_of(about);
        PA_STORE(store, entry.first_seed);
        PA_STORE(store, entry.seeds);
        if (pa_store_check(store,
                           pa_find_string(about, "policy") && pa_find_string(about, "problem") &&
                               pa_find_string(about, "dataset") && entry.seeds <= UINT32_MAX))
            pa_store_try(store, place_entry(in, &entry, earlier, &in->places[i]));
        pullarm_value_destroy(about);
    }
    in->outdated = in->set_aside > set_aside && in->results->entry_count == earlier;
    return pa_store_end_load(store);
}

static pullarm_status read_notes(const reading *in, pa_store *store) {
    pullarm_value *notes = NULL;
    pa_store_value(store, &notes);
    if (!pa_store_end_load(store) && !in->outdated)
        pa_notes_add_all(in->results->notes, notes);
    pullarm_value_destroy(notes);
    return store->status ? store->status : pa_value_status(in->results->notes);
}

static pullarm_status read_run(reading *in, pa_store *store) {
    pa_run run = {0};
    pa_run_transfer(&run, store);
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
        const pullarm_status status = pa_store_begin_load(&store, first ? "entries" : "run",
                                                          PA_JOURNAL_FORMAT, bytes, length);
        if (status && format > PA_JOURNAL_FORMAT)
            return status;
        if (status && !first &&
            !pa_store_begin_load(&store, "notes", PA_JOURNAL_FORMAT, bytes, length)) {
            PA_TRY(read_notes(in, &store));
            continue;
        }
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
