/* Experiment files, ours and Calvera's: the YAML reader, the settings, sweeps and the plan. */
#include "experiment/plan.h"
#include "fuzzing.h"

#define SHORT_AND_UNSTORED                                                                         \
    "{rounds: 4, seeds: 1, jobs: 1, out: null, save: null, log: null, data: null}"

void fuzz(const char *bytes, size_t length) {
    pullarm_value *settings = NULL;
    fuzz_assert(accepted(pullarm_value_parse(SHORT_AND_UNSTORED, &settings)));
    pa_put_string(settings, "dataset", fuzz_file("experiment.yaml", bytes, length));
    pullarm_experiment *plan = NULL;
    pullarm_results *results = NULL;
    char *table = NULL;
    /* A Calvera file writes its logs wherever it says, so it is planned but not played. */
    if (accepted(pullarm_experiment_create(settings, NULL, 0, fuzz_observer(50), &plan)) &&
        !pa_has(plan->settings, "calvera") && plan->entrant_count <= 16 &&
        accepted(pullarm_experiment_run(plan, 0, 1, fuzz_observer(5), &results)))
        (void)accepted(pullarm_results_table(results, &table));
    pullarm_free(table);
    pullarm_results_destroy(results);
    pullarm_experiment_destroy(plan);
    pullarm_value_destroy(settings);
}
