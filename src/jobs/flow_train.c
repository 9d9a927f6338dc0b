/* `pullarm flow train`. */
#include "pullarm/flow_jobs.h"

#include "base/file.h"
#include "base/number.h"
#include "flow/train/sampler.h"
#include "jobs/job.h"

typedef struct train_job {
    pa_job job;
    const pullarm_value *given;
    pullarm_value *spec; /* with its files read, and with training options even if it names none */
    pullarm_flow_sampler *sampler;
} train_job;

/* Replaces a fresh sampler by the saved one, which must have the same spec. */
static pullarm_status resume(const char *checkpoint, const pullarm_value *spec,
                             const pullarm_observer *observer, pullarm_flow_sampler **sampler) {
    pullarm_flow_sampler_destroy(*sampler);
    const pullarm_status status = pullarm_flow_sampler_load(checkpoint, spec, sampler);
    PA_TRY(PA_WITHIN(status, "cannot resume (choose another folder to start afresh)"));
    const uint64_t done = (*sampler)->tally.trajectories;
    char count[PA_NUMBER_SIZE];
    pa_format_grouped(count, (double)done, 0);
    if (done < pa_get_size((*sampler)->train, "trajectories"))
        pa_notice(observer, "resuming after %s trajectories", count);
    else
        pa_notice(observer, "%s trajectories are done already; ask for more to train on", count);
    return PULLARM_OK;
}

static pullarm_status plan(pa_job *job) {
    train_job *self = (train_job *)job;
    job->report = &pa_flow_report;
    job->own_file = "checkpoint.bin";
    PA_TRY(pa_flow_spec_check(self->given));
    PA_TRY(pa_value_copy(self->given, &self->spec));
    if (!pa_has(self->spec, "train") && !pa_put_new(self->spec, "train", PULLARM_MAP))
        return PULLARM_NO_MEMORY;
    PA_TRY(pullarm_flow_read_files(self->spec, job->observer));
    return pullarm_flow_sampler_create(self->spec, &self->sampler);
}

static pullarm_status work(pa_job *job) {
    train_job *self = (train_job *)job;
    char path[PA_PATH_SIZE];
    const char *checkpoint = job->folder ? path : NULL;
    if (checkpoint)
        PA_TRY(pa_path_join(path, job->folder, job->own_file));
    if (checkpoint && (pa_is_file(checkpoint) || pa_is_folder(checkpoint)))
        PA_TRY(resume(checkpoint, self->spec, job->watcher, &self->sampler));
    PA_TRY(pullarm_flow_sampler_train(self->sampler, checkpoint, job->observer));

    /* The figures may cost queries, and a budget must count those that loading took. */
    const uint64_t before = pa_sampler_work(self->sampler);
    const pullarm_status status =
        pullarm_flow_sampler_describe(self->sampler, job->observer, &job->results);
    if (!checkpoint ||
        (pa_sampler_work(self->sampler) == before && !self->sampler->oracle.rechecks))
        return status;
    char reason[PA_MESSAGE_SIZE];
    pa_format(reason, sizeof reason, "%s", pullarm_last_error());
    PA_TRY(pullarm_flow_sampler_save(self->sampler, checkpoint));
    return status ? pullarm_fail(status, reason) : PULLARM_OK;
}

pullarm_status pullarm_flow_train(const pullarm_value *spec, const char *out,
                                  const pullarm_observer *observer, pullarm_value **results,
                                  pullarm_flow_sampler **sampler) {
    PA_REQUIRE(results);
    train_job self = {.job = {.plan = plan, .work = work, .folder = out}, .given = spec};
    const pullarm_status status = pa_job_do(&self.job, observer);
    pullarm_value_destroy(self.spec);
    if (sampler)
        *sampler = status ? NULL : self.sampler;
    if (status || !sampler)
        pullarm_flow_sampler_destroy(self.sampler);
    return pa_job_hand_over(&self.job, status, results);
}
