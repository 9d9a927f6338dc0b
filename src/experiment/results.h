/* The outcome of pullarm_run. */
#ifndef PA_EXPERIMENT_RESULTS_H
#define PA_EXPERIMENT_RESULTS_H

#include "experiment/play.h"
#include "pullarm/experiment.h"

typedef struct pa_run {
    const pullarm_value *entry; /* one of the results' entries */
    uint64_t seed;
    pa_record record;
} pa_run;

struct pullarm_results {
    /* What was compared, a map each: dataset, policy, rounds, arms and options. */
    pullarm_value *entries;
    pa_run *runs; /* by entry, then by seed */
    size_t run_count;
};

static inline pa_point pa_run_total(const pa_run *run) {
    return run->record.curve[run->record.points - 1];
}

/* Writes results.json and curves.csv. */
pullarm_status pa_results_store(const pullarm_results *results, const char *folder);

#endif
