/* The report of each job. */
#ifndef PA_REPORT_PAGES_H
#define PA_REPORT_PAGES_H

#include "pullarm/experiment.h"
#include "report/page.h"

#include <math.h>

/* Each begins the page and fills it. */
void pa_run_page(pa_page *page, const char *folder, const pullarm_results *results);
typedef void pa_page_filler(pa_page *page, const char *folder, const pullarm_value *results);
pa_page_filler pa_flow_page, pa_evaluate_page, pa_llm_page;

/* The tables that a page shares with the terminal. */
void pa_evaluation_grid(const pullarm_value *evaluation, pa_grid *grid);
void pa_flow_figures_grid(const pullarm_value *results, pa_grid *grid);
void pa_flow_heading(const pullarm_value *results, char *line, size_t size);

/* For reading stored results, which may lack anything. An unknown figure is NaN. */
static inline double pa_figure(const pullarm_value *map, const char *key) {
    return pa_has(map, key) ? pa_get_real(map, key) : NAN;
}
static inline const char *pa_string_or(const pullarm_value *map, const char *key,
                                       const char *otherwise) {
    const char *string = pa_get_string(map, key);
    return string ? string : otherwise;
}

#endif
