/* The report of `pullarm evaluate`. */
#include "base/number.h"
#include "report/evaluate_words.h"
#include "report/pages.h"

#include <ctype.h>

static void add_interval(pa_chart *chart, const char *label, const pullarm_value *row) {
    pa_chart_series(chart, label);
    pa_chart_mark(chart, 0, pa_figure(row, "value"), pa_figure(row, "low"), pa_figure(row, "high"));
}

/* The estimates whose `key` is `wanted`, each labelled with its `label_key`, under the logger's. */
static void draw_estimates(pa_page *page, const pullarm_value *evaluation, const char *key,
                           const char *wanted, const char *label_key, pa_chart chart) {
    const pullarm_value *estimates = pa_member(evaluation, "estimates");
    chart.kind = PA_CHART_INTERVALS;
    chart.y_label = "mean reward";
    add_interval(&chart, "the logger", pa_member(evaluation, "logger"));
    for (size_t i = 0; i < pullarm_value_count(estimates); i++)
        if (pa_is(estimates->items[i], key, wanted))
            add_interval(&chart, pa_find_string(estimates->items[i], label_key),
                         estimates->items[i]);
    pa_page_chart(page, &chart);
}

static void say(pa_page *page, pa_sentence *sentence, const pullarm_value *verdict) {
    pa_text text = {0};
    sentence(page->results, verdict, &text);
    pa_page_words(page, &text);
}

static void add_difference(pa_chart *chart, const char *label, const pullarm_value *row) {
    pa_chart_series(chart, label);
    pa_chart_mark(chart, 0, pa_figure(row, "difference"), pa_figure(row, "difference_low"),
                  pa_figure(row, "difference_high"));
}

static void draw_segments(pa_page *page, const pullarm_value *verdict) {
    const pullarm_value *estimates = pa_member(page->results, "estimates");
    const pullarm_value *segments = pa_member(verdict, "segments");
    const char *policy = pa_string_or(verdict, "policy", "");
    if (pullarm_value_count(segments) == 0)
        return;
    char title[128];
    pa_format(title, sizeof title, "Where %s gains or loses", policy);
    pa_chart chart = {PA_CHART_INTERVALS, "segments", title, .y_label = "reward, less the logger's",
                      .from_zero = true};
    for (size_t i = 0; i < pullarm_value_count(estimates); i++)
        if (pa_is(estimates->items[i], "policy", policy) &&
            pa_is(estimates->items[i], "estimator", "dr"))
            add_difference(&chart, "all rows", estimates->items[i]);
    for (size_t i = 0; i < pullarm_value_count(segments); i++)
        add_difference(&chart, pa_string_or(segments->items[i], "segment", ""), segments->items[i]);
    pa_page_chart(page, &chart);
}

static void list_choices(pa_page *page, const pullarm_value *verdict) {
    const pullarm_value *choices = pa_member(verdict, "choices");
    if (pullarm_value_count(choices) == 0)
        return;
    pa_grid grid = {.columns = 3};
    pa_grid_cell(&grid, "arm");
    pa_grid_cell(&grid, "the logger's share");
    pa_grid_cell(&grid, "%s", pa_string_or(verdict, "policy", ""));
    for (size_t i = 0; i < pullarm_value_count(choices); i++) {
        const pullarm_value *row = pullarm_value_at(choices, i);
        pa_grid_cell(&grid, "%s", pa_string_or(row, "arm", ""));
        pa_grid_cell(&grid, "%.1f%%", 100 * pa_figure(row, "logger"));
        pa_grid_cell(&grid, "%.1f%%", 100 * pa_figure(row, "policy"));
    }
    pa_page_table(page, &grid);
}

static void add_verdict(pa_page *page, const pullarm_value *verdict, bool leads) {
    const bool known = !pa_is(verdict, "verdict", "cannot tell");
    const char *reason = pa_string_or(verdict, "reason", "");
    pa_page_printf(page, "h2", known ? "%s: %s than the logger" : "%s: this log %s",
                   pa_string_or(verdict, "policy", ""), pa_string_or(verdict, "verdict", ""));
    if (reason[0])
        pa_page_printf(page, "p", "%c%s", toupper((unsigned char)reason[0]), reason + 1);
    if (!leads)
        say(page, pa_say_lift, verdict);
    say(page, pa_say_rows_needed, verdict);
    say(page, pa_say_segments, verdict);
    if (leads)
        draw_segments(page, verdict);
    say(page, pa_say_choices, verdict);
    if (leads)
        list_choices(page, verdict);
}

static void fill(pa_page *page) {
    const pullarm_value *evaluation = page->results;
    const pullarm_value *verdicts = pa_member(evaluation, "verdicts");
    const pullarm_value *leader = pa_leading_verdict(evaluation);
    pa_text lead = {0};
    pa_say_lift(evaluation, leader, &lead);
    pa_page_begin(page, lead.length ? lead.data : "Policies estimated from a log");
    pa_text_free(&lead);
    char rows[PA_NUMBER_SIZE];
    pa_page_printf(page, "p",
                   "%s: %s rows, and %zu arms. Intervals are %g%%. Go by the estimate that the "
                   "table marks *. A ? says that the log supports none.",
                   pa_string_or(evaluation, "log", "arrays"),
                   pa_format_grouped(rows, pa_figure(evaluation, "rows"), 0),
                   pa_find_size(evaluation, "arms"), 100 * pa_find_real(evaluation, "confidence"));
    if (leader)
        add_verdict(page, leader, true);
    for (size_t i = 0; i < pullarm_value_count(verdicts); i++)
        if (verdicts->items[i] != leader)
            add_verdict(page, verdicts->items[i], false);
    pa_page_text(page, "h2", "All estimates");
    draw_estimates(page, evaluation, "estimator", "dr", "policy",
                   (pa_chart){.name = "policies", .title = "Each policy, doubly robust"});
    for (size_t i = 0; i < pullarm_value_count(verdicts) && i < PA_CHART_SERIES; i++) {
        char name[32];
        char title[128];
        const char *policy = pa_string_or(verdicts->items[i], "policy", "");
        pa_format(name, sizeof name, "estimators_%zu", i + 1);
        pa_format(title, sizeof title, "Each estimator: %s", policy);
        draw_estimates(page, evaluation, "policy", policy, "estimator",
                       (pa_chart){.name = name, .title = title});
    }
    pa_grid grid;
    pa_evaluation_grid(evaluation, &grid);
    pa_page_table(page, &grid);
    pa_page_settings(page, "Settings", pa_member(evaluation, "settings"));
}

static const char *const files[] = {PA_CHART_FILES("policies"), PA_CHART_FILES("segments"),
                                    PA_CHART_FILES("estimators_[1-9]"),
                                    PA_CHART_FILES("estimators_10"), NULL};

const pa_report pa_evaluate_report = {"evaluate", files, fill};
