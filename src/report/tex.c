#include "report/tex.h"

#include "base/memory.h"
#include "report/axis.h"

#include <math.h>
#include <string.h>

enum { NAME_CHARACTERS = 32 };

static const char *command_for(uint32_t code) {
    static const struct {
        uint32_t code;
        const char *command;
    } commands[] = {
        {'\\', "\\textbackslash{}"},
        {'~', "\\textasciitilde{}"},
        {'^', "\\textasciicircum{}"},
        {'<', "\\textless{}"},
        {'>', "\\textgreater{}"},
        {'|', "\\textbar{}"},
        {'"', "\\texttt{\"}"},
        {'`', "\\`{}"},
        {'$', "$\\$$"},
        {0xB1, "$\\pm$"},
        {0xD7, "$\\times$"},
        {0x2013, "--"},
        {0x2014, "---"},
        {0x2019, "'"},
        {0x2026, "\\dots{}"},
    };
    for (size_t i = 0; i < PA_COUNT(commands); i++)
        if (commands[i].code == code)
            return commands[i].command;
    return NULL;
}

static const char *greek_for(uint32_t code) {
    static const char *const letters[] = {
        "\\alpha", "\\beta", "\\gamma", "\\delta",    "\\varepsilon", "\\zeta", "\\eta",
        "\\theta", "\\iota", "\\kappa", "\\lambda",   "\\mu",         "\\nu",   "\\xi",
        "o",       "\\pi",   "\\rho",   "\\varsigma", "\\sigma",      "\\tau",  "\\upsilon",
        "\\phi",   "\\chi",  "\\psi",   "\\omega"};
    return code - 0x3B1 < PA_COUNT(letters) ? letters[code - 0x3B1] : NULL;
}

/* The letters of Latin-1 and Latin Extended-A that the default fonts can compose. */
static bool is_latin(uint32_t code, const char *bytes) {
    const char letter[] = {bytes[0], bytes[code > 0x7F], '\0'};
    return code >= 0xC0 && code <= 0x17E && !strstr("ÐÞðþ÷ĄąĐđĘęĦħĮįĸĿŀŉŊŋŦŧŲų", letter);
}

static void add_character(pa_text *out, uint32_t code, const char *bytes, size_t size) {
    const bool ascii = code >= ' ' && code <= '~';
    if (command_for(code))
        pa_text_add(out, command_for(code));
    else if (greek_for(code))
        pa_text_printf(out, "$%s$", greek_for(code));
    else if (ascii && strchr("#%&_{}", (int)code))
        pa_text_printf(out, "\\%c", (int)code);
    else if (ascii && (strchr("[]*", (int)code) || (strchr("-'", (int)code) && bytes[1] == *bytes)))
        pa_text_printf(out, "{%c}{}", (int)code); /* lest it be an argument, or half a ligature */
    else if (ascii || is_latin(code, bytes))
        pa_text_append(out, bytes, size);
    else
        pa_text_printf(out, "{[U+%04X]}", (unsigned)code);
}

void pa_tex(pa_text *out, const char *text, size_t characters) {
    for (size_t left = text ? strlen(text) : 0; left > 0; characters--) {
        uint32_t code = 0;
        const size_t size = pa_utf8_decode(text, left, &code);
        if (characters <= 1 && PA_MAX(size, 1) < left) {
            pa_text_add(out, "\\dots{}");
            return;
        }
        add_character(out, size ? code : 0xFFFD, text, size);
        text += PA_MAX(size, 1);
        left -= PA_MAX(size, 1);
    }
}

void pa_grid_tex(pa_grid *grid, pa_text *out) {
    const pa_text *cells = &grid->cells;
    pa_text_add(out, "\\begin{tabular}{l");
    for (size_t column = 1; column < grid->columns; column++)
        pa_text_add(out, grid->left_aligned >> column & 1 ? "l" : "r");
    pa_text_add(out, "}\n\\hline\n");
    for (size_t at = 0, row = 0; at < cells->length; row++) {
        for (size_t column = 0; column < grid->columns && at < cells->length; column++) {
            pa_text_add(out, column ? " & " : "");
            pa_tex(out, cells->data + at, NAME_CHARACTERS);
            at += strlen(cells->data + at) + 1;
        }
        pa_text_add(out, row ? " \\\\\n" : " \\\\\n\\hline\n");
    }
    pa_text_add(out, "\\hline\n\\end{tabular}");
    out->failed |= cells->failed;
    pa_text_free(&grid->cells);
}

/* Both charts have only level and upright lines, which LaTeX draws by itself. Lengths are points.
 */

static void add_level(pa_text *out, double left, double right, double y) {
    pa_text_printf(out, "\\put(%.1f,%.1f){\\line(1,0){%.1f}}\n", left, y, right - left);
}

static void add_upright(pa_text *out, double x, double bottom, double top) {
    pa_text_printf(out, "\\put(%.1f,%.1f){\\line(0,1){%.1f}}\n", x, bottom, top - bottom);
}

/* `side` is the label's that touches the point: l, r, t or b. */
static void add_label(pa_text *out, double x, double y, char side, const char *text) {
    pa_text_printf(out, "\\put(%.1f,%.1f){\\makebox(0,0)[%c]{\\strut{}", x, y, side);
    pa_tex(out, text, NAME_CHARACTERS);
    pa_text_add(out, "}}\n");
}

