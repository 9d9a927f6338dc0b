/* The tables of `pullarm run`. */
#include "base/memory.h"
#include "base/number.h"
#include "pullarm/private.h"
#include "report/page.h"
#include "report/standings.h"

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

/* The ranks in a set of bits, from 1, as in "2, 4-6". */
static void add_ranks(pa_grid *grid, uint32_t ranks) {
    char text[128] = "";
    size_t used = 0;
    for (size_t first = 0; first < PA_TESTED_RANKS; first++) {
        if (!(ranks >> first & 1))
            continue;
        used += pa_format(text + used, sizeof text - used, "%s%zu", used ? ", " : "", first + 1);
        const size_t start = first;
        while (first + 1 < PA_TESTED_RANKS && ranks >> (first + 1) & 1)
            first++;
        if (first > start)
            used += pa_format(text + used, sizeof text - used, "-%zu", first + 1);
    }
    pa_grid_cell(grid, "%s", text);
}

/* Blank for a figure that is not known. */
static void add_figure(pa_grid *grid, const char *before, double figure, int decimals,
                       const char *after) {
    char number[PA_NUMBER_SIZE];
    if (isfinite(figure))
        pa_grid_cell(grid, "%s%s%s", before, pa_format_grouped(number, figure, decimals), after);
    else
        pa_grid_cell(grid, "%s", "");
}

static void add_row(pa_grid *grid, const pa_standings *standings, size_t rank) {
    const pa_standing *row = &standings->rows[rank];
    const int decimals = pa_decimals_for(row->regret.mean);
    pa_grid_cell(grid, "%zu", rank + 1);
    pa_grid_cell(grid, "%s", pa_get_string(row->entry->about, "policy"));
    add_figure(grid, "", row->regret.mean, decimals, "");
    add_figure(grid, "± ", pa_moments_margin(&row->regret), decimals, "");
    if (!standings->tuning)
        add_ranks(grid, row->beats);
    else
        pa_grid_cell(grid, "%s", row->entry->beaten || standings->partial ? "" : "chosen");
    add_figure(grid, "", row->random_regret > 0 ? 100 * row->regret.mean / row->random_regret : NAN,
               1, "%");
    add_figure(grid, "", row->reward.mean, pa_decimals_for(row->reward.mean), "");
    add_figure(grid, "", pa_run_total(row->runs).round / row->seconds, 0, "");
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
    out.failed |= pa_standings_visit(results, add_table, &out) != PULLARM_OK;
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
    const pullarm_status status = pa_standings_visit(results, add_html, &page);
    page.html.failed |= status != PULLARM_OK;
    return pa_text_finish(&page.html, html);
}
