/* Draws a chart. It is narrow, so that its text stays legible at a phone's width. What a pointer
 * rests on has a <title> with the values there. */
#include "base/memory.h"
#include "report/axis.h"
#include "report/chart.h"
#include "report/markup.h"

#include <math.h>
#include <string.h>

enum { WIDTH = 440, LEFT = 56, RIGHT = 424, TOP = 36, BOTTOM = 236, ROW = 38, LINE = 18 };
enum { HOVER_COLUMNS = 40, LABEL_CHARACTERS = 52 };

/* Okabe and Ito's palette for colour-blind readers. Dashes and shapes say the same thing again. */
static const char *const colours[PA_CHART_SERIES] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                                     "#e69f00", "#56b4e9", "#222222", "#999999",
                                                     "#882255", "#8c8400"};
static const char *const dashes[] = {"none", "7 3", "2 3", "9 3 2 3"};
static const char *const shapes[] = {"m-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0-9 0", "m-4-4h8v8h-8z",
                                     "m0-5.5l5 9h-10z", "m0-5.5l5.5 5.5-5.5 5.5-5.5-5.5z"};

typedef struct drawing {
    const pa_chart *chart;
    pa_text body;
    pa_axis x, y;
    double bottom; /* of all that is drawn so far */
} drawing;

const char *pa_chart_colour(size_t look) { return colours[look]; }

static size_t look_of(const drawing *d, size_t series) {
    return d->chart->looks ? d->chart->looks[series] : series;
}

static void add_text(drawing *d, double x, double y, const char *anchor, const char *text) {
    pa_text_printf(&d->body, "<text x='%.1f' y='%.1f' text-anchor='%s'>", x, y, anchor);
    pa_markup(&d->body, text, LABEL_CHARACTERS);
    pa_text_add(&d->body, "</text>\n");
}

static void add_rule(drawing *d, double x1, double y1, double x2, double y2, const char *colour) {
    pa_text_printf(&d->body, "<path d='M%.1f %.1fL%.1f %.1f' stroke='%s'/>\n", x1, y1, x2, y2,
                   colour);
}

static void add_shape(drawing *d, double x, double y, size_t series) {
    pa_text_printf(&d->body, "<path d='M%.1f %.1f%s' fill='%s'/>\n", x, y,
                   shapes[look_of(d, series) % PA_COUNT(shapes)], colours[look_of(d, series)]);
}

static void open_line(drawing *d, size_t series) {
    pa_text_printf(&d->body,
                   "<path fill='none' stroke='%s' stroke-width='2' stroke-dasharray='%s' "
                   "stroke-linejoin='round' d='",
                   colours[look_of(d, series)], dashes[look_of(d, series) % PA_COUNT(dashes)]);
}

/* Opens an invisible target, and its title. */
static void open_hover(drawing *d, double x, double y, double width, double height) {
    pa_text_printf(&d->body,
                   "<rect x='%.1f' y='%.1f' width='%.1f' height='%.1f' fill-opacity='0'><title>", x,
                   y, width, height);
}

static void close_hover(drawing *d) { pa_text_add(&d->body, "</title></rect>\n"); }

static void describe_mark(drawing *d, const pa_mark *mark) {
    char numbers[3][PA_NUMBER_SIZE];
    const char *label = d->chart->series[mark->series];
    pa_markup(&d->body, label[0] ? label : d->chart->y_label, 80);
    pa_text_printf(&d->body, isnan(mark->low) ? ": %s" : ": %s (%s to %s)",
                   pa_format_value(numbers[0], mark->y), pa_format_value(numbers[1], mark->low),
                   pa_format_value(numbers[2], mark->high));
}

static void describe_x(drawing *d, double x) {
    char number[PA_NUMBER_SIZE];
    pa_text_printf(&d->body, "%s %s", d->chart->x_label, pa_format_value(number, x));
}

