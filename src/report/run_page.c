/* The report of `pullarm run`. Every problem has its table. So that a large sweep's page still
 * opens, it draws only the first problems and their best policies, and leaves the rest to the CSV
 * files. */
#include "base/memory.h"
#include "base/random.h"
#include "report/pages.h"
#include "report/summary/summary.h"

#include <math.h>
#include <string.h>

enum { MAX_DRAWN = 200, MAX_ROWS = 50, CHART_POINTS = 100, MAX_FAILURES = 50 };

static const char *label_of(const pa_standing *row) {
    return pa_get_string(row->entry->about, "policy");
}

static void draw_regret(pa_page *page, const pa_standings *standings, const size_t *looks) {
    pa_chart chart = {PA_CHART_LINES, "cumulative_regret", "Cumulative regret", "round",
                      "regret",       .from_zero = true,   .looks = looks};
    for (size_t r = 0; r < PA_MIN(standings->count, PA_CHART_SERIES); r++) {
        const pa_standing *row = &standings->rows[r];
        const size_t points = pa_standing_points(row);
        const size_t shown = PA_MIN(points, CHART_POINTS);
        const double factor = pa_margin_factor(row->run_count);
        pa_chart_series(&chart, label_of(row));
        for (size_t i = 1; i <= shown; i++) {
            const pa_curve_point at = pa_standing_at(row, i * points / shown - 1);
            pa_chart_margin(&chart, at.round, at.regret.mean, factor * sqrt(at.regret.squares));
        }
    }
    pa_page_chart(page, &chart);
}

