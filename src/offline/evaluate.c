/* An evaluation from its settings to its stored results. */
#include "base/pool.h"
#include "offline/study.h"

static pullarm_status conclude(const pa_study *study, pullarm_value *map) {
    pa_study_describe(study, map);
    if (!study->kept)
        return PULLARM_OK;
    if (study->log->type->name_features)
        PA_TRY(study->log->type->name_features(study->log, study->kept));
    return pullarm_policy_save(study->kept, pa_get_string(study->request->settings, "save"));
}

static pullarm_status attempt(pa_log *log, pullarm_value *map) {
    pa_study study;
    pullarm_status status = pa_study_run(log, &study);
    if (!status && !log->outgrown)
        status = conclude(&study, map);
    pa_study_free(&study);
    return status;
}

static pullarm_status store(const pullarm_value *map, const char *folder) {
    pa_text json = {0};
    pa_value_write(&json, map);
    pa_text_add(&json, "\n");
    return pa_text_save_in(&json, folder, "results.json");
}

static pullarm_status evaluate(const pa_request *request, pa_log *log, pullarm_value *map) {
    const double start = pa_seconds();
    PA_TRY(pa_log_open(request, log));
    PA_TRY(attempt(log, map));
    if (log->outgrown) {
        PA_TRY(pa_log_reopen(log));
        PA_TRY(attempt(log, map));
    }
    pa_put_real(map, "seconds", pa_seconds() - start);
    PA_TRY(pa_value_status(map));
    const char *folder = pa_get_string(request->settings, "out");
    return folder ? store(map, folder) : PULLARM_OK;
}

pullarm_status pullarm_evaluate(const pullarm_value *settings, const pullarm_decisions *decisions,
                                const pullarm_observer *observer, pullarm_value **evaluation) {
    pullarm_observer watcher;
    PA_REQUIRE(evaluation);
    PA_TRY(pa_observer_read(&watcher, observer));
    *evaluation = pa_value_new(PULLARM_MAP);
    if (!*evaluation)
        return PULLARM_NO_MEMORY;
    pa_request request;
    pa_log log = {0};
    pullarm_status status = pa_request_make(settings, decisions, &watcher, &request);
    if (!status)
        status = evaluate(&request, &log, *evaluation);
    pa_log_close(&log);
    pa_request_free(&request);
    if (status) {
        pullarm_value_destroy(*evaluation);
        *evaluation = NULL;
    }
    return status;
}
