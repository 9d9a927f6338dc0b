/* A table of text cells for the terminal. Start from {.columns = n}; cells fill it row by row, and
 * the first row is the heading. */
#ifndef PA_REPORT_GRID_H
#define PA_REPORT_GRID_H

#include "base/text.h"

enum { PA_GRID_MAX_COLUMNS = 32 };

typedef struct pa_grid {
    size_t columns;
    uint32_t left_aligned; /* a bit for each column of words besides the first */
    pa_text cells;         /* each terminated */
} pa_grid;

/* Control characters become visible escapes, so a cell may hold users' text. */
void pa_grid_cell(pa_grid *grid, const char *format, ...) PA_PRINTF(2, 3);
/* A number with commas between its thousands, or a blank if it is not finite. */
void pa_grid_figure(pa_grid *grid, const char *before, double figure, int decimals,
                    const char *after);
/* The ranks in a set of bits, from 1, as in "2, 4-6". */
void pa_grid_ranks(pa_grid *grid, uint32_t ranks);
/* Appends the aligned table to `out`, and frees the grid. */
void pa_grid_finish(pa_grid *grid, pa_text *out);

/* Places that show a number of this size to three or four figures. */
int pa_decimals_for(double size);

#endif
