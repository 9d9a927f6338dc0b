/* `Loop.report`. */
#include "jobs/job.h"
#include "pullarm/private.h"

/* The figures are there already. */
static pullarm_status nothing(pa_job *job) {
    (void)job;
    return PULLARM_OK;
}

pullarm_status pullarm_live_report(const pullarm_value *figures, const char *folder) {
    pa_job job = {nothing, nothing, folder, .report = &pa_live_report};
    PA_TRY(pa_value_copy(figures, &job.results));
    const pullarm_status status = pa_job_do(&job, NULL);
    pullarm_value_destroy(job.results);
    return status;
}
