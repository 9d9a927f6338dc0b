/* report.html: one file that needs nothing else, with each chart also saved under charts/ as SVG
 * and CSV. All text given here is shown as text. The first failure sticks until pa_page_finish. */
#ifndef PA_REPORT_PAGE_H
#define PA_REPORT_PAGE_H

#include "base/value.h"
#include "pullarm/experiment.h"
#include "report/chart.h"
#include "report/grid.h"

#define PA_PAGE_NAME "report.html"

typedef struct pa_page {
    /* Set by whoever asks for the page: */
    const char *folder;
    const pullarm_value *results; /* what results.json holds */
    const pullarm_results *runs;  /* for `run`: what that was made from */

    pa_text html;
    bool among_charts;
    char prefix[96]; /* of the charts' file names, in a page with several sets of them */
    pullarm_status status;
} pa_page;

/* The title, and under it the results' notes. */
void pa_page_begin(pa_page *page, const char *title);
/* The same, with what the results come to between the two. */
void pa_page_begin_with(pa_page *page, const char *title, const char *headline);
/* The notes that start with this name, or with "" all of them. */
void pa_page_notes(pa_page *page, const char *subject);
pullarm_status pa_page_finish(pa_page *page);

/* Saves a file beside the page, and frees its text. */
void pa_page_attach(pa_page *page, const char *name, pa_text *text);

/* An element that holds only text: "h2", "p", "pre". */
void pa_page_text(pa_page *page, const char *tag, const char *text);
void pa_page_printf(pa_page *page, const char *tag, const char *format, ...) PA_PRINTF(3, 4);

/* A paragraph, unless the words are empty. Frees them. */
void pa_page_words(pa_page *page, pa_text *words);

/* These two free their argument's memory. A chart without marks is left out. */
void pa_page_table(pa_page *page, pa_grid *grid);
void pa_page_chart(pa_page *page, pa_chart *chart);

/* The reader picks which of the page's sections to see, from a list that stands where the first one
 * begins. Without scripts, and on paper, all are shown. */
void pa_page_section(pa_page *page, const char *name);
void pa_page_end_section(pa_page *page);

/* What goes between these is folded away under its summary. */
void pa_page_fold(pa_page *page, const char *summary);
void pa_page_unfold(pa_page *page);
/* A folded list of a map's members. */
void pa_page_settings(pa_page *page, const char *summary, const pullarm_value *map);

#endif
