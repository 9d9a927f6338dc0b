/* The report of `pullarm run`. However large the sweep, the page stays small: it draws the first
 * problems and their best policies, and leaves the rest to the CSV files. */
#include "base/memory.h"
#include "report/pages.h"
#include "report/standings.h"

#include <math.h>

enum { MAX_DRAWN = 8, MAX_TABLES = 200, MAX_ROWS = 50, CHART_POINTS = 100, MAX_FAILURES = 50 };

static const char *label_of(const pa_standing *row) {
    return pa_get_string(row->entry->about, "policy");
}

static void draw_curves(pa_page *page, const pa_standings *standings, bool regret, bool average) {
    static const char *const names[2][2] = {{"cumulative_reward", "average_reward"},
                                            {"cumulative_regret", "average_regret"}};
    static const char *const titles[2][2] = {{"Cumulative reward", "Average reward so far"},
                                             {"Cumulative regret", "Average regret so far"}};
    pa_chart chart = {.name = names[regret][average],
                      .title = titles[regret][average],
                      .x_label = "round",
                      .y_label = regret ? "regret" : "reward",
                      .from_zero = true};
    for (size_t r = 0; r < PA_MIN(standings->count, PA_CHART_SERIES); r++) {
        const pa_standing *row = &standings->rows[r];
        const size_t points = pa_standing_points(row);
        const size_t shown = PA_MIN(points, CHART_POINTS);
        const double factor = pa_margin_factor(row->run_count);
        pa_chart_series(&chart, label_of(row));
        for (size_t i = 1; i <= shown; i++) {
            const pa_curve_point at = pa_standing_at(row, i * points / shown - 1);
            const pa_moments *total = regret ? &at.regret : &at.reward;
            const double scale = average ? 1 / at.round : 1;
            pa_chart_margin(&chart, at.round, scale * total->mean,
                            scale * factor * sqrt(total->squares));
        }
    }
    pa_page_chart(page, &chart);
}

static void draw_cost(pa_page *page, const pa_standings *standings) {
    pa_chart chart = {PA_CHART_POINTS,
                      "regret_against_time",
                      "Regret against time spent",
                      "seconds per run",
                      "regret",
                      .log_x = true,
                      .from_zero = true};
    for (size_t r = 0; r < PA_MIN(standings->count, PA_CHART_SERIES); r++) {
        const pa_standing *row = &standings->rows[r];
        pa_chart_series(&chart, label_of(row));
        pa_chart_margin(&chart, row->seconds, row->regret.mean, pa_moments_margin(&row->regret));
    }
    pa_page_chart(page, &chart);
}

static double pulls_of(const pa_standing *row, size_t arm) {
    double pulls = 0;
    for (size_t i = 0; i < row->run_count; i++)
        pulls += arm < row->runs[i].record.arms ? (double)row->runs[i].record.pulls[arm] : 0;
    return pulls;
}

/* All the arms if there are colours for them; otherwise the winner's favourites. */
static size_t pick_arms(const pa_standing *winner, size_t arms, size_t picked[PA_CHART_SERIES]) {
    const size_t count = arms <= PA_CHART_SERIES ? arms : PA_CHART_SERIES - 1;
    for (size_t arm = 0; arm < arms; arm++) {
        size_t at = PA_MIN(arm, count);
        for (; count < arms && at > 0 && pulls_of(winner, picked[at - 1]) < pulls_of(winner, arm);
             at--)
            picked[at] = picked[at - 1];
        picked[at] = arm;
    }
    return count;
}

static void draw_shares(pa_page *page, const pa_standings *standings) {
    const size_t arms = standings->rows->runs->record.arms;
    const pullarm_value *arm_names = pa_member(standings->problem->about, "arm_names");
    size_t picked[PA_CHART_SERIES] = {0};
    const size_t count = pick_arms(standings->rows, arms, picked);
    char numbered[PA_CHART_SERIES][32];
    const char *parts[PA_CHART_SERIES];
    for (size_t i = 0; i < PA_CHART_SERIES; i++) {
        const char *name = pullarm_value_string(pullarm_value_at(arm_names, picked[i]));
        pa_format(numbered[i], sizeof numbered[i], "arm %zu", picked[i]);
        parts[i] = i >= count ? "the others" : name ? name : numbered[i];
    }
    pa_chart chart = {PA_CHART_SHARES,
                      "arm_shares",
                      "Share of each arm",
                      "arm",
                      "share",
                      .parts = parts,
                      .part_count = count + (count < arms)};
    for (size_t r = 0; r < PA_MIN(standings->count, PA_CHART_SERIES); r++) {
        const pa_standing *row = &standings->rows[r];
        double total = 0;
        for (size_t arm = 0; arm < arms; arm++)
            total += pulls_of(row, arm);
        pa_chart_series(&chart, label_of(row));
        double rest = total;
        for (size_t i = 0; i < chart.part_count; i++) {
            const double pulls = i < count ? pulls_of(row, picked[i]) : rest;
            pa_chart_margin(&chart, (double)i, pulls / total, NAN);
            rest -= pulls;
        }
    }
    pa_page_chart(page, &chart);
}

