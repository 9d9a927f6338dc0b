#include "experiment/results.h"

#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"

#include <inttypes.h>

void pullarm_results_destroy(pullarm_results *results) {
    if (!results)
        return;
    for (size_t i = 0; i < results->run_count; i++)
        pa_record_free(&results->runs[i].record);
    free(results->runs);
    pullarm_value_destroy(results->entries);
    free(results);
}

pullarm_status pullarm_results_describe(const pullarm_results *results,
                                        pullarm_value **description) {
    PA_REQUIRE(results);
    PA_REQUIRE(description);
    const char *instruction_set;
    PA_TRY(pullarm_instruction_set(&instruction_set));
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    pa_put_integer(map, "format", 1);
    pa_put_string(map, "kind", "run");
    pa_put_string(map, "version", PULLARM_VERSION);
    pa_put_string(map, "instruction_set", instruction_set);
    pullarm_value *list = pa_put_new(map, "runs", PULLARM_LIST);
    for (const pa_run *run = results->runs; run < results->runs + results->run_count; run++) {
        pullarm_value *item = pa_put_copy(list, NULL, run->entry);
        pa_put_integer(item, "seed", (int64_t)run->seed);
        pa_put_real(item, "reward", pa_run_total(run).reward);
        pa_put_real(item, "regret", pa_run_total(run).regret);
        pa_put_real(item, "random_regret", run->record.random_regret);
        pa_put_real(item, "seconds", run->record.seconds);
    }
    return pa_value_finish(map, description);
}

pullarm_status pullarm_results_curve(const pullarm_results *results, size_t run,
                                     const double **points, size_t *count) {
    PA_REQUIRE(results);
    PA_REQUIRE(points);
    PA_REQUIRE(count);
    if (run >= results->run_count)
        return PA_INVALID("there is no run %zu: the results hold %zu", run, results->run_count);
    *points = (const double *)results->runs[run].record.curve;
    *count = results->runs[run].record.points;
    return PULLARM_OK;
}

pullarm_status pa_results_store(const pullarm_results *results, const char *folder) {
    char path[PA_PATH_SIZE];
    PA_TRY(pa_make_folders(folder));
    PA_TRY(pa_path_join(path, folder, "curves.csv"));
    pa_text csv = {0};
    pa_text_add(&csv, "policy,seed,round,reward,regret\n");
    for (const pa_run *run = results->runs; run < results->runs + results->run_count; run++)
        for (size_t i = 0; i < run->record.points; i++) {
            const pa_point *point = &run->record.curve[i];
            char reward[PA_NUMBER_SIZE];
            char regret[PA_NUMBER_SIZE];
            pa_csv_cell(&csv, pa_get_string(run->entry, "policy"));
            pa_text_printf(&csv, ",%" PRIu64 ",%.0f,%s,%s\n", run->seed, point->round,
                           pa_format_real(reward, point->reward),
                           pa_format_real(regret, point->regret));
        }
    return pa_text_save(&csv, path);
}
