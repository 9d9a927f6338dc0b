#include "report/grid.h"

#include "base/memory.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

void pa_grid_cell(pa_grid *grid, const char *format, ...) {
    char raw[256];
    char cell[256];
    va_list arguments;
    va_start(arguments, format);
    pa_vformat(raw, sizeof raw, format, arguments);
    va_end(arguments);
    pa_printable(cell, sizeof cell, raw, strlen(raw));
    pa_text_append(&grid->cells, cell, strlen(cell) + 1);
}

void pa_grid_ranks(pa_grid *grid, uint32_t ranks) {
    enum { BITS = 32 };
    char text[128] = "";
    size_t used = 0;
    for (size_t first = 0; first < BITS; first++) {
        if (!(ranks >> first & 1))
            continue;
        used += pa_format(text + used, sizeof text - used, "%s%zu", used ? ", " : "", first + 1);
        const size_t start = first;
        while (first + 1 < BITS && ranks >> (first + 1) & 1)
            first++;
        if (first > start)
            used += pa_format(text + used, sizeof text - used, "-%zu", first + 1);
    }
    pa_grid_cell(grid, "%s", text);
}

void pa_grid_figure(pa_grid *grid, const char *before, double figure, int decimals,
                    const char *after) {
    char number[PA_NUMBER_SIZE];
    if (isfinite(figure))
        pa_grid_cell(grid, "%s%s%s", before, pa_format_grouped(number, figure, decimals), after);
    else
        pa_grid_cell(grid, "%s", "");
}

static int characters(const char *cell) {
    int count = 0;
    for (; *cell; cell++)
        count += (*cell & 0xC0) != 0x80;
    return count;
}

void pa_grid_finish(pa_grid *grid, pa_text *out) {
    const pa_text *cells = &grid->cells;
    int widths[PA_GRID_MAX_COLUMNS] = {0};
    for (size_t at = 0, i = 0; at < cells->length; at += strlen(cells->data + at) + 1, i++)
        widths[i % grid->columns] = PA_MAX(widths[i % grid->columns], characters(cells->data + at));
    int owed = 0; /* spaces are written only once something follows them */
    for (size_t at = 0, i = 0; at < cells->length; at += strlen(cells->data + at) + 1, i++) {
        const char *cell = cells->data + at;
        const size_t column = i % grid->columns;
        const bool left = (grid->left_aligned | 1) >> column & 1;
        const int padding = widths[column] - characters(cell);
        owed += left ? 0 : padding;
        if (cell[0]) {
            pa_text_printf(out, "%*s%s", owed, "", cell);
            owed = 0;
        }
        owed += (left ? padding : 0) + 3;
        if (column + 1 == grid->columns) {
            pa_text_add(out, "\n");
            owed = 0;
        }
    }
    out->failed |= cells->failed;
    pa_text_free(&grid->cells);
}

int pa_decimals_for(double size) {
    int decimals = 0;
    for (double limit = 100; size != 0 && fabs(size) < limit && decimals < 8; limit /= 10)
        decimals++;
    return decimals;
}
