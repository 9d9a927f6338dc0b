/* The table that `pullarm run` prints. */
#include "base/number.h"
#include "base/stats.h"
#include "experiment/results.h"
#include "report/grid.h"

#include <math.h>

static void add_row(pa_grid *grid, const pa_run *runs, size_t count) {
    pa_moments regret = {0};
    pa_moments reward = {0};
    double random_regret = 0;
    double seconds = 0;
    for (const pa_run *run = runs; run < runs + count; run++) {
        pa_moments_add(&regret, pa_run_total(run).regret);
        pa_moments_add(&reward, pa_run_total(run).reward);
        random_regret += run->record.random_regret / (double)count;
        seconds += run->record.seconds / (double)count;
    }
    char number[PA_NUMBER_SIZE];
    const int decimals = pa_decimals_for(regret.mean);
    pa_grid_cell(grid, "%s", pa_get_string(runs->entry, "policy"));
    pa_grid_cell(grid, "%s", pa_format_grouped(number, regret.mean, decimals));
    pa_grid_cell(grid, count > 1 ? "± %s" : "",
                 pa_format_grouped(number, pa_moments_margin(&regret), decimals));
    pa_grid_cell(grid, random_regret > 0 ? "%.1f%%" : "", 100 * regret.mean / random_regret);
    pa_grid_cell(grid, "%s", pa_format_grouped(number, reward.mean, pa_decimals_for(reward.mean)));
    pa_grid_cell(grid, "%s", pa_format_grouped(number, pa_run_total(runs).round / seconds, 0));
}

pullarm_status pullarm_results_table(const pullarm_results *results, char **text) {
    PA_REQUIRE(results);
    PA_REQUIRE(text);
    pa_grid grid = {.columns = 6};
    static const char *const headings[] = {"policy",    "regret", "95%",
                                           "of random", "reward", "rounds/s"};
    for (size_t i = 0; i < grid.columns; i++)
        pa_grid_cell(&grid, "%s", headings[i]);
    const size_t seeds = results->run_count / results->entries->count;
    for (size_t i = 0; i < results->run_count; i += seeds)
        add_row(&grid, results->runs + i, seeds);
    pa_text out = {0};
    pa_grid_finish(&grid, &out);
    return pa_text_finish(&out, text);
}
