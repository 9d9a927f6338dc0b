#include "offline/evaluate.h"

#include "base/pool.h"
#include "offline/study.h"

static pullarm_status conclude(pa_study *study, pullarm_value *map, pullarm_policy **trained) {
    const pa_log *log = study->log;
    const pa_target *continued = study->request->continued;
    if (continued && pa_is_informed(&study->trials[continued - study->request->targets]))
        return PA_INVALID("%.80s has learned from this log already; give it only new rows",
                          continued->label);
    if (log->type->conclude)
        log->type->conclude(log);
    pa_trial *best;
    pa_study_describe(study, map, &best);
    if (!best || !best->kept)
        return PULLARM_OK;
    *trained = best->kept;
    best->kept = NULL;
    pa_put_string(map, "saved", best->target->label);
    return log->type->name_features && !best->target->start
               ? log->type->name_features(log, *trained)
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
    while (log->outgrown) {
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
