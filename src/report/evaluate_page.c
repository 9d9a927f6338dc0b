/* The report of `pullarm evaluate`. */
#include "report/pages.h"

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

static void fill(pa_page *page) {
    const pullarm_value *evaluation = page->results;
    const pullarm_value *verdicts = pa_member(evaluation, "verdicts");
    pa_page_begin(page, "Policies estimated from a log");
    pa_page_printf(
        page, "p",
        "%s: %zu decisions among %zu arms. Intervals are %g%%. Go by dr, the doubly robust "
        "estimate, unless a ? in the table says that the log does not support it.",
        pa_string_or(evaluation, "log", "arrays"), pa_find_size(evaluation, "rows"),
        pa_find_size(evaluation, "arms"), 100 * pa_find_real(evaluation, "confidence"));
    for (size_t i = 0; i < pullarm_value_count(verdicts); i++) {
        const pullarm_value *row = verdicts->items[i];
        const bool known = !pa_is(row, "verdict", "cannot tell");
        pa_page_printf(page, "h2", known ? "%s: %s than the logger" : "%s: this log %s",
                       pa_string_or(row, "policy", ""), pa_string_or(row, "verdict", ""));
        pa_page_text(page, "p", pa_find_string(row, "reason"));
    }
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

static const char *const files[] = {PA_CHART_FILES("policies"), PA_CHART_FILES("estimators_[1-9]"),
                                    PA_CHART_FILES("estimators_10"), NULL};

const pa_report pa_evaluate_report = {"evaluate", files, fill};
