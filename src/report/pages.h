/* The report of each job. */
#ifndef PA_REPORT_PAGES_H
#define PA_REPORT_PAGES_H

#include "pullarm/experiment.h"
#include "report/page.h"

/* Each begins the page and fills it. */
void pa_run_page(pa_page *page, const char *folder, const pullarm_results *results);

#endif
