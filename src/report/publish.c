/* What a result folder shows of its runs: JSON, CSV and the report. */
#include "base/file.h"
#include "base/memory.h"
#include "base/number.h"
#include "experiment/journal.h"
#include "experiment/plan.h"
#include "io/folder.h"
#include "report/pages.h"
#include "report/standings.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void add_labels(pa_text *csv, const pullarm_value *about) {
    pa_csv_cell(csv, pa_get_string(about, "problem"));
    pa_text_add(csv, ",");
    pa_csv_cell(csv, pa_get_string(about, "policy"));
}

static pullarm_status write_runs(const pullarm_results *results, const char *folder) {
    pa_text csv = {0};
    pa_text_add(&csv, "problem,policy,stage,seed,rounds,reward,regret,random_regret,seconds\n");
    for (size_t i = 0; i < results->scored_count + results->tuning_count; i++) {
        const pa_run *run = &results->runs[i];
        const pa_point total = pa_run_total(run);
        add_labels(&csv, results->entries[run->entry].about);
        pa_text_printf(&csv, ",%s,%" PRIu64 ",%.0f,%.15g,%.15g,%.15g,%.6g\n",
                       run->tuning ? "tuning" : "scored", run->seed, total.round, total.reward,
                       total.regret, run->record.random_regret, run->record.seconds);
    }
    return pa_text_save_in(&csv, folder, "runs.csv");
}

/* As many points as there are, but fewer for each policy the more policies there are. */
typedef struct curve_file {
    pa_text csv;
    size_t points;
} curve_file;

static void add_mean(pa_text *csv, const pa_moments *totals, double margin_factor) {
    const double margin = margin_factor * sqrt(totals->squares);
    pa_text_printf(csv, ",%.9g", totals->mean);
    if (totals->count > 1)
        pa_text_printf(csv, ",%.9g,%.9g", totals->mean - margin, totals->mean + margin);
    else
        pa_text_add(csv, ",,");
}

static pullarm_status add_curves(void *user, const pa_standings *standings) {
    curve_file *file = user;
    for (size_t r = 0; r < standings->count && !standings->tuning; r++) {
        const pa_standing *row = &standings->rows[r];
        const size_t points = pa_standing_points(row);
        const size_t kept = PA_MIN(points, file->points);
        const double factor = pa_margin_factor(row->run_count);
        for (size_t i = 1; i <= kept; i++) {
            const pa_curve_point at = pa_standing_at(row, i * points / kept - 1);
            add_labels(&file->csv, row->entry->about);
            pa_text_printf(&file->csv, ",%.0f", at.round);
            add_mean(&file->csv, &at.reward, factor);
            add_mean(&file->csv, &at.regret, factor);
            pa_text_add(&file->csv, "\n");
        }
    }
    return PULLARM_OK;
}

static pullarm_status write_curves(const pullarm_results *results, const char *folder) {
    enum { ABOUT_ALL_LINES = 20000, FEWEST_POINTS = 10 };
    size_t scored = 1;
    for (size_t i = 1; i < results->scored_count; i++)
        scored += results->runs[i].entry != results->runs[i - 1].entry;
    curve_file file = {.points = PA_MAX(ABOUT_ALL_LINES / scored, FEWEST_POINTS)};
    pa_text_add(&file.csv, "problem,policy,round,reward_mean,reward_low,reward_high,"
                           "regret_mean,regret_low,regret_high\n");
    file.csv.failed |= pa_standings_visit(results, add_curves, &file) != PULLARM_OK;
    return pa_text_save_in(&file.csv, folder, "curves.csv");
}

static pullarm_status write_json(const pullarm_results *results, const char *folder) {
    pa_text json = {0};
    PA_TRY(pullarm_results_json(results, &json.data));
    json.length = strlen(json.data);
    return pa_text_save_in(&json, folder, "results.json");
}

static pullarm_status show(const pullarm_results *results, const char *folder,
                           const pullarm_observer *observer) {
    PA_TRY(write_json(results, folder));
    PA_TRY(write_runs(results, folder));
    PA_TRY(write_curves(results, folder));
    pa_page page;
    pa_run_page(&page, folder, results);
    return pa_page_finish(&page, observer);
}

/* Stores the runs, unless the folder has every one of them. */
static pullarm_status store(const pullarm_results *results, const char *folder) {
    pullarm_results *held;
    PA_TRY(PA_ALLOC(held, 1));
    pullarm_status status = PULLARM_OK;
    for (size_t e = 0; e < results->entry_count && !status; e++)
        status = pa_results_add_entry(held, &results->entries[e]);
    if (!status)
        status = pa_journals_read(folder, PA_KNOWN_ENTRIES, NULL, held);
    bool complete = true;
    for (const pa_run *run = results->runs; run < results->runs + results->run_count; run++)
        complete &= pa_results_find(held, run->entry, run->seed, run->tuning) != NULL;
    pullarm_results_destroy(held);
    return status || complete ? status : pa_journal_store(results, folder);
}

pullarm_status pullarm_results_publish(const pullarm_results *results, const char *folder,
                                       const pullarm_observer *observer) {
    pullarm_observer watcher;
    PA_REQUIRE(results);
    PA_REQUIRE(folder);
    PA_TRY(pa_observer_read(&watcher, observer));
    PA_TRY(pa_folder_claim(folder, "run"));
    PA_TRY(store(results, folder));
    return show(results, folder, &watcher);
}

pullarm_status pullarm_run(const pullarm_value *settings, const pullarm_dataset *dataset,
                           const pullarm_observer *observer, pullarm_results **results) {
    pullarm_observer watcher;
    pullarm_experiment *experiment;
    PA_REQUIRE(results);
    *results = NULL;
    PA_TRY(pa_observer_read(&watcher, observer));
    PA_TRY(pullarm_experiment_create(settings, dataset, observer, &experiment));
    pullarm_status status = pullarm_experiment_run(experiment, 0, 1, observer, results);
    if (!status && (*results)->scored_count + (*results)->tuning_count == 0)
        status = pullarm_results_status(*results);
    if (!status && pa_has(experiment->settings, "out"))
        status = show(*results, pa_get_string(experiment->settings, "out"), &watcher);
    pullarm_experiment_destroy(experiment);
    if (status) {
        pullarm_results_destroy(*results);
        *results = NULL;
    }
    return status;
}
