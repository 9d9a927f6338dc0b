/* A chart's data. chart_svg.c draws it. */
#include "report/chart.h"

#include "base/memory.h"

#include <math.h>

void pa_chart_series(pa_chart *chart, const char *label) {
    const bool in_rows = chart->kind == PA_CHART_INTERVALS || chart->kind == PA_CHART_SHARES ||
                         chart->kind == PA_CHART_RANKS;
    chart->full = chart->series_count == (in_rows ? PA_CHART_ROWS : PA_CHART_SERIES);
    if (!chart->full)
        chart->series[chart->series_count++] = label ? label : "";
}

void pa_chart_mark(pa_chart *chart, double x, double y, double low, double high) {
    const double limit = 1e300; /* so that ranges can be subtracted */
    if (chart->full || !(fabs(x) < limit && fabs(y) < limit) || (chart->log_x && x <= 0) ||
        (chart->log_y && y <= 0))
        return;
    if (!(fabs(low) < limit && fabs(high) < limit))
        low = high = NAN;
    if (PA_RESERVE(chart->marks, chart->mark_capacity, chart->mark_count + 1))
        chart->failed = true;
    else
        chart->marks[chart->mark_count++] = (pa_mark){chart->series_count - 1, x, y, low, high};
}

void pa_chart_csv(const pa_chart *chart, pa_text *csv) {
    const bool has_x = chart->kind != PA_CHART_INTERVALS && chart->kind != PA_CHART_RANKS;
    pa_text_add(csv, "series,");
    if (has_x) {
        pa_csv_cell(csv, chart->x_label);
        pa_text_add(csv, ",");
    }
    pa_csv_cell(csv, chart->y_label);
    pa_text_add(csv, ",low,high\n");
    for (const pa_mark *mark = chart->marks; mark < chart->marks + chart->mark_count; mark++) {
        pa_csv_cell(csv, chart->series[mark->series]);
        pa_text_add(csv, ",");
        if (chart->kind == PA_CHART_SHARES)
            pa_csv_cell(csv, chart->parts[(size_t)mark->x]);
        else if (has_x)
            pa_text_printf(csv, "%.15g", mark->x);
        pa_text_printf(csv, "%s%.9g", has_x ? "," : "", mark->y);
        pa_text_printf(csv, isnan(mark->low) ? ",,\n" : ",%.9g,%.9g\n", mark->low, mark->high);
    }
}
