/* The report of a live loop, from the figures that the Python package has gathered. */
#include "base/memory.h"
#include "report/pages.h"

enum { MOST_POINTS = 14 }; /* days; more are drawn as a line */

/* `keys` are those of the figure and, for an interval, of its limits. */
static void add_days(pa_chart *chart, const pullarm_value *days, const char *label,
                     const char *const keys[3]) {
    bool any = false;
    for (size_t i = 0; i < pullarm_value_count(days); i++) {
        const pullarm_value *day = days->items[i];
        if (isnan(pa_figure(day, keys[0])))
            continue;
        if (!any)
            pa_chart_series(chart, label);
        any = true;
        pa_chart_mark(chart, pa_figure(day, "day"), pa_figure(day, keys[0]),
                      keys[1] ? pa_figure(day, keys[1]) : NAN,
                      keys[2] ? pa_figure(day, keys[2]) : NAN);
    }
}

#define KEYS(...) ((const char *const[3]){__VA_ARGS__})

static void draw_days(pa_page *page, const pullarm_value *days) {
    char label[64];
    pa_format(label, sizeof label, "day, where 1 is %s",
              pa_string_or(pullarm_value_at(days, 0), "date", ""));
    const pa_chart_kind kind =
        pullarm_value_count(days) > MOST_POINTS ? PA_CHART_LINES : PA_CHART_POINTS;
    pa_chart chart = {kind, "rewards", "Reward by day", label, "mean reward", .from_zero = true};
    add_days(&chart, days, "the policy", KEYS("reward"));
    add_days(&chart, days, "held back", KEYS("held_back_reward"));
    pa_page_chart(page, &chart);

    chart = (pa_chart){kind, "difference", "The policy against the baseline, so far", label,
                       .y_label = "difference in reward"};
    add_days(&chart, days, "the policy", KEYS("difference", "difference_low", "difference_high"));
    const size_t marks = chart.mark_count;
    pa_chart_series(&chart, "the baseline");
    for (size_t i = 0; i < marks; i++)
        pa_chart_margin(&chart, chart.marks[i].x, 0, NAN);
    pa_page_chart(page, &chart);

    chart = (pa_chart){kind, "costs", "Cost by day", label, "mean cost", .from_zero = true};
    add_days(&chart, days, "spent", KEYS("cost"));
    add_days(&chart, days, "the budget", KEYS("budget"));
    pa_page_chart(page, &chart);

    chart = (pa_chart){kind, "late", "Rewards that came late", label, "rewards", .from_zero = true};
    if (pa_figure(page->results, "late") > 0)
        add_days(&chart, days, "", KEYS("late"));
    pa_page_chart(page, &chart);
}

static void draw_shares(pa_page *page, const pullarm_value *periods, const pullarm_value *arms) {
    const char *parts[PA_CHART_SERIES];
    pa_chart chart = {PA_CHART_SHARES,
                      "arm_shares",
                      "Share of each arm",
                      "arm",
                      "share",
                      .parts = parts,
                      .part_count = PA_MIN(pullarm_value_count(arms), PA_CHART_SERIES)};
    for (size_t part = 0; part < chart.part_count; part++)
        parts[part] = pa_string_or(arms->items[part], "arm", "");
    for (size_t i = 0; i < pullarm_value_count(periods); i++) {
        const pullarm_value *shares = pa_member(periods->items[i], "shares");
        pa_chart_series(&chart, pa_string_or(periods->items[i], "dates", ""));
        for (size_t part = 0; part < PA_MIN(chart.part_count, pullarm_value_count(shares)); part++)
            pa_chart_margin(&chart, (double)part, pullarm_value_real(shares->items[part]), NAN);
    }
    pa_page_chart(page, &chart);
}

static void list_unseen(pa_page *page, const pullarm_value *unseen) {
    if (pullarm_value_count(unseen) == 0)
        return;
    pa_page_text(page, "h2", "Categories that the policy does not know");
    pa_grid grid = {.columns = 3, .left_aligned = 1 << 1};
    pa_grid_cell(&grid, "column");
    pa_grid_cell(&grid, "value");
    pa_grid_cell(&grid, "decisions");
    for (size_t i = 0; i < pullarm_value_count(unseen); i++) {
        pa_grid_cell(&grid, "%s", pa_string_or(unseen->items[i], "column", ""));
        pa_grid_cell(&grid, "%s", pa_string_or(unseen->items[i], "value", ""));
        pa_grid_cell(&grid, "%.0f", pa_figure(unseen->items[i], "decisions"));
    }
    pa_page_table(page, &grid);
}

static void fill(pa_page *page) {
    const pullarm_value *figures = page->results;
    const pullarm_value *summary = pa_member(figures, "summary");
    pa_page_begin(page, pa_string_or(figures, "headline", "A live loop"));
    for (size_t i = 0; i < pullarm_value_count(summary); i++)
        pa_page_text(page, "p", pullarm_value_string(summary->items[i]));
    draw_days(page, pa_member(figures, "days"));
    draw_shares(page, pa_member(figures, "periods"), pa_member(figures, "arms"));
    list_unseen(page, pa_member(figures, "unseen"));
    pa_page_settings(page, "Settings", pa_member(figures, "settings"));
}

static const char *const files[] = {PA_CHART_FILES("rewards"),    PA_CHART_FILES("difference"),
                                    PA_CHART_FILES("costs"),      PA_CHART_FILES("late"),
                                    PA_CHART_FILES("arm_shares"), NULL};

const pa_report pa_live_report = {"live", files, fill};