static void draw_losses(pa_page *page, const pa_standings *standings) {
    pa_chart chart = {PA_CHART_LINES, "training_loss", "Training loss, first seed",
                      "step",         "loss",          .log_y = true};
    for (size_t r = 0; r < PA_MIN(standings->count, PA_CHART_SERIES); r++) {
        const pa_record *record = &standings->rows[r].runs->record;
        const size_t stretch = record->loss_count / CHART_POINTS + 1;
        pa_chart_series(&chart, label_of(&standings->rows[r]));
        pa_moments loss = {0};
        for (size_t i = 0; i < record->loss_count; i++) {
            pa_moments_add(&loss, record->losses[i].loss);
            if ((i + 1) % stretch == 0) {
                pa_chart_margin(&chart, record->losses[i].step, loss.mean, NAN);
                loss = (pa_moments){0};
            }
        }
    }
    pa_page_chart(page, &chart);
}

typedef struct run_page {
    pa_page *page;
    size_t tables, drawn;
} run_page;

static void draw_problem(run_page *self, const pa_standings *standings) {
    pa_page *page = self->page;
    if (self->drawn++)
        pa_format(page->prefix, sizeof page->prefix, "problem_%zu_", self->drawn);
    if (standings->count > PA_CHART_SERIES)
        pa_page_printf(page, "p", "The charts show the best %d.", PA_CHART_SERIES);
    draw_curves(page, standings, true, false);
    draw_curves(page, standings, true, true);
    draw_cost(page, standings);
    draw_curves(page, standings, false, false);
    draw_curves(page, standings, false, true);
    draw_shares(page, standings);
    draw_losses(page, standings);
    pa_page_fold(page, "Settings");
    for (size_t r = 0; r < PA_MIN(standings->count, PA_CHART_SERIES); r++)
        pa_page_settings(page, label_of(&standings->rows[r]), standings->rows[r].entry->about);
    pa_page_unfold(page);
}

static pullarm_status add_standings(void *user, const pa_standings *standings) {
    run_page *self = user;
    if (self->tables++ >= MAX_TABLES)
        return PULLARM_OK;
    char title[256];
    pa_grid grid;
    pa_standings_title(standings, title, sizeof title);
    pa_page_text(self->page, "h2", title);
    if (standings->tuning)
        pa_page_text(self->page, "p",
                     "Picking the best of several flatters it, so the chosen options are "
                     "scored below on seeds that had no part in the choice.");
    pa_standings_grid(standings, MAX_ROWS, &grid);
    pa_page_table(self->page, &grid);
    if (standings->count > MAX_ROWS)
        pa_page_printf(self->page, "p", "%zu more are in runs.csv.", standings->count - MAX_ROWS);
    if (!standings->tuning && self->drawn < MAX_DRAWN)
        draw_problem(self, standings);
    return PULLARM_OK;
}

static void add_failures(pa_page *page, const pullarm_results *results) {
    const size_t good = results->scored_count + results->tuning_count;
    if (good < results->run_count)
        pa_page_printf(page, "h2", "%zu of %zu runs failed", results->run_count - good,
                       results->run_count);
    for (size_t i = good; i < PA_MIN(results->run_count, good + MAX_FAILURES); i++) {
        const pa_run *run = &results->runs[i];
        const pullarm_value *about = results->entries[run->entry].about;
        pa_page_printf(page, "pre", "%s on %s, seed %zu: %s", pa_get_string(about, "policy"),
                       pa_get_string(about, "problem"), (size_t)run->seed, run->failure);
    }
}

static void fill(pa_page *page) {
    const pullarm_results *results = page->runs;
    pa_run_attach_tables(page);
    pa_page_begin(page, "Policies compared");
    pa_page_text(
        page, "p",
        "Regret is the reward lost against always choosing best. Intervals and bands "
        "are 95% for the mean over seeds. Under \"beats\" are the ranks whose regret is clearly "
        "higher on the same rows and luck (paired t-tests, at 5% for all pairs together).");
    if (results->partial)
        pa_page_text(page, "p", "This is one shard. `pullarm report` merges it with the others.");
    run_page self = {.page = page};
    page->html.failed |= pa_standings_visit(results, add_standings, &self) != PULLARM_OK;
    if (self.tables > MAX_TABLES)
        pa_page_printf(page, "p", "%zu more tables are left to runs.csv.",
                       self.tables - MAX_TABLES);
    add_failures(page, results);
}

#define OF_EACH_PROBLEM(name) PA_CHART_FILES(name), PA_CHART_FILES("problem_[0-9]_" name)

static const char *const files[] = {
    "runs.csv",
    "curves.csv",
    OF_EACH_PROBLEM("cumulative_regret"),
    OF_EACH_PROBLEM("average_regret"),
    OF_EACH_PROBLEM("regret_against_time"),
    OF_EACH_PROBLEM("cumulative_reward"),
    OF_EACH_PROBLEM("average_reward"),
    OF_EACH_PROBLEM("arm_shares"),
    OF_EACH_PROBLEM("training_loss"),
    NULL,
};

const pa_report pa_run_report = {"run", files, fill};
