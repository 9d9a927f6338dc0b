/* The tables of `pullarm run`. */
#include "base/memory.h"
#include "base/number.h"
#include "pullarm/private.h"
#include "report/summary/summary.h"

#include <math.h>
#include <string.h>

enum { MAX_TUNING_ROWS = 20 };

void pa_standings_title(const pa_standings *standings, char *out, size_t size) {
    size_t fewest = SIZE_MAX;
    size_t most = 0;
    for (size_t i = 0; i < standings->count; i++) {
        fewest = PA_MIN(fewest, standings->rows[i].run_count);
        most = PA_MAX(most, standings->rows[i].run_count);
    }
    char rounds[PA_NUMBER_SIZE];
    char range[PA_NUMBER_SIZE] = "";
    if (fewest < most)
        pa_format(range, sizeof range, "%zu to ", fewest);
    pa_format(out, size, "%s: %s rounds, %s%zu %sseed%s",
              pa_get_string(standings->problem->about, "problem"),
              pa_format_grouped(rounds, pa_run_total(standings->rows->runs).round, 0), range, most,
              standings->tuning ? "tuning " : "", most == 1 ? "" : "s");
}

static void add_regret(pa_grid *grid, const pa_moments *regret) {
    const int decimals = pa_decimals_for(regret->mean);
    pa_grid_figure(grid, "", regret->mean, decimals, "");
    pa_grid_figure(grid, "± ", pa_moments_margin(regret), decimals, "");
}

static void add_gains(pa_grid *grid, double regret, double random_regret, double reward) {
    pa_grid_figure(grid, "", random_regret > 0 ? 100 * regret / random_regret : NAN, 1, "%");
    pa_grid_figure(grid, "", reward, pa_decimals_for(reward), "");
}

static void add_row(pa_grid *grid, const pa_standings *standings, size_t rank) {
    const pa_standing *row = &standings->rows[rank];
    pa_grid_cell(grid, "%zu", rank + 1);
    pa_grid_cell(grid, "%s", pa_get_string(row->entry->about, "policy"));
    add_regret(grid, &row->regret);
    if (!standings->tuning)
        pa_grid_ranks(grid, row->beats);
    else
        pa_grid_cell(grid, "%s", row->entry->beaten || standings->partial ? "" : "chosen");
    add_gains(grid, row->regret.mean, row->random_regret, row->reward.mean);
    pa_grid_figure(grid, "", pa_run_total(row->runs).round / row->seconds, 0, "");
}

/* It has no rank, since no policy could have known it beforehand. */
static void add_best_arm(pa_grid *grid, const pa_standing *row) {
    const pullarm_value *about = row->entry->about;
    const size_t k = pa_find_size(pa_member(about, "options"), "k");
    const char *name =
        pullarm_value_string(pullarm_value_at(pa_member(about, "arm_names"), row->best_arm));
    pa_grid_cell(grid, "%s", "");
    if (k > 1)
        pa_grid_cell(grid, "best %zu fixed arms", k);
    else if (name)
        pa_grid_cell(grid, PA_BEST_ARM_LABEL " (%s)", name);
    else if (row->best_arm != SIZE_MAX)
        pa_grid_cell(grid, PA_BEST_ARM_LABEL " (%zu)", row->best_arm);
    else
        pa_grid_cell(grid, PA_BEST_ARM_LABEL);
    add_regret(grid, &row->best_arm_regret);
    pa_grid_cell(grid, "%s", "");
    add_gains(grid, row->best_arm_regret.mean, row->random_regret, row->best_arm_reward.mean);
    pa_grid_cell(grid, "%s", "");
}

void pa_standings_grid(const pa_standings *standings, size_t max_rows, pa_grid *grid) {
    const bool several = standings->rows->run_count > 1;
    const bool tested = several && !standings->tuning && standings->count > 1;
    const char *const headings[] = {
        "",          "policy", "regret",  several ? "95%" : "", tested ? "beats" : "",
        "of random", "reward", "rounds/s"};
    *grid = (pa_grid){.columns = PA_COUNT(headings), .left_aligned = 1 << 1 | 1 << 4};
    for (size_t i = 0; i < PA_COUNT(headings); i++)
        pa_grid_cell(grid, "%s", headings[i]);
    for (size_t rank = 0; rank < PA_MIN(standings->count, max_rows); rank++)
        add_row(grid, standings, rank);
    if (pa_standings_hindsight(standings))
        add_best_arm(grid, pa_standings_hindsight(standings));
}

static pullarm_status add_table(void *user, const pa_standings *standings) {
    pa_text *out = user;
    char raw[256];
    char title[256];
    pa_grid grid;
    pa_standings_title(standings, raw, sizeof raw);
    pa_printable(title, sizeof title, raw, strlen(raw));
    pa_text_printf(out, "%s%s\n", out->length ? "\n" : "", title);
    pa_standings_grid(standings, standings->tuning ? MAX_TUNING_ROWS : SIZE_MAX, &grid);
    pa_grid_finish(&grid, out);
    if (standings->tuning && standings->count > MAX_TUNING_ROWS)
        pa_text_printf(out, "and %zu more\n", standings->count - MAX_TUNING_ROWS);
    return PULLARM_OK;
}

pullarm_status pullarm_results_table(const pullarm_results *results, char **text) {
    PA_REQUIRE(results);
    PA_REQUIRE(text);
    pa_text out = {0};
    pa_summary summary;
    const bool failed =
        pa_summary_make(results, &summary) || pa_standings_visit(results, add_table, &out);
    out.failed |= failed;
    if (!out.failed && pa_summary_is_wanted(&summary))
        pa_summary_print(results, &summary, &out);
    pa_summary_free(&summary);
    return pa_text_finish(&out, text);
}

static pullarm_status add_html(void *page, const pa_standings *standings) {
    char title[256];
    pa_grid grid;
    pa_standings_title(standings, title, sizeof title);
    pa_page_text(page, "p", title);
    pa_standings_grid(standings, standings->tuning ? MAX_TUNING_ROWS : SIZE_MAX, &grid);
    pa_page_table(page, &grid);
    return PULLARM_OK;
}

pullarm_status pullarm_results_html(const pullarm_results *results, char **html) {
    PA_REQUIRE(results);
    PA_REQUIRE(html);
    pa_page page = {0};
    pa_summary summary;
    pullarm_status status = pa_summary_make(results, &summary);
    if (!status && pa_summary_is_wanted(&summary)) {
        pa_text headline = {0};
        pa_grid grid;
        pa_headline(results, &summary, &headline);
        pa_page_words(&page, &headline);
        pa_ranks_grid(&summary, SIZE_MAX, &grid);
        pa_page_table(&page, &grid);
    }
    pa_summary_free(&summary);
    if (!status)
        status = pa_standings_visit(results, add_html, &page);
    page.html.failed |= status != PULLARM_OK;
    return pa_text_finish(&page.html, html);
}
