/* `pullarm evaluate`. */
#include "offline/evaluate.h"
#include "base/notes.h"
#include "jobs/job.h"

typedef struct evaluate_job {
    pa_job job;
    const pullarm_value *settings;
    pa_inputs in;
    pa_request request;
    pullarm_policy *trained;
} evaluate_job;

static pullarm_status plan(pa_job *job) {
    evaluate_job *self = (evaluate_job *)job;
    const pa_request *request = &self->request;
    PA_TRY(pa_request_make(self->settings, self->in, job->observer, &self->request));
    job->report = &pa_evaluate_report;
    job->folder = pa_get_string(request->settings, "out");
    job->save = pa_get_string(request->settings, "save");
    job->force = pa_get_bool(request->settings, "force");
    pa_job_reads(job, pa_member(request->settings, "log"));
    pa_job_reads(job, pa_member(request->table_options, "items"));
    const pullarm_value *policies = pa_member(request->settings, "policies");
    for (size_t i = 0; i < request->target_count; i++)
        if (request->targets[i].saved)
            pa_job_reads(job, pa_member(policies->items[i], "name"));
    return PULLARM_OK;
}

static pullarm_status work(pa_job *job) {
    evaluate_job *self = (evaluate_job *)job;
    PA_TRY(pa_value_finish(pa_value_new(PULLARM_MAP), &job->results));
    PA_TRY(pa_evaluate(&self->request, job->results, &self->trained));
    if (!self->trained)
        return PULLARM_OK;
    pullarm_value_destroy(self->trained->notes); /* of the policy that it went on from */
    self->trained->notes = NULL;
    PA_TRY(pa_value_copy(pa_member(job->results, "notes"), &self->trained->notes));
    pa_notes_add_all(self->trained->notes, job->notes);
    PA_TRY(pa_job_save(job, self->trained));
    pa_notice(job->watcher, "saved %s to %s", pa_get_string(job->results, "saved"), job->save);
    return PULLARM_OK;
}

/* `self` has the settings, and the log if that is in memory. */
static pullarm_status evaluate(evaluate_job *self, const pullarm_observer *observer,
                               pullarm_value **evaluation) {
    self->job = (pa_job){.plan = plan, .work = work};
    const pullarm_status status = pa_job_do(&self->job, observer);
    pullarm_policy_destroy(self->trained);
    pa_request_free(&self->request);
    return pa_job_hand_over(&self->job, status, evaluation);
}

pullarm_status pullarm_evaluate(const pullarm_value *settings, const pullarm_decisions *decisions,
                                const pullarm_observer *observer, pullarm_value **evaluation) {
    PA_REQUIRE(evaluation);
    return evaluate(&(evaluate_job){.settings = settings, .in.decisions = decisions}, observer,
                    evaluation);
}

pullarm_status pullarm_evaluate_table(const pullarm_value *settings, const pullarm_table *table,
                                      const pullarm_table *items, const pullarm_observer *observer,
                                      pullarm_value **evaluation) {
    PA_REQUIRE(evaluation);
    return evaluate(&(evaluate_job){.settings = settings, .in = {NULL, table, items}}, observer,
                    evaluation);
}
