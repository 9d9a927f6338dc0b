/* The report of each job. */
#ifndef PA_REPORT_PAGES_H
#define PA_REPORT_PAGES_H

#include "report/page.h"

#include <math.h>

typedef struct pa_report {
    const char *kind; /* of the results */
    /* Patterns for all that it may save beside report.html, up to a NULL. They let a job find out
     * beforehand what it would replace. */
    const char *const *files;
    /* Begins the page and fills it. */
    void (*fill)(pa_page *page);
} pa_report;

extern const pa_report pa_run_report, pa_evaluate_report, pa_llm_report, pa_flow_report,
    pa_live_report;

#define PA_CHART_FILES(name) "charts/" name ".svg", "charts/" name ".csv"

/* What `pullarm run --json` prints. Its lists of runs are lazy, and borrow from the results. */
pullarm_status pa_run_outline(const pullarm_results *results, pullarm_value **outline);
/* runs.csv and curves.csv. */
void pa_run_attach_tables(pa_page *page);

/* The tables that a page shares with the terminal. */
void pa_evaluation_grid(const pullarm_value *evaluation, pa_grid *grid);
void pa_flow_figures_grid(const pullarm_value *results, pa_grid *grid);
void pa_flow_conditions_grid(const pullarm_value *results, pa_grid *grid);
/* One that a double cannot hold is written as a power of e. */
void pa_flow_reward_text(const pullarm_value *object, char *text, size_t size);
void pa_flow_heading(const pullarm_value *results, char *line, size_t size);

/* For reading stored results, which may lack anything. An unknown figure is NaN. */
static inline double pa_figure(const pullarm_value *map, const char *key) {
    return pa_has(map, key) ? pa_find_real(map, key) : NAN;
}
static inline const char *pa_string_or(const pullarm_value *map, const char *key,
                                       const char *otherwise) {
    const char *string = pa_find_string(map, key);
    return string ? string : otherwise;
}

#endif
