/* The critical-difference diagram and the performance profile, for SVG and LaTeX to draw. */
#include "base/memory.h"
#include "report/summary/summary.h"

#include <math.h>

pa_chart pa_ranks_chart(const pa_summary *summary) {
    pa_chart chart = {.kind = PA_CHART_RANKS,
                      .name = "critical_difference",
                      .title = "Critical differences",
                      .x_label = "policies that a bar joins are not told apart",
                      .y_label = "mean rank",
                      .worst_rank = summary->ranked_contenders,
                      .spans = summary->groups,
                      .span_count = summary->group_count};
    for (size_t c = 0; c < summary->tested; c++) {
        pa_chart_series(&chart, summary->contenders[c].name);
        pa_chart_margin(&chart, 0, summary->contenders[c].mean_rank, NAN);
    }
    return chart;
}

pa_chart pa_profile_chart(const pa_summary *summary) {
    pa_chart chart = {.kind = PA_CHART_STEPS,
                      .name = "performance_profile",
                      .title = "Performance profile",
                      .x_label = "multiple of the least regret",
                      .y_label = "share of problems within it",
                      .log_x = true,
                      .from_zero = true};
    const size_t problems = summary->ranked_problems;
    const pa_contender *end =
        summary->contenders + PA_MIN(summary->ranked_contenders, PA_CHART_SERIES);
    double widest = 1.1;
    for (const pa_contender *c = summary->contenders; c < end; c++)
        for (size_t i = 0; i < problems && c->ratios[i] < 1e300; i++)
            widest = fmax(widest, c->ratios[i]);
    for (const pa_contender *c = summary->contenders; c < end; c++) {
        pa_chart_series(&chart, c->name);
        pa_chart_margin(&chart, 1, pa_profile_at(summary, c, 1), NAN);
        for (size_t i = 0; i < problems && c->ratios[i] < widest; i++)
            if (c->ratios[i] > 1 && (i + 1 == problems || c->ratios[i + 1] > c->ratios[i]))
                pa_chart_margin(&chart, c->ratios[i], (double)(i + 1) / (double)problems, NAN);
        pa_chart_margin(&chart, widest, pa_profile_at(summary, c, widest), NAN);
    }
    return chart;
}
