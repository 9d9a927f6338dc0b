/* Text, tables and charts in LaTeX, for pdfLaTeX with its default fonts, color and graphicx. */
#ifndef PA_REPORT_TEX_H
#define PA_REPORT_TEX_H

#include "report/chart.h"
#include "report/grid.h"

/* Safe for users' text. A character that those fonts lack is written as [U+4E2D]. Text longer than
 * `characters` ends in an ellipsis. */
void pa_tex(pa_text *out, const char *text, size_t characters);

/* A tabular. Frees the grid. */
void pa_grid_tex(pa_grid *grid, pa_text *out);
/* A picture, of a chart of ranks or of steps. Frees its marks. */
void pa_chart_tex(pa_chart *chart, pa_text *out);

#endif
