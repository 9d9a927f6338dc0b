/* `pullarm run`: whole, in parts for an executor, and the publishing of merged results. */
#include "experiment/run.h"
#include "base/memory.h"
#include "base/notes.h"
#include "calvera/calvera.h"
#include "experiment/journal.h"
#include "jobs/job.h"
#include "jobs/run_settings.h"

static pullarm_status make_plan(pullarm_experiment *plan, const pullarm_value *settings,
                                const pullarm_observer *observer) {
    pa_notes notes;
    PA_TRY(pa_value_finish(pa_value_new(PULLARM_LIST), &plan->notes));
    observer = pa_notes_keep(&notes, observer, plan->notes);
    PA_TRY(pa_settings_read(settings, observer, &plan->blocks));
    plan->logs = pa_has(plan->blocks->items[0], "calvera") ? &pa_calvera_logs : NULL;
    const char *file = pa_settings_file(settings);
    const pullarm_status status = pa_plan_make(plan);
    PA_TRY(file ? PA_WITHIN(status, "%s", file) : status);
    return pa_plan_open(plan, observer);
}

pullarm_status pullarm_experiment_create(const pullarm_value *settings,
                                         const pullarm_dataset *const *open, size_t open_count,
                                         const pullarm_observer *observer,
                                         pullarm_experiment **experiment) {
    pullarm_observer watcher;
    PA_REQUIRE(experiment);
    *experiment = NULL;
    PA_TRY(pa_observer_read(&watcher, observer));
    PA_TRY(PA_ALLOC(*experiment, 1));
    **experiment = (pullarm_experiment){.open = open, .open_count = open_count};
    const pullarm_status status = make_plan(*experiment, settings, &watcher);
    if (status) {
        pullarm_experiment_destroy(*experiment);
        *experiment = NULL;
    }
    return status;
}

typedef struct run_job {
    pa_job job;
    const pullarm_experiment *plan;
    const pullarm_value *file; /* the setting that may name an experiment file */
    size_t part, parts;
    pa_played played;
} run_job;

static pullarm_status plan_run(pa_job *job) {
    const run_job *self = (run_job *)job;
    const pullarm_experiment *plan = self->plan;
    job->report = &pa_run_report;
    job->shares = true;
    job->folder = pa_get_string(plan->settings, "out");
    job->save = pa_get_string(plan->settings, "save");
    job->log = pa_get_string(plan->settings, "log");
    job->force = pa_get_bool(plan->settings, "force");
    pa_job_reads(job, self->file);
    for (size_t i = 0; i < plan->loaded_count; i++) {
        pa_job_reads(job, pa_member(plan->loaded[i].dataset->options, "path"));
        pa_job_reads(job, pa_member(plan->loaded[i].dataset->options, "items"));
    }
    return PULLARM_OK;
}

static pullarm_status play(pa_job *job) {
    run_job *self = (run_job *)job;
    const pullarm_experiment *plan = self->plan;
    PA_TRY(pa_plan_check_log(plan));
    for (size_t i = 0; plan->logs && i < plan->blocks->count; i++)
        PA_TRY(pa_calvera_check_logs(plan->blocks->items[i]));
    PA_TRY(pa_plan_play(plan, self->part, self->parts, job->watcher, &self->played));
    if (!self->played.best)
        return PULLARM_OK;
    PA_TRY(pa_job_save(job, self->played.best));
    pa_notice(job->watcher, "saved %s to %s", self->played.best_label, job->save);
    return PULLARM_OK;
}

static pullarm_status play_and_describe(pa_job *job) {
    PA_TRY(play(job));
    job->runs = ((run_job *)job)->played.results;
    if (job->runs->scored_count + job->runs->tuning_count == 0)
        PA_TRY(pullarm_results_status(job->runs));
    return job->folder ? pa_run_outline(job->runs, &job->results) : PULLARM_OK;
}

static pullarm_status carry_out(run_job *self, const pullarm_observer *observer,
                                pullarm_results **results) {
    const pullarm_status status = pa_job_do(&self->job, observer);
    pullarm_value_destroy(self->job.results);
    pullarm_policy_destroy(self->played.best);
    if (status)
        pullarm_results_destroy(self->played.results);
    *results = status ? NULL : self->played.results;
    return status;
}

pullarm_status pullarm_run_on(const pullarm_value *settings, const pullarm_dataset *const *open,
                              size_t open_count, const pullarm_observer *observer,
                              pullarm_results **results) {
    pullarm_experiment *plan;
    PA_REQUIRE(results);
    *results = NULL;
    PA_TRY(pullarm_experiment_create(settings, open, open_count, observer, &plan));
    run_job self = {.job = {.plan = plan_run, .work = play_and_describe},
                    .plan = plan,
                    .file = pa_settings_file(settings) ? pa_member(settings, "dataset") : NULL,
                    .parts = 1};
    const pullarm_status status = carry_out(&self, observer, results);
    pullarm_experiment_destroy(plan);
    return status;
}

pullarm_status pullarm_run(const pullarm_value *settings, const pullarm_dataset *dataset,
                           const pullarm_observer *observer, pullarm_results **results) {
    return pullarm_run_on(settings, &dataset, dataset != NULL, observer, results);
}

pullarm_status pullarm_experiment_run(const pullarm_experiment *experiment, size_t part,
                                      size_t parts, const pullarm_observer *observer,
                                      pullarm_results **results) {
    PA_REQUIRE(experiment);
    PA_REQUIRE(results);
    if (part >= parts || parts > UINT32_MAX)
        return PA_INVALID("there is no part %zu of %zu; parts count from 0", part, parts);
    if (parts > 1 && (pa_has(experiment->settings, "save") || pa_has(experiment->settings, "log")))
        return PA_INVALID("save and log need every run, so they do not go with an executor");
    run_job self = {
        .job = {.plan = plan_run, .work = play}, .plan = experiment, .part = part, .parts = parts};
    return carry_out(&self, observer, results);
}

static pullarm_status plan_publishing(pa_job *job) {
    job->report = &pa_run_report;
    job->shares = true;
    return PULLARM_OK;
}

static pullarm_status publish(pa_job *job) {
    PA_TRY(pa_journal_store(job->runs, job->folder));
    return pa_run_outline(job->runs, &job->results);
}

pullarm_status pullarm_results_publish(const pullarm_results *results, const char *folder,
                                       const pullarm_observer *observer) {
    PA_REQUIRE(results);
    PA_REQUIRE(folder);
    pa_job job = {.plan = plan_publishing, .work = publish, .folder = folder, .runs = results};
    const pullarm_status status = pa_job_do(&job, observer);
    pullarm_value_destroy(job.results);
    return status;
}
