/* Charts, as SVG that stands alone or sits in a page, and as tidy CSV. Start from a designated
 * initializer, add series and their marks, then hand the chart to pa_page_chart. */
#ifndef PA_REPORT_CHART_H
#define PA_REPORT_CHART_H

#include "base/text.h"

/* As many as can be told apart. Further series are ignored. */
enum { PA_CHART_SERIES = 10, PA_CHART_ROWS = 40 };

typedef enum pa_chart_kind {
    PA_CHART_LINES,     /* with bands */
    PA_CHART_POINTS,    /* with error bars */
    PA_CHART_INTERVALS, /* a row for each series: its one mark's y, between low and high */
    PA_CHART_SHARES,    /* a row for each series: a bar cut into its marks' y; x indexes `parts` */
    PA_CHART_STEPS, /* shares that hold until the next mark, against ratios from 1; all end at one x
                     */
    PA_CHART_RANKS  /* a row for each series: its one mark's y, ascending, and bars over `spans` */
} pa_chart_kind;

typedef struct pa_mark {
    size_t series;
    double x, y, low, high; /* the last two are NaN without an interval */
} pa_mark;

/* A run of series, with both its ends. */
typedef struct pa_series_span {
    size_t first, last;
} pa_series_span;

typedef struct pa_chart {
    pa_chart_kind kind;
    const char *name; /* of its files */
    const char *title, *x_label, *y_label;
    bool log_x, log_y;
    bool from_zero;           /* the y axis includes 0 */
    const char *const *parts; /* for shares: at most PA_CHART_SERIES names */
    size_t part_count;
    const pa_series_span *spans; /* for ranks */
    size_t span_count, worst_rank;
    /* Optional, for lines and points: which of the PA_CHART_SERIES looks each series takes, so that
     * it keeps its own from chart to chart. */
    const size_t *looks;

    const char *series[PA_CHART_ROWS]; /* labels, which the caller keeps */
    size_t series_count;
    pa_mark *marks; /* by series */
    size_t mark_count, mark_capacity;
    bool full, failed;
} pa_chart;

void pa_chart_series(pa_chart *chart, const char *label);
/* Adds to the latest series. A mark that the axes cannot show is left out. */
void pa_chart_mark(pa_chart *chart, double x, double y, double low, double high);
static inline void pa_chart_margin(pa_chart *chart, double x, double y, double margin) {
    pa_chart_mark(chart, x, y, y - margin, y + margin);
}

/* As #rrggbb. */
const char *pa_chart_colour(size_t look);

void pa_chart_svg(const pa_chart *chart, pa_text *svg);
void pa_chart_csv(const pa_chart *chart, pa_text *csv);

#endif