static void add_x_axis(drawing *d, const char *label) {
    char tick[PA_NUMBER_SIZE];
    add_rule(d, d->x.begin, d->bottom, d->x.end, d->bottom, "#777");
    for (size_t i = 0; i < d->x.tick_count; i++) {
        const double x = pa_axis_place(&d->x, d->x.ticks[i]);
        add_rule(d, x, d->bottom, x, d->bottom + 4, "#777");
        add_text(d, x, d->bottom + LINE, "middle", pa_format_tick(tick, d->x.ticks[i]));
    }
    d->bottom += 2 * LINE;
    add_text(d, (d->x.begin + d->x.end) / 2, d->bottom, "middle", label);
}

static void add_axes(drawing *d) {
    const pa_chart *chart = d->chart;
    d->x = pa_axis_between(LEFT, RIGHT, chart->log_x);
    d->y = pa_axis_between(BOTTOM, TOP, chart->log_y);
    bool negative = false;
    for (size_t i = 0; i < chart->mark_count; i++) {
        pa_axis_include(&d->x, chart->marks[i].x);
        pa_axis_include(&d->y, chart->marks[i].y);
        pa_axis_include(&d->y, chart->marks[i].high);
        negative |= chart->marks[i].y < 0;
    }
    for (size_t i = 0; i < chart->mark_count && !chart->log_y && (negative || !chart->from_zero);
         i++)
        pa_axis_include(&d->y, chart->marks[i].low);
    if (chart->from_zero)
        pa_axis_include(&d->y, 0);
    if (chart->kind == PA_CHART_LINES)
        pa_axis_include(&d->x, 0);
    pa_axis_finish(&d->x, chart->kind == PA_CHART_POINTS);
    if (chart->kind == PA_CHART_STEPS)
        d->x = pa_axis_of_ratios(LEFT, RIGHT, chart->marks[chart->mark_count - 1].x);
    pa_axis_finish(&d->y, true);
    char tick[PA_NUMBER_SIZE];
    for (size_t i = 0; i < d->y.tick_count; i++) {
        const double y = pa_axis_place(&d->y, d->y.ticks[i]);
        add_rule(d, LEFT, y, RIGHT, y, "#e6e6e6");
        add_text(d, LEFT - 6, y + 4, "end", pa_format_tick(tick, d->y.ticks[i]));
    }
    pa_text_add(&d->body, "<g transform='rotate(-90)'>");
    add_text(d, -(TOP + BOTTOM) / 2.0, 12, "middle", chart->y_label);
    pa_text_add(&d->body, "</g>");
    d->bottom = BOTTOM;
    add_x_axis(d, chart->x_label);
}

static bool is_drawn(const pa_chart *chart, size_t series) {
    for (size_t i = 0; i < chart->mark_count; i++)
        if (chart->marks[i].series == series)
            return true;
    return chart->kind == PA_CHART_SHARES;
}

static void add_legend(drawing *d, const char *const *labels, size_t count) {
    double x = WIDTH;
    d->bottom += 4;
    for (size_t i = 0; i < count; i++) {
        if (!is_drawn(d->chart, i))
            continue;
        const double width = 42 + 7 * (double)PA_MIN(strlen(labels[i]), LABEL_CHARACTERS);
        if (x + width > WIDTH) {
            x = 8;
            d->bottom += LINE;
        }
        const double y = d->bottom - 4;
        if (d->chart->kind == PA_CHART_LINES || d->chart->kind == PA_CHART_STEPS) {
            open_line(d, i);
            pa_text_printf(&d->body, "M%.1f %.1fh24'/>", x, y);
        } else if (d->chart->kind == PA_CHART_POINTS) {
            add_shape(d, x + 16, y, i);
        } else {
            pa_text_printf(&d->body, "<path d='M%.1f %.1fh12v12h-12z' fill='%s'/>", x + 12, y - 6,
                           colours[i]);
        }
        add_text(d, x + 29, d->bottom, "start", labels[i]);
        x += width;
    }
}

