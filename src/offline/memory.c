/* A saved policy must not be scored on rows that it has learned. Its trail finds the log's first
 * rows if it learned them in order, and its sketch finds any in whatever order. */
#include "offline/study.h"

pullarm_status pa_compare_sketches(pa_study *study, const pa_event *event) {
    for (size_t target = 0; target < study->request->target_count; target++) {
        const pa_trial *trial = &study->trials[target];
        if (!trial->likeness || trial->places[event->action] == PA_UNKNOWN)
            continue;
        pa_context own;
        PA_TRY(study->log->type->view(study->log, target, &own));
        pa_likeness_add(trial->likeness, trial->target->saved->sketch,
                        &(pa_observation){.shared = own.shared,
                                          .arm = trial->places[event->action],
                                          .reward = event->reward,
                                          .propensity = event->propensity});
    }
    return PULLARM_OK;
}

bool pa_follow_trail(pa_trial *trial, const pa_event *event, size_t rank) {
    const pullarm_policy *policy = trial->target->saved;
    uint64_t began;
    if (!pa_tread_advance(&trial->tread, rank, trial->places[event->action], event->reward) ||
        !pa_trail_find(&policy->trail, trial->tread.digest, &began) ||
        began > policy->observations || rank + (policy->observations - began) <= trial->known)
        return false;
    trial->known = rank + (policy->observations - began);
    return true;
}

bool pa_is_informed(const pa_trial *trial) {
    return trial->likeness && !trial->learns && !trial->known &&
           pa_likeness_holds(trial->likeness, trial->target->saved->sketch);
}

/* In a service, visitors come again with new luck. A table's rows come again as they were. */
double pa_familiar_share(const pa_trial *trial) {
    const pullarm_policy *saved = trial->target->saved;
    if (!trial->likeness || saved->served || trial->learns || trial->known)
        return 0;
    const double share = pa_likeness_familiar(trial->likeness, saved->sketch, saved->observations);
    return share >= 0.1 ? share : 0;
}

pullarm_status pa_recognise_held(pa_study *study) {
    const pa_request *request = study->request;
    for (pa_trial *trial = study->trials; trial < study->trials + request->target_count; trial++) {
        if (!trial->target->saved)
            continue;
        for (size_t rank = 0; rank < study->held; rank++)
            pa_follow_trail(trial, &study->events.list[study->order[rank]], rank);
        const bool spent =
            study->log->ended && (trial->known >= study->held || pa_is_informed(trial));
        if (spent && trial->target == request->continued)
            return PA_INVALID("%.80s has learned from this log already; give it only new rows",
                              trial->target->label);
        if (trial->target == request->continued)
            study->trials[request->target_count - 1].known = trial->known;
        trial->learns = spent;
        trial->known = spent ? 0 : trial->known;
        trial->tread = (pa_tread){0};
    }
    return PULLARM_OK;
}
