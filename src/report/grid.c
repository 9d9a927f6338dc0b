#include "report/grid.h"

#include "base/memory.h"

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
