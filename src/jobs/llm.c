/* `pullarm llm`. */
#include "base/memory.h"
#include "jobs/job.h"
#include "llm/results.h"

typedef struct llm_job {
    pa_job job;
    const pullarm_value *settings;
    pullarm_llm_results *results;
} llm_job;

static pullarm_status plan(pa_job *job) {
    const llm_job *self = (llm_job *)job;
    PA_TRY(pa_contest_read(&self->results->contest, self->settings));
    const pullarm_value *settings = self->results->contest.settings;
    if (pa_get_bool(settings, "dry_run"))
        return PULLARM_OK;
    job->report = &pa_llm_report;
    job->log = pa_get_string(settings, "export");
    job->folder = pa_get_string(settings, "out");
    job->own_file = PA_TRANSCRIPT_NAME;
    pa_job_reads(job, pa_member(settings, "prompt_file"));
    pa_job_reads(job, pa_member(pa_member(settings, "sweep"), "prompt_file"));
    pa_job_reads(job, pa_member(pa_member(settings, "dataset_options"), "path"));
    return PULLARM_OK;
}

static pullarm_status work(pa_job *job) {
    const llm_job *self = (llm_job *)job;
    PA_TRY(pa_contest_prepare(&self->results->contest, self->settings, job->observer));
    PA_TRY(pa_llm_play(self->results, job->watcher));
    job->results = self->results->summary;
    return PULLARM_OK;
}

pullarm_status pullarm_llm(const pullarm_value *settings, const pullarm_observer *observer,
                           pullarm_llm_results **results) {
    PA_REQUIRE(results);
    PA_TRY(PA_ALLOC(*results, 1));
    llm_job self = {{.plan = plan, .work = work}, settings, *results};
    const pullarm_status status = pa_job_do(&self.job, observer);
    pa_transcript_close(&(*results)->contest.tournament.transcript);
    if (status) {
        pullarm_llm_results_destroy(*results);
        *results = NULL;
    }
    return status;
}
