#include "experiment/results.h"

#include "base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A checksum stands for the options by which the data was read, which later releases add to. */
static uint64_t hash_part(const pullarm_value *about, const char *part, uint64_t hash) {
    const bool implied = strcmp(part, "dataset_options") == 0 && pa_has(about, "data_checksum");
    return implied ? hash : pa_value_hash(pa_member(about, part), hash);
}

pa_entry pa_entry_of(const pullarm_value *about) {
    static const char *const terms[] = {"rounds", "rules", "dataset_options", "data_checksum"};
    pa_entry entry = {.about = (pullarm_value *)about};
    for (size_t i = 0; pullarm_value_type(about) == PULLARM_MAP && i < about->count; i++)
        entry.key = hash_part(about, about->items[i]->key, entry.key);
    entry.problem = hash_part(about, "problem", 0);
    entry.name = hash_part(about, "policy", entry.problem);
    for (size_t i = 0; i < PA_COUNT(terms); i++)
        entry.terms = hash_part(about, terms[i], entry.terms);
    if (pa_has(about, "tuned_as"))
        entry.family = pa_value_hash(pa_member(about, "tuned_as"), entry.problem);
    return entry;
}

pullarm_status pa_results_create(pullarm_results **results) {
    PA_TRY(PA_ALLOC(*results, 1));
    PA_TRY(pa_value_finish(pa_value_new(PULLARM_LIST), &(*results)->notes));
    return pa_value_finish(pa_value_new(PULLARM_LIST), &(*results)->passing_notes);
}

pullarm_status pa_results_add_entry(pullarm_results *results, const pa_entry *entry) {
    PA_TRY(PA_RESERVE(results->entries, results->entry_capacity, results->entry_count + 1));
    pa_entry *added = &results->entries[results->entry_count];
    *added = *entry;
    PA_TRY(pa_value_copy(entry->about, &added->about));
    results->entry_count++;
    return PULLARM_OK;
}

void pa_run_free(pa_run *run) {
    pa_record_free(&run->record);
    free(run->failure);
    run->failure = NULL;
}

pullarm_status pa_results_add_run(pullarm_results *results, pa_run *run) {
    const pullarm_status status =
        PA_RESERVE(results->runs, results->run_capacity, results->run_count + 1);
    if (status)
        pa_run_free(run);
    else
        results->runs[results->run_count++] = *run;
    *run = (pa_run){0};
    return status;
}

void pullarm_results_destroy(pullarm_results *results) {
    if (!results)
        return;
    for (size_t i = 0; i < results->run_count; i++)
        pa_run_free(&results->runs[i]);
    for (size_t i = 0; i < results->entry_count; i++)
        pullarm_value_destroy(results->entries[i].about);
    pullarm_value_destroy(results->notes);
    pullarm_value_destroy(results->passing_notes);
    free(results->runs);
    free(results->entries);
    free(results);
}

