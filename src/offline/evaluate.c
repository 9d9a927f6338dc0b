#include "offline/evaluate.h"

#include "base/pool.h"
#include "offline/study.h"

static pullarm_status conclude(pa_study *study, pullarm_value *map, pullarm_policy **trained) {
    const pa_log *log = study->log;
    pa_study_describe(study, map);
    *trained = study->kept;
    study->kept = NULL;
    return *trained && log->type->name_features ? log->type->name_features(log, *trained)
                                                : PULLARM_OK;
}

static pullarm_status attempt(pa_log *log, pullarm_value *map, pullarm_policy **trained) {
    pa_study study;
    pullarm_status status = pa_study_run(log, &study);
    if (!status && !log->outgrown)
        status = conclude(&study, map, trained);
    pa_study_free(&study);
    return status;
}

static pullarm_status evaluate(const pa_request *request, pa_log *log, pullarm_value *map,
                               pullarm_policy **trained) {
    const double start = pa_seconds();
    PA_TRY(pa_log_open(request, log));
    PA_TRY(attempt(log, map, trained));
    if (log->outgrown) {
        PA_TRY(pa_log_reopen(log));
        PA_TRY(attempt(log, map, trained));
    }
    pa_put_real(map, "seconds", pa_seconds() - start);
    return pa_value_status(map);
}

pullarm_status pa_evaluate(const pa_request *request, pullarm_value *results,
                           pullarm_policy **trained) {
    pa_log log = {0};
    const pullarm_status status = evaluate(request, &log, results, trained);
    pa_log_close(&log);
    return status;
}
