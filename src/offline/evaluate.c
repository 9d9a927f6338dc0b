#include "offline/evaluate.h"

#include "base/pool.h"
#include "io/folder.h"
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
    return folder ? pa_folder_store(folder, map) : PULLARM_OK;
}

pullarm_status pa_evaluate(const pullarm_value *settings, const pullarm_decisions *decisions,
                           const pullarm_observer *observer, pullarm_value **evaluation) {
    *evaluation = pa_value_new(PULLARM_MAP);
    if (!*evaluation)
        return PULLARM_NO_MEMORY;
    pa_request request;
    pa_log log = {0};
    pullarm_status status = pa_request_make(settings, decisions, observer, &request);
    if (!status)
        status = evaluate(&request, &log, *evaluation);
    pa_log_close(&log);
    pa_request_free(&request);
    return status;
}
