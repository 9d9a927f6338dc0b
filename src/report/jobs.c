/* Two jobs of the layers below, each followed by its report. */
#include "experiment/flow_train.h"
#include "offline/evaluate.h"
#include "report/pages.h"

/* Draws the report if there is a folder for it. After any failure, leaves no results. */
static pullarm_status conclude(pullarm_status status, const char *folder, pa_page_filler *fill,
                               const pullarm_observer *observer, pullarm_value **results) {
    if (!status && folder) {
        pa_page page;
        fill(&page, folder, *results);
        status = pa_page_finish(&page, observer);
    }
    if (status) {
        pullarm_value_destroy(*results);
        *results = NULL;
    }
    return status;
}

pullarm_status pullarm_evaluate(const pullarm_value *settings, const pullarm_decisions *decisions,
                                const pullarm_observer *observer, pullarm_value **evaluation) {
    pullarm_observer watcher;
    PA_REQUIRE(evaluation);
    *evaluation = NULL;
    PA_TRY(pa_observer_read(&watcher, observer));
    const pullarm_status status = pa_evaluate(settings, decisions, &watcher, evaluation);
    const pullarm_value *out = pa_has(settings, "out") ? pa_member(settings, "out") : NULL;
    return conclude(status, out ? out->text : NULL, pa_evaluate_page, &watcher, evaluation);
}

pullarm_status pullarm_flow_train(const pullarm_value *spec, const char *out,
                                  const pullarm_observer *observer, pullarm_value **results,
                                  pullarm_flow_sampler **sampler) {
    pullarm_observer watcher;
    PA_REQUIRE(results);
    *results = NULL;
    PA_TRY(pa_observer_read(&watcher, observer));
    pullarm_flow_sampler *trained = NULL;
    pullarm_status status = pa_flow_train_in(spec, out, &watcher, results, &trained);
    status = conclude(status, out, pa_flow_page, &watcher, results);
    if (sampler)
        *sampler = status ? NULL : trained;
    if (status || !sampler)
        pullarm_flow_sampler_destroy(trained);
    return status;
}
