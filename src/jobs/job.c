#include "jobs/job.h"

#include "base/notes.h"
#include "io/manifest.h"
#include "jobs/claim.h"

void pa_job_reads(pa_job *job, const pullarm_value *paths) {
    if (pullarm_value_string(paths))
        pa_put_copy(job->inputs, NULL, paths);
    for (size_t i = 0; i < pullarm_value_count(paths); i++)
        pa_job_reads(job, paths->items[i]);
}

pullarm_status pa_job_save(const pa_job *job, const pullarm_policy *policy) {
    PA_TRY(pa_check_save(job)); /* again: a service may have saved there since */
    return pullarm_policy_save(policy, job->save);
}

static pullarm_status add_notes(const pa_job *job) {
    PA_TRY(pa_value_status(job->notes));
    pullarm_value *notes = pa_member(job->results, "notes");
    pa_notes_add_all(notes ? notes : pa_put_new(job->results, "notes", PULLARM_LIST), job->notes);
    return pa_value_status(job->results);
}

static pullarm_status store(const pa_job *job) {
    pa_text json = {0};
    pa_value_write(&json, job->results);
    pa_text_add(&json, "\n");
    return pa_manifest_save(pa_results_manifest(job->folder), PA_RESULTS_NAME, &json, PA_PUBLIC);
}

static pullarm_status draw(const pa_job *job) {
    char path[PA_PATH_SIZE];
    pa_page page = {.folder = job->folder, .results = job->results, .runs = job->runs};
    job->report->fill(&page);
    PA_TRY(pa_page_finish(&page));
    PA_TRY(pa_path_join(path, job->folder, PA_PAGE_NAME));
    pa_notice(job->watcher, "the report is %s", path);
    return PULLARM_OK;
}

static pullarm_status carry_out(pa_job *job, pa_claim *claim) {
    PA_TRY(pa_value_status(job->notes));
    PA_TRY(job->plan(job));
    PA_TRY(pa_value_status(job->inputs));
    PA_TRY(pa_claim_make(claim, job));
    if (!job->work)
        return draw(job);
    PA_TRY(job->work(job));
    if (!job->results)
        return PULLARM_OK;
    PA_TRY(add_notes(job));
    if (!job->folder || !job->report)
        return PULLARM_OK;
    PA_TRY(store(job));
    return draw(job);
}

pullarm_status pa_job_do(pa_job *job, const pullarm_observer *observer) {
    pullarm_observer watcher;
    PA_TRY(pa_observer_read(&watcher, observer));
    pa_notes notes;
    pa_claim claim = {0};
    job->notes = pa_value_new(PULLARM_LIST);
    job->inputs = pa_value_new(PULLARM_LIST);
    job->watcher = &watcher;
    job->observer = pa_notes_keep(&notes, &watcher, job->notes);
    const pullarm_status status = carry_out(job, &claim);
    pa_claim_release(&claim);
    pullarm_value_destroy(job->notes);
    pullarm_value_destroy(job->inputs);
    job->observer = job->watcher = NULL;
    return status;
}

pullarm_status pa_job_hand_over(pa_job *job, pullarm_status status, pullarm_value **results) {
    if (status)
        pullarm_value_destroy(job->results);
    *results = status ? NULL : job->results;
    return status;
}