static void draw_cost(pa_page *page, const pa_standings *standings, const size_t *looks) {
    pa_chart chart = {PA_CHART_POINTS,
                      "regret_against_time",
                      "Regret against time spent",
                      "seconds per run",
                      "regret",
                      .log_x = true,
                      .looks = looks,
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

static void draw_losses(pa_page *page, const pa_standings *standings, const size_t *looks) {
    pa_chart chart = {PA_CHART_LINES, "training_loss", "Training loss, first seed", "step", "loss",
                      .log_y = true,  .looks = looks};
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
    const pa_summary *summary;
    const pa_entry *section; /* of the problem whose section is open */
    size_t drawn;
    uint64_t prefixes[MAX_DRAWN]; /* a hash of each, in lower case, as some file systems see it */
} run_page;

/* Names the charts' files after the problem, in characters that a shell leaves alone. Problems that
 * are then alike are numbered. */
static void name_files(run_page *self, const char *problem) {
    enum { LONGEST = 80 };
    char stem[LONGEST + 1];
    size_t length = PA_MIN(strlen(problem), LONGEST);
    while (length && (problem[length] & 0xC0) == 0x80)
        length--;
    uint64_t hash = 0;
    for (size_t i = 0; i < length; i++) {
        const char c = problem[i];
        const bool letter = (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
        const bool plain = letter || c & 0x80 || strchr(i ? "0123456789.-=" : "0123456789", c);
        stem[i] = (char)(plain ? c : '_');
        hash = pa_mix(hash + (unsigned char)(letter ? c | 0x20 : stem[i]));
    }
    size_t alike = 1;
    for (size_t i = 0; i < self->drawn; i++)
        alike += self->prefixes[i] == hash;
    self->prefixes[self->drawn++] = hash;
    char *prefix = self->page->prefix;
    if (alike > 1)
        pa_format(prefix, sizeof self->page->prefix, "%.*s+%zu-", (int)length, stem, alike);
    else
        pa_format(prefix, sizeof self->page->prefix, "%.*s-", (int)length, stem);
}

/* Where there are enough, each policy keeps the look of its place in the summary. */
static void choose_looks(const pa_summary *summary, const pa_standings *standings, size_t *looks) {
    const bool kept = summary->problem_count && summary->contender_count <= PA_CHART_SERIES;
    for (size_t r = 0; r < PA_MIN(standings->count, PA_CHART_SERIES); r++)
        looks[r] =
            kept
                ? (size_t)(pa_contender_of(summary, standings->rows[r].entry) - summary->contenders)
                : r;
}

static void draw_problem(run_page *self, const pa_standings *standings) {
    pa_page *page = self->page;
    size_t looks[PA_CHART_SERIES] = {0};
    choose_looks(self->summary, standings, looks);
    name_files(self, pa_get_string(standings->problem->about, "problem"));
    if (standings->count > PA_CHART_SERIES)
        pa_page_printf(page, "p", "The charts show the best %d.", PA_CHART_SERIES);
    draw_regret(page, standings, looks);
    draw_cost(page, standings, looks);
    draw_shares(page, standings);
    draw_losses(page, standings, looks);
    if (self->summary->datasets > 1)
        pa_page_notes(page, pa_get_string(standings->problem->about, "dataset"));
    pa_page_fold(page, "Settings");
    for (size_t r = 0; r < PA_MIN(standings->count, PA_CHART_SERIES); r++)
        pa_page_settings(page, label_of(&standings->rows[r]), standings->rows[r].entry->about);
    pa_page_unfold(page);
}

static pullarm_status add_standings(void *user, const pa_standings *standings) {
    run_page *self = user;
    if (self->section != standings->problem) {
        if (self->section)
            pa_page_end_section(self->page);
        pa_page_section(self->page, pa_get_string(standings->problem->about, "problem"));
        self->section = standings->problem;
    }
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
    else if (!standings->tuning)
        pa_page_printf(self->page, "p",
                       "Only the first %d problems have charts; curves.csv has this one's curves.",
                       MAX_DRAWN);
    return PULLARM_OK;
}

static void add_summary(pa_page *page, const pa_summary *summary) {
    pa_grid grid;
    pa_text words = {0};
    pa_page_printf(page, "h2", "Over all %zu problems", summary->problem_count);
    pa_ranks_grid(summary, MAX_ROWS, &grid);
    pa_page_table(page, &grid);
    if (summary->ranked_contenders < 2)
        return;
    pa_chart charts[] = {pa_ranks_chart(summary), pa_profile_chart(summary)};
    for (size_t i = 0; i < PA_COUNT(charts); i++)
        pa_page_chart(page, &charts[i]);
    pa_wins_grid(summary, &grid);
    pa_page_table(page, &grid);
    pa_summary_method(summary, &words);
    pa_text_add(&words, " ");
    pa_summary_coverage(summary, &words);
    pa_page_words(page, &words);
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

static void fill_from(pa_page *page, const pa_summary *summary) {
    const pullarm_results *results = page->runs;
    pa_text latex = {0};
    pa_summary_latex(results, summary, &latex);
    pa_page_attach(page, "comparison.tex", &latex);
    pa_run_attach_tables(page);
    pa_page_begin_with(page, "Policies compared", pa_get_string(page->results, "headline"));
    if (pa_summary_is_wanted(summary))
        add_summary(page, summary);
    run_page self = {.page = page, .summary = summary};
    const pullarm_status status = pa_standings_visit(results, add_standings, &self);
    page->html.failed |= status != PULLARM_OK;
    if (self.section)
        pa_page_end_section(page);
    pa_page_text(
        page, "p",
        "Regret is the reward lost against always choosing best. Intervals and bands "
        "are 95% for the mean over seeds. Under \"beats\" are the ranks whose regret is clearly "
        "higher on the same rows and luck (paired t-tests, at 5% for all pairs together). The best "
        "single arm is chosen in hindsight, on each seed's rows.");
    add_failures(page, results);
}

static void fill(pa_page *page) {
    pa_summary summary;
    page->status = pa_summary_make(page->runs, &summary);
    if (!page->status)
        fill_from(page, &summary);
    pa_summary_free(&summary);
}

static const char *const files[] = {
    "runs.csv",
    "curves.csv",
    "comparison.tex",
    PA_CHART_FILES("critical_difference"),
    PA_CHART_FILES("performance_profile"),
    PA_CHART_FILES("*-cumulative_regret"),
    PA_CHART_FILES("*-regret_against_time"),
    PA_CHART_FILES("*-arm_shares"),
    PA_CHART_FILES("*-training_loss"),
    NULL,
};

const pa_report pa_run_report = {"run", files, fill};