static void add_vertex(drawing *d, bool first, double x, double y) {
    pa_text_printf(&d->body, "%c%.1f %.1f", first ? 'M' : 'L', pa_axis_place(&d->x, x),
                   pa_axis_place(&d->y, y));
}

static void add_line(drawing *d, const pa_mark *marks, size_t count) {
    if (!isnan(marks->low)) {
        pa_text_printf(&d->body, "<path fill='%s' fill-opacity='.18' d='",
                       colours[look_of(d, marks->series)]);
        for (size_t i = 0; i < count; i++)
            add_vertex(d, i == 0, marks[i].x, fmax(marks[i].high, marks[i].y));
        for (size_t i = count; i-- > 0;)
            add_vertex(d, false, marks[i].x, fmin(marks[i].low, marks[i].y));
        pa_text_add(&d->body, "'/>\n");
    }
    open_line(d, marks->series);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && d->chart->kind == PA_CHART_STEPS)
            add_vertex(d, false, marks[i].x, marks[i - 1].y);
        add_vertex(d, i == 0, marks[i].x, marks[i].y);
    }
    pa_text_add(&d->body, "'/>\n");
    if (count == 1)
        add_shape(d, pa_axis_place(&d->x, marks->x), pa_axis_place(&d->y, marks->y), marks->series);
}

/* Each series' mark nearest to the middle of a column. */
static void add_hover_column(drawing *d, double left, double width) {
    const pa_chart *chart = d->chart;
    const pa_mark *nearest[PA_CHART_SERIES] = {0};
    double distances[PA_CHART_SERIES] = {0};
    const pa_mark *closest = NULL;
    for (const pa_mark *mark = chart->marks; mark < chart->marks + chart->mark_count; mark++) {
        const double distance = fabs(pa_axis_place(&d->x, mark->x) - left - width / 2);
        if (nearest[mark->series] && distance >= distances[mark->series])
            continue;
        nearest[mark->series] = mark;
        distances[mark->series] = distance;
        closest = !closest || distance <= distances[closest->series] ? mark : closest;
    }
    if (!closest)
        return;
    open_hover(d, left, TOP, width, BOTTOM - TOP);
    describe_x(d, closest->x);
    for (size_t s = 0; s < chart->series_count; s++) {
        if (!nearest[s])
            continue;
        pa_text_add(&d->body, "\n");
        describe_mark(d, nearest[s]);
        if (nearest[s]->x != closest->x) {
            pa_text_add(&d->body, " at ");
            describe_x(d, nearest[s]->x);
        }
    }
    close_hover(d);
}

/* Each series' step at the middle of a column. */
static void add_hover_steps(drawing *d, double left, double width) {
    const pa_chart *chart = d->chart;
    const double share = fmin(fmax((left + width / 2 - LEFT) / (RIGHT - LEFT), 0), 1);
    const double x = pow(chart->marks[chart->mark_count - 1].x, share);
    const pa_mark *end = chart->marks + chart->mark_count;
    open_hover(d, left, TOP, width, BOTTOM - TOP);
    describe_x(d, x);
    for (const pa_mark *mark = chart->marks; mark < end; mark++)
        if (mark->x <= x && (mark + 1 == end || mark[1].series != mark->series || mark[1].x > x)) {
            pa_text_add(&d->body, "\n");
            describe_mark(d, mark);
        }
    close_hover(d);
}

static void draw_lines(drawing *d) {
    const pa_chart *chart = d->chart;
    add_axes(d);
    for (size_t end = chart->mark_count, first; end > 0; end = first) { /* the first goes on top */
        for (first = end - 1;
             first > 0 && chart->marks[first - 1].series == chart->marks[first].series;)
            first--;
        add_line(d, chart->marks + first, end - first);
    }
    const double width = (double)(RIGHT - LEFT) / HOVER_COLUMNS;
    for (size_t column = 0; column <= HOVER_COLUMNS; column++)
        (chart->kind == PA_CHART_STEPS ? add_hover_steps : add_hover_column)(
            d, LEFT + width * ((double)column - 0.5), width);
}

