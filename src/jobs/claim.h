/* Before a job works: makes sure that it can write what it will, that no other job is writing the
 * same, and that nothing will be replaced but what pullarm wrote and can write again. */
#ifndef PA_JOBS_CLAIM_H
#define PA_JOBS_CLAIM_H

#include "base/file.h"
#include "jobs/job.h"

#define PA_RESULTS_NAME "results.json"

/* The reservations, which last as long as the job. Start from {0}. */
typedef struct pa_claim {
    pa_atomic_file folder, save, log;
} pa_claim;

/* Makes the folder too. pa_claim_release must follow, whatever the status. */
pullarm_status pa_claim_make(pa_claim *claim, const pa_job *job);
void pa_claim_release(pa_claim *claim);

/* The part of it that looks into the file `save`. */
pullarm_status pa_check_save(const pa_job *job);

#endif