static int compare_runs(const void *left, const void *right) {
    const pa_run *a = left;
    const pa_run *b = right;
    const uint64_t keys[][2] = {{a->status != PULLARM_OK, b->status != PULLARM_OK},
                                {a->tuning, b->tuning},
                                {a->entry, b->entry},
                                {a->seed, b->seed}};
    for (size_t i = 0; i < PA_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

/* Of two runs alike, the first is kept: this version's, and then one that knows its best arm. */
static int compare_with_versions(const void *left, const void *right) {
    const int order = compare_runs(left, right);
    const int age = pa_run_is_foreign(left) - pa_run_is_foreign(right);
    return order ? order : age ? age : pa_run_lacks_best_arm(left) - pa_run_lacks_best_arm(right);
}

/* The place of the first of `count` sorted runs that is not before `wanted`. */
static size_t place_of(const pa_run *runs, size_t count, const pa_run *wanted) {
    size_t low = 0;
    while (low < count) {
        const size_t middle = (low + count) / 2;
        if (compare_runs(&runs[middle], wanted) < 0)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static pa_run *find(pa_run *runs, size_t count, pa_run wanted) {
    for (int failed = 0; failed < 2; failed++) {
        wanted.status = failed ? PULLARM_FAILED : PULLARM_OK;
        const size_t at = place_of(runs, count, &wanted);
        if (at < count && compare_runs(&runs[at], &wanted) == 0)
            return &runs[at];
    }
    return NULL;
}

void pa_results_sort(pullarm_results *results) {
    pa_run *runs = results->runs;
    if (results->run_count)
        qsort(runs, results->run_count, sizeof *runs, compare_with_versions);
    size_t kept = 0;
    results->scored_count = results->tuning_count = 0;
    for (size_t i = 0; i < results->run_count; i++) {
        if (find(runs, kept, runs[i]) ||
            (results->entries[runs[i].entry].beaten && !runs[i].tuning)) {
            pa_run_free(&runs[i]);
            continue;
        }
        if (!runs[i].status)
            ++*(runs[i].tuning ? &results->tuning_count : &results->scored_count);
        runs[kept++] = runs[i];
    }
    results->run_count = kept;
}

pa_run *pa_results_find(const pullarm_results *results, size_t entry, uint64_t seed, bool tuning) {
    return find(results->runs, results->run_count,
                (pa_run){.entry = entry, .seed = seed, .tuning = tuning});
}

size_t pa_results_runs_of(const pullarm_results *results, size_t entry, bool tuning,
                          const pa_run **first) {
    const size_t begin =
        place_of(results->runs, results->run_count, &(pa_run){.entry = entry, .tuning = tuning});
    const size_t end = place_of(results->runs, results->run_count,
                                &(pa_run){.entry = entry + 1, .tuning = tuning});
    *first = end > begin ? results->runs + begin : NULL;
    return *first ? end - begin : 0;
}

double pa_mean_regret(const pa_run *runs, size_t count) {
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += pa_run_total(&runs[i]).regret;
    return count ? total / (double)count : INFINITY;
}

pullarm_status pa_results_settle(pullarm_results *results) {
    double *regrets;
    PA_TRY(PA_ALLOC(regrets, results->entry_count));
    pa_results_sort(results);
    for (size_t e = 0; e < results->entry_count; e++) {
        const pa_run *runs;
        const size_t count = pa_results_runs_of(results, e, true, &runs);
        regrets[e] = pa_mean_regret(runs, count);
    }
    /* A variant that failed on any seed cannot win with the others. */
    for (size_t i = results->scored_count + results->tuning_count; i < results->run_count; i++)
        if (results->runs[i].tuning)
            regrets[results->runs[i].entry] = INFINITY;
    for (size_t e = 0; e < results->entry_count; e++) {
        pa_entry *entry = &results->entries[e];
        entry->beaten = entry->family && isinf(regrets[e]);
        for (size_t rival = 0; entry->family && !entry->beaten && rival < results->entry_count;
             rival++)
            entry->beaten =
                results->entries[rival].family == entry->family &&
                (regrets[rival] < regrets[e] || (regrets[rival] == regrets[e] && rival < e));
    }
    free(regrets);
    pa_results_sort(results);
    return PULLARM_OK;
}

pullarm_status pullarm_results_status(const pullarm_results *results) {
    PA_REQUIRE(results);
    const size_t good = results->scored_count + results->tuning_count;
    if (good == results->run_count)
        return PULLARM_OK;
    const pa_run *first = &results->runs[good];
    const pullarm_value *about = results->entries[first->entry].about;
    pa_error_set("%s on %s, seed %" PRIu64 ": %s", pa_get_string(about, "policy"),
                 pa_get_string(about, "problem"), first->seed, first->failure);
    if (good == 0)
        return first->status;
    return PA_WITHIN(PULLARM_FAILED, "%zu of %zu runs failed; the first was",
                     results->run_count - good, results->run_count);
}

pullarm_status pullarm_results_curve(const pullarm_results *results, size_t run,
                                     const double **points, size_t *count) {
    PA_REQUIRE(results);
    PA_REQUIRE(points);
    PA_REQUIRE(count);
    if (run >= results->scored_count)
        return PA_INVALID("there is no run %zu: the results hold %zu", run, results->scored_count);
    *points = (const double *)results->runs[run].record.curve;
    *count = results->runs[run].record.points;
    return PULLARM_OK;
}