static void draw_points(drawing *d) {
    const pa_chart *chart = d->chart;
    add_axes(d);
    for (const pa_mark *mark = chart->marks; mark < chart->marks + chart->mark_count; mark++) {
        const double x = pa_axis_place(&d->x, mark->x);
        const double y = pa_axis_place(&d->y, mark->y);
        if (!isnan(mark->low))
            add_rule(d, x, pa_axis_place(&d->y, mark->low), x, pa_axis_place(&d->y, mark->high),
                     colours[look_of(d, mark->series)]);
        add_shape(d, x, y, mark->series);
        open_hover(d, x - 8, y - 8, 16, 16);
        describe_x(d, mark->x);
        pa_text_add(&d->body, "\n");
        describe_mark(d, mark);
        close_hover(d);
    }
}

/* Labels the rows, which leave room for their marks under each label. */
static void add_rows(drawing *d) {
    d->x = pa_axis_between(20, RIGHT, false);
    for (size_t s = 0; s < d->chart->series_count; s++)
        add_text(d, d->x.begin, (double)(TOP + 8 + ROW * s), "start", d->chart->series[s]);
    d->bottom = (double)(TOP + ROW * d->chart->series_count);
}

static double row_middle(const pa_mark *mark) { return (double)(TOP + 22 + ROW * mark->series); }

static void draw_intervals(drawing *d) {
    const pa_chart *chart = d->chart;
    add_rows(d);
    for (const pa_mark *mark = chart->marks; mark < chart->marks + chart->mark_count; mark++) {
        pa_axis_include(&d->x, mark->y);
        pa_axis_include(&d->x, mark->low);
        pa_axis_include(&d->x, mark->high);
    }
    pa_axis_finish(&d->x, true);
    for (const pa_mark *mark = chart->marks; mark < chart->marks + chart->mark_count; mark++) {
        const double y = row_middle(mark);
        const size_t colour =
            mark->series > 0; /* the first row is what the others are held against */
        if (mark->series == 0)
            add_rule(d, pa_axis_place(&d->x, mark->y), y, pa_axis_place(&d->x, mark->y), d->bottom,
                     "#0072b266");
        if (!isnan(mark->low))
            add_rule(d, pa_axis_place(&d->x, mark->low), y, pa_axis_place(&d->x, mark->high), y,
                     colours[colour]);
        add_shape(d, pa_axis_place(&d->x, mark->y), y, colour);
        open_hover(d, 0, y - 26, WIDTH, ROW);
        describe_mark(d, mark);
        close_hover(d);
    }
    add_x_axis(d, chart->y_label);
}

static void draw_shares(drawing *d) {
    const pa_chart *chart = d->chart;
    add_rows(d);
    double left = 0;
    for (size_t i = 0; i < chart->mark_count; i++) {
        const pa_mark *mark = &chart->marks[i];
        const double width = mark->y * (d->x.end - d->x.begin);
        left = i > 0 && mark[-1].series == mark->series ? left : d->x.begin;
        pa_text_printf(&d->body,
                       "<rect x='%.1f' y='%.1f' width='%.1f' height='16' fill='%s' stroke='#fff' "
                       "stroke-width='.5'><title>",
                       left, row_middle(mark) - 9, width, colours[(size_t)mark->x]);
        pa_markup(&d->body, chart->parts[(size_t)mark->x], 80);
        pa_text_printf(&d->body, ": %.1f%%", 100 * mark->y);
        close_hover(d);
        left += width;
    }
    d->bottom -= 8;
    add_legend(d, chart->parts, chart->part_count);
}

