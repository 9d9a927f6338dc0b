/* What an experiment found: its entries, and their runs. */
#ifndef PA_EXPERIMENT_RESULTS_H
#define PA_EXPERIMENT_RESULTS_H

#include "experiment/play.h"
#include "pullarm/experiment.h"

#include <math.h>
#include <string.h>

/* Variants of a policy are compared on seeds this far from those that score the winner. */
#define PA_TUNING_OFFSET (UINT64_C(1) << 40)

/* A policy on a problem. A problem is a dataset with its options, under rules of play. */
typedef struct pa_entry {
    /* A map of all that decides the results: dataset, problem, policy, type, tuned_as, options,
     * rounds, arms, rules, dataset_options and data_checksum. The rest are hashes of parts of it.
     */
    pullarm_value *about;
    uint64_t key;     /* all of it */
    uint64_t problem; /* the problem's label */
    uint64_t terms;   /* what that label stands for */
    uint64_t name;    /* the problem's and the policy's labels */
    uint64_t family;  /* shared by the variants of a tuned policy on a problem; 0 if not tuned */

    uint64_t first_seed, seeds; /* what was asked for */
    bool beaten;                /* another variant did better in tuning */
} pa_entry;

/* Borrows `about`. */
pa_entry pa_entry_of(const pullarm_value *about);

typedef struct pa_run {
    size_t entry;
    uint64_t seed;
    bool tuning;
    char version[16], instruction_set[8]; /* of the build that played it */
    pullarm_status status;
    char *failure;    /* its message; NULL after a success */
    pa_record record; /* empty after a failure */
} pa_run;

struct pullarm_results {
    pa_entry *entries;
    size_t entry_count, entry_capacity;
    /* Once sorted: the scored runs, then those of tuning, then the failures, each by entry and
     * seed. */
    pa_run *runs;
    size_t run_count, run_capacity;
    size_t scored_count, tuning_count;
    bool partial; /* a shard's, so that no winner of tuning is known */

    /* Two lists. The first is about the runs, and is stored with them. The second is about how they
     * were gathered this time, as that some are missing. */
    pullarm_value *notes, *passing_notes;
};

/* Leaves *results for the caller to destroy, even after a failure. */
pullarm_status pa_results_create(pullarm_results **results);
/* Copies the entry's `about`. */
pullarm_status pa_results_add_entry(pullarm_results *results, const pa_entry *entry);
/* Takes over the run's memory, even on failure. */
pullarm_status pa_results_add_run(pullarm_results *results, pa_run *run);
/* Another version played it. */
static inline bool pa_run_is_foreign(const pa_run *run) {
    return strcmp(run->version, PULLARM_VERSION) != 0;
}

static inline bool pa_run_lacks_best_arm(const pa_run *run) {
    return isnan(run->record.best_arm.regret);
}

void pa_run_free(pa_run *run);

/* Sorts the runs, and keeps one of each, a success if there is one. */
void pa_results_sort(pullarm_results *results);
/* In sorted results: the run, whether it succeeded or failed, or NULL. */
pa_run *pa_results_find(const pullarm_results *results, size_t entry, uint64_t seed, bool tuning);
/* In sorted results: an entry's successful runs of one kind, which lie side by side. */
size_t pa_results_runs_of(const pullarm_results *results, size_t entry, bool tuning,
                          const pa_run **first);

/* Marks the variants that lost in tuning, and drops their scored runs. Leaves the results sorted.
 */
pullarm_status pa_results_settle(pullarm_results *results);

static inline pa_point pa_run_total(const pa_run *run) {
    return run->record.curve[run->record.points - 1];
}
double pa_mean_regret(const pa_run *runs, size_t count);

#endif
