/* The one way to do a job: plan it, claim the places that it writes to, work, store and draw. */
#ifndef PA_JOBS_JOB_H
#define PA_JOBS_JOB_H

#include "pullarm/policy.h"
#include "report/pages.h"

/* The first member of each job's own state. */
typedef struct pa_job {
    /* Checks the request and sets the next members, without writing anything. */
    pullarm_status (*plan)(struct pa_job *job);
    /* Sets `results`, unless there are none to store, and `runs` if the report needs them. NULL
     * if the plan has read the folder's own results, which are only drawn again. */
    pullarm_status (*work)(struct pa_job *job);

    /* What it writes, all optional. Without a report, a job leaves the folder's results alone. */
    const char *folder, *save, *log;
    const pa_report *report;
    const char *own_file; /* one more in the folder, whose contents the job itself checks */
    bool force;           /* `save` and `log` may replace anything but an input */
    bool shares;          /* others of its kind may work in the folder at once, and lose nothing */

    /* A map that stays the job's own to destroy. Its list `notes` is completed here. */
    pullarm_value *results;
    const pullarm_results *runs;

    /* These last until pa_job_do returns. The observer's notices go into `notes` too. The watcher's
     * do not, and are for what says nothing of the results: where files went, what was resumed. */
    const pullarm_observer *observer, *watcher;
    pullarm_value *notes, *inputs;
} pa_job;

/* `observer` is the caller's, and may be NULL. */
pullarm_status pa_job_do(pa_job *job, const pullarm_observer *observer);

/* Afterwards: gives the caller the results, or after a failure destroys them. Returns `status`. */
pullarm_status pa_job_hand_over(pa_job *job, pullarm_status status, pullarm_value **results);

/* While planning: names files that the job reads, and so must not replace. `paths` is a path, a
 * pattern, a list of those, or NULL. */
void pa_job_reads(pa_job *job, const pullarm_value *paths);

/* While working: stores a policy in the file `save`. */
pullarm_status pa_job_save(const pa_job *job, const pullarm_policy *policy);

#endif