/* Demšar's diagram, with all its labels on one side, where no line crosses another. */
static void draw_ranks(drawing *d) {
    enum { AXIS = TOP + 22, BAR = 7, RANK_ROW = 24, NAME_CHARACTERS = 26 };
    const pa_chart *chart = d->chart;
    size_t longest = strlen(chart->y_label);
    for (size_t s = 0; s < chart->series_count; s++)
        longest = PA_MAX(longest, PA_MIN(strlen(chart->series[s]), NAME_CHARACTERS));
    d->x = pa_axis_of_ranks(26 + 7.5 * (double)longest, RIGHT - 20, chart->worst_rank);
    char text[PA_NUMBER_SIZE];
    add_text(d, d->x.begin - 18, AXIS - 8, "end", chart->y_label);
    add_rule(d, d->x.begin, AXIS, d->x.end, AXIS, "#777");
    for (size_t i = 0; i < d->x.tick_count; i++) {
        const double x = pa_axis_place(&d->x, d->x.ticks[i]);
        add_rule(d, x, AXIS - 4, x, AXIS, "#777");
        add_text(d, x, AXIS - 8, "middle", pa_format_tick(text, d->x.ticks[i]));
    }
    d->bottom = (double)(AXIS + BAR * chart->span_count);
    for (const pa_mark *mark = chart->marks; mark < chart->marks + chart->mark_count; mark++) {
        const double x = pa_axis_place(&d->x, mark->y);
        d->bottom += RANK_ROW;
        pa_text_printf(&d->body,
                       "<path d='M%.1f %dV%.1fH%.1f' fill='none' stroke='%s' stroke-width='1.5'/>"
                       "<text x='%.1f' y='%.1f' text-anchor='end'>",
                       x, AXIS, d->bottom, d->x.begin - 14,
                       colours[chart->series_count <= PA_CHART_SERIES ? mark->series : 0],
                       d->x.begin - 18, d->bottom + 4);
        pa_markup(&d->body, chart->series[mark->series], NAME_CHARACTERS);
        pa_text_add(&d->body, "</text>\n");
        open_hover(d, 0, d->bottom - RANK_ROW / 2.0, WIDTH, RANK_ROW);
        describe_mark(d, mark);
        close_hover(d);
    }
    for (size_t i = 0; i < chart->span_count; i++)
        pa_text_printf(&d->body, "<path d='M%.1f %zuH%.1f' stroke='#222' stroke-width='4'/>\n",
                       pa_axis_place(&d->x, chart->marks[chart->spans[i].first].y) - 4,
                       AXIS + BAR * (i + 1) + 2,
                       pa_axis_place(&d->x, chart->marks[chart->spans[i].last].y) + 4);
    d->bottom += RANK_ROW + 6;
    add_text(d, WIDTH / 2.0, d->bottom, "middle", chart->x_label);
}

void pa_chart_svg(const pa_chart *chart, pa_text *svg) {
    static void (*const draw[])(drawing *) = {
        [PA_CHART_LINES] = draw_lines,         [PA_CHART_POINTS] = draw_points,
        [PA_CHART_INTERVALS] = draw_intervals, [PA_CHART_SHARES] = draw_shares,
        [PA_CHART_STEPS] = draw_lines,         [PA_CHART_RANKS] = draw_ranks};
    drawing d = {.chart = chart};
    pa_text_add(&d.body, "<g font-size='15' font-weight='bold'>");
    add_text(&d, 2, 18, "start", chart->title);
    pa_text_add(&d.body, "</g>");
    draw[chart->kind](&d);
    if ((draw[chart->kind] == draw_lines || chart->kind == PA_CHART_POINTS) && chart->series[0][0])
        add_legend(&d, chart->series, chart->series_count);
    pa_text_printf(
        svg,
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %.0f' role='img' "
        "font-family='Helvetica, Arial, sans-serif' font-size='13' fill='#222' aria-label='",
        WIDTH, d.bottom + 10);
    pa_markup(svg, chart->title, SIZE_MAX);
    pa_text_add(svg, "'>\n<rect width='100%' height='100%' fill='#fff'/>\n");
    pa_text_append(svg, d.body.data, d.body.length);
    pa_text_add(svg, "</svg>\n");
    svg->failed |= d.body.failed || chart->failed;
    pa_text_free(&d.body);
}
