/* The report of `pullarm flow train`. */
#include "base/memory.h"
#include "report/pages.h"

#include <string.h>

enum { MAX_OBJECTS = 50 };

/* One series of a list of maps, against one of their keys or, if that is NULL, their rank. */
static void add_series(pa_chart *chart, const char *label, const pullarm_value *list, const char *x,
                       const char *y) {
    pa_chart_series(chart, label);
    for (size_t i = 0; i < pullarm_value_count(list); i++)
        pa_chart_margin(chart, x ? pa_figure(list->items[i], x) : (double)(i + 1),
                        pa_figure(list->items[i], y), NAN);
}

static void draw_curve(pa_page *page, const pullarm_value *results, const char *key,
                       const char *title, const char *y_label, bool log) {
    pa_chart chart = {
        .name = key, .title = title, .x_label = "trajectories", .y_label = y_label, .log_y = log};
    add_series(&chart, "", pa_member(results, "curve"), "trajectories", key);
    pa_page_chart(page, &chart);
}

static void draw_log_z(pa_page *page, const pullarm_value *results) {
    pa_chart chart = {
        .name = "log_z", .title = "log Z", .x_label = "trajectories", .y_label = "log Z"};
    add_series(&chart, "learned", pa_member(results, "curve"), "trajectories", "log_z");
    if (pa_has(results, "true_log_z") && chart.mark_count) {
        pa_chart_series(&chart, "true");
        pa_chart_margin(&chart, 0, pa_figure(results, "true_log_z"), NAN);
        pa_chart_margin(&chart, pa_figure(results, "trajectories"),
                        pa_figure(results, "true_log_z"), NAN);
    }
    pa_page_chart(page, &chart);
}

static void draw_distribution(pa_page *page, const pullarm_value *results) {
    pa_chart chart = {.name = "distribution",
                      .title = "Learned beside target distribution",
                      .x_label = "object by target probability",
                      .y_label = "probability",
                      .log_x = true,
                      .from_zero = true};
    add_series(&chart, "target", pa_member(results, "distribution"), NULL, "target");
    add_series(&chart, "learned", pa_member(results, "distribution"), NULL, "learned");
    pa_page_chart(page, &chart);
}

static void add_figures(pa_page *page, const pullarm_value *results) {
    char heading[256];
    pa_grid grid;
    pa_flow_heading(results, heading, sizeof heading);
    pa_page_text(page, "p", heading);
    pa_flow_figures_grid(results, &grid);
    pa_page_table(page, &grid);
    if (pa_has(results, "conditions")) {
        pa_flow_conditions_grid(results, &grid);
        pa_page_table(page, &grid);
    }
    if (!pa_has(results, "tv"))
        pa_page_text(page, "p",
                     "Not every object's reward is known. A limit of log Z holds whatever the "
                     "sampler has missed; an estimate knows only the modes that were found.");
}

static void add_best(pa_page *page, const pullarm_value *best) {
    if (pullarm_value_count(best))
        pa_page_text(page, "h2", "The best objects seen");
    for (size_t i = 0; i < PA_MIN(pullarm_value_count(best), MAX_OBJECTS); i++) {
        const char *object = pa_string_or(best->items[i], "object", "");
        char reward[32];
        pa_flow_reward_text(best->items[i], reward, sizeof reward);
        pa_page_printf(page, "pre", "reward %s%s%s", reward, strchr(object, '\n') ? "\n" : "   ",
                       object);
    }
}

static void fill(pa_page *page) {
    const pullarm_value *results = page->results;
    pa_page_begin(page, "A sampler trained");
    pa_page_text(
        page, "p",
        "The aim is to draw each object in proportion to its reward. Total variation is "
        "how far the sampler is from that: 0 is exact, and 1 has nothing in common with it.");
    add_figures(page, results);
    draw_curve(page, results, "loss", "Loss", "loss", true);
    draw_curve(page, results, "tv", "Total variation from the target", "total variation", true);
    draw_distribution(page, results);
    draw_log_z(page, results);
    draw_curve(page, results, "modes_found", "Modes found", "modes", false);
    draw_curve(page, results, "mean_log_reward", "Mean log reward of the batches", "log reward",
               false);
    add_best(page, pa_member(results, "best"));
    pa_page_settings(page, "Settings", pa_member(results, "spec"));
}

static const char *const files[] = {
    PA_CHART_FILES("loss"),
    PA_CHART_FILES("tv"),
    PA_CHART_FILES("distribution"),
    PA_CHART_FILES("log_z"),
    PA_CHART_FILES("modes_found"),
    PA_CHART_FILES("mean_log_reward"),
    NULL,
};

const pa_report pa_flow_report = {"flow train", files, fill};
