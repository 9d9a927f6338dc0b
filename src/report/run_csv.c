/* The CSV files of `pullarm run`: each run's totals, and each policy's curve. */
#include "base/memory.h"
#include "report/pages.h"
#include "report/standings.h"

#include <inttypes.h>
#include <math.h>

static void add_labels(pa_text *csv, const pullarm_value *about) {
    pa_csv_cell(csv, pa_get_string(about, "problem"));
    pa_text_add(csv, ",");
    pa_csv_cell(csv, pa_get_string(about, "policy"));
}

static void attach_runs(pa_page *page) {
    const pullarm_results *results = page->runs;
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
    pa_page_attach(page, "runs.csv", &csv);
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

static void attach_curves(pa_page *page) {
    enum { ABOUT_ALL_LINES = 20000, FEWEST_POINTS = 10 };
    const pullarm_results *results = page->runs;
    size_t scored = 1;
    for (size_t i = 1; i < results->scored_count; i++)
        scored += results->runs[i].entry != results->runs[i - 1].entry;
    curve_file file = {.points = PA_MAX(ABOUT_ALL_LINES / scored, FEWEST_POINTS)};
    pa_text_add(&file.csv, "problem,policy,round,reward_mean,reward_low,reward_high,"
                           "regret_mean,regret_low,regret_high\n");
    file.csv.failed |= pa_standings_visit(results, add_curves, &file) != PULLARM_OK;
    pa_page_attach(page, "curves.csv", &file.csv);
}

void pa_run_attach_tables(pa_page *page) {
    attach_runs(page);
    attach_curves(page);
}
