/* `pullarm report`, for the reports that are drawn from a folder's results.json. */
#include "base/memory.h"
#include "jobs/claim.h"

#include <inttypes.h>

enum { NEWEST_FORMAT = 1, MAX_BYTES = 1 << 30 };

static pullarm_status read_results(pa_job *job, const char *path) {
    static const pa_report *const reports[] = {&pa_flow_report, &pa_evaluate_report, &pa_llm_report,
                                               &pa_live_report};
    pa_text json = {0};
    pullarm_status status = pa_file_read(path, MAX_BYTES, &json);
    if (!status)
        status = pa_value_parse(json.data, json.length, &job->results);
    pa_text_free(&json);
    PA_TRY(status);
    const int64_t format = pullarm_value_integer(pa_member(job->results, "format"));
    if (format > NEWEST_FORMAT)
        return PA_INVALID("it has format %" PRId64 ", from a newer pullarm", format);
    for (size_t i = 0; i < PA_COUNT(reports); i++)
        if (pa_is(job->results, "kind", reports[i]->kind))
            job->report = reports[i];
    return job->report
               ? PULLARM_OK
               : PA_INVALID("these are not the results of llm, evaluate, flow train or a loop, and "
                            "the folder has no runs");
}

static pullarm_status plan(pa_job *job) {
    char path[PA_PATH_SIZE];
    job->shares = true;
    PA_TRY(pa_path_join(path, job->folder, PA_RESULTS_NAME));
    const pullarm_status status = read_results(job, path);
    return status == PULLARM_INVALID ? PA_WITHIN(status, "%s", path) : status;
}

pullarm_status pullarm_report_draw(const char *folder, const pullarm_observer *observer,
                                   pullarm_value **results) {
    char runs[PA_PATH_SIZE];
    char stored[PA_PATH_SIZE];
    PA_REQUIRE(folder);
    PA_REQUIRE(results);
    *results = NULL;
    PA_TRY(pa_path_join(runs, folder, "runs"));
    PA_TRY(pa_path_join(stored, folder, PA_RESULTS_NAME));
    if (pa_is_folder(runs) || !pa_is_file(stored))
        return PULLARM_OK;
    pa_job job = {.plan = plan, .folder = folder};
    return pa_job_hand_over(&job, pa_job_do(&job, observer), results);
}