static void draw_ranks(const pa_chart *chart, pa_text *out) {
    enum { ROW = 13, BAR = 5 };
    const double top = (double)(ROW * chart->mark_count + BAR * chart->span_count) + 8;
    const pa_axis x = pa_axis_of_ranks(130, 330, chart->worst_rank);
    char text[PA_NUMBER_SIZE];
    pa_text_printf(out, "\\begin{picture}(340,%.0f)\n", top + 18);
    add_level(out, x.begin, x.end, top);
    add_label(out, x.begin - 12, top + 4, 'r', chart->y_label);
    for (size_t i = 0; i < x.tick_count; i++) {
        add_upright(out, pa_axis_place(&x, x.ticks[i]), top, top + 3);
        add_label(out, pa_axis_place(&x, x.ticks[i]), top + 3, 'b',
                  pa_format_tick(text, x.ticks[i]));
    }
    for (size_t i = 0; i < chart->mark_count; i++) {
        const double at = pa_axis_place(&x, chart->marks[i].y);
        const double y = ROW * ((double)(chart->mark_count - i) - 0.5);
        add_upright(out, at, y, top);
        add_level(out, x.begin - 9, at, y);
        add_label(out, x.begin - 12, y, 'r', chart->series[i]);
    }
    pa_text_add(out, "\\linethickness{2.5pt}\n");
    for (size_t i = 0; i < chart->span_count; i++)
        add_level(out, pa_axis_place(&x, chart->marks[chart->spans[i].first].y) - 3,
                  pa_axis_place(&x, chart->marks[chart->spans[i].last].y) + 3,
                  top - (double)(BAR * (i + 1)) - 1);
}

static void add_symbol(pa_text *out, double x, double y, size_t series) {
    static const char *const symbols[PA_CHART_SERIES] = {
        "\\bullet", "\\circ",         "\\times", "\\diamond",       "\\star",
        "+",        "\\triangleleft", "\\ast",   "\\triangleright", "\\dagger"};
    pa_text_printf(out, "\\put(%.1f,%.1f){\\makebox(0,0){$%s$}}\n", x, y, symbols[series]);
}

/* Symbols tell the series apart where the page is printed in grey. */
static void add_steps(const pa_chart *chart, size_t series, const pa_axis *x, const pa_axis *y,
                      pa_text *out) {
    const double legend = y->end - 13 * (double)series;
    const unsigned long rgb = strtoul(pa_chart_colour(series) + 1, NULL, 16);
    pa_text_printf(
        out, "\\put(0,0){\\color[RGB]{%lu,%lu,%lu}\\begin{picture}(0,0)\\linethickness{1pt}\n",
        rgb >> 16, rgb >> 8 & 0xFF, rgb & 0xFF);
    double due = x->begin + 4 * (double)series;
    for (const pa_mark *mark = chart->marks; mark + 1 < chart->marks + chart->mark_count; mark++) {
        if (mark[0].series != series || mark[1].series != series)
            continue;
        const double right = pa_axis_place(x, mark[1].x);
        const double level = pa_axis_place(y, mark->y);
        add_level(out, pa_axis_place(x, mark->x), right, level);
        add_upright(out, right, level, pa_axis_place(y, mark[1].y));
        while (due < right) {
            add_symbol(out, due, level, series);
            due += 40;
        }
    }
    add_level(out, x->end + 10, x->end + 26, legend);
    add_symbol(out, x->end + 18, legend, series);
    pa_text_add(out, "\\end{picture}}\n");
    add_label(out, x->end + 30, legend, 'l', chart->series[series]);
}

static void draw_steps(const pa_chart *chart, pa_text *out) {
    const pa_axis x = pa_axis_of_ratios(40, 250, chart->marks[chart->mark_count - 1].x);
    const pa_axis y = {.low = 0, .high = 1, .begin = 34, .end = 170};
    char text[PA_NUMBER_SIZE];
    pa_text_add(out, "\\begin{picture}(340,178)\n");
    add_level(out, x.begin - 4, x.end, y.begin - 4);
    add_upright(out, x.begin - 4, y.begin - 4, y.end);
    for (size_t i = 0; i < x.tick_count; i++) {
        add_upright(out, pa_axis_place(&x, x.ticks[i]), y.begin - 7, y.begin - 4);
        add_label(out, pa_axis_place(&x, x.ticks[i]), y.begin - 7, 't',
                  pa_format_tick(text, x.ticks[i]));
    }
    for (int fifth = 0; fifth <= 5; fifth++) {
        add_level(out, x.begin - 7, x.begin - 4, pa_axis_place(&y, fifth / 5.0));
        add_label(out, x.begin - 9, pa_axis_place(&y, fifth / 5.0), 'r',
                  pa_format_tick(text, fifth / 5.0));
    }
    add_label(out, (x.begin + x.end) / 2, 2, 'b', chart->x_label);
    pa_text_printf(out, "\\put(6,%.1f){\\makebox(0,0){\\rotatebox{90}{%s}}}\n",
                   (y.begin + y.end) / 2, chart->y_label);
    for (size_t series = chart->series_count; series-- > 0;)
        add_steps(chart, series, &x, &y, out);
}

void pa_chart_tex(pa_chart *chart, pa_text *out) {
    out->failed |= chart->failed;
    pa_text_add(out, "\\setlength{\\unitlength}{1pt}\n");
    if (!chart->failed)
        (chart->kind == PA_CHART_RANKS ? draw_ranks : draw_steps)(chart, out);
    pa_text_add(out, "\\end{picture}");
    free(chart->marks);
    chart->marks = NULL;
}
