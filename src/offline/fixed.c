/* The targets that need no training: their probabilities are known as soon as a row is read. */
#include "base/number.h"
#include "offline/study.h"

static size_t position_named(const char *name, size_t arms) {
    double number;
    const bool whole = pa_parse_real(name, strlen(name), &number) && number >= 0 &&
                       number < (double)arms && number == (double)(size_t)number;
    return whole ? (size_t)number : PA_UNKNOWN;
}

/* In a table, a policy's arms go by name if it has names, and otherwise by number from 0. */
static size_t place_of(const pa_log *log, const pullarm_policy *policy, size_t arm) {
    if (log->type != &pa_table_log)
        return log->shape.per_arm_width || arm < policy->shape.arms ? arm : PA_UNKNOWN;
    const char *name = log->arms.words[arm].name;
    uint32_t place;
    if (!pullarm_policy_arm_name(policy, 0))
        return position_named(name, policy->shape.arms);
    return pullarm_policy_find_arm(policy, name, &place) ? PA_UNKNOWN : place;
}

static size_t arm_named(const pa_log *log, const char *name) {
    const size_t arm = log->arms.count ? pa_vocabulary_find(&log->arms, pa_cell_of(name))
                                       : position_named(name, log->shape.arms);
    if (arm == PA_UNKNOWN)
        pa_notice(log->request->observer, "%s never takes the arm '%.80s'; it has %s", log->name,
                  name, pa_log_arms(log).text);
    return arm;
}

pullarm_status pa_trial_prepare(pa_study *study, size_t index) {
    const pa_log *log = study->log;
    pa_trial *trial = &study->trials[index];
    const pa_target *target = trial->target = &study->request->targets[index];
    trial->learns = target->kind == PA_TARGET_LEARNER;
    if (target->kind == PA_TARGET_ALWAYS)
        trial->always = arm_named(log, target->argument);
    if (target->kind != PA_TARGET_SAVED)
        return PULLARM_OK;
    PA_TRY(PA_ALLOC(trial->places, log->shape.arms));
    trial->aligned = log->shape.per_arm_width || log->shape.arms == target->saved->shape.arms;
    for (size_t arm = 0; arm < log->shape.arms; arm++) {
        trial->places[arm] = place_of(log, target->saved, arm);
        trial->aligned &= trial->places[arm] == arm;
    }
    PA_TRY(PA_ALLOC(trial->eligible, target->saved->shape.arms));
    return PA_ALLOC(trial->chances, target->saved->shape.arms);
}

static void spread_evenly(const pa_context *context, double *chances) {
    size_t eligible = 0;
    for (size_t arm = 0; arm < context->arms; arm++)
        eligible += pa_is_eligible(context, arm);
    const double share = 1 / (double)eligible;
    for (size_t arm = 0; arm < context->arms; arm++)
        chances[arm] = pa_is_eligible(context, arm) ? share : 0;
}

/* Carries the log's mask over to a saved policy's arms. */
static const uint8_t *restrict_arms(const pa_trial *trial, const pa_context *logged) {
    memset(trial->eligible, 0, trial->target->saved->shape.arms);
    for (size_t arm = 0; arm < logged->arms; arm++)
        if (trial->places[arm] != PA_UNKNOWN)
            trial->eligible[trial->places[arm]] = logged->eligible[arm];
    return trial->eligible;
}

static pullarm_status ask_saved(pa_study *study, size_t index, const pa_decision *decision,
                                double *chances) {
    pa_log *log = study->log;
    const pa_trial *trial = &study->trials[index];
    pullarm_policy *policy = trial->target->saved;
    if (trial->places[decision->action] == PA_UNKNOWN && !log->declared)
        return PA_INVALID("the action '%.80s' is not among the %zu arms of %.80s; if that is as "
                          "it should be, list the log's arms with `arm_names=A,B`",
                          log->arms.words[decision->action].name, policy->shape.arms,
                          trial->target->label);
    pa_context context;
    PA_TRY(log->type->view(log, index, &context));
    if (trial->aligned)
        return pa_chances_of(policy, &context, chances);
    context.arms = policy->shape.arms;
    if (context.eligible)
        context.eligible = restrict_arms(trial, &decision->context);
    PA_TRY(pa_chances_of(policy, &context, trial->chances));
    for (size_t arm = 0; arm < decision->context.arms; arm++)
        chances[arm] = trial->places[arm] == PA_UNKNOWN ? 0 : trial->chances[trial->places[arm]];
    return PULLARM_OK;
}

static pullarm_status fill(pa_study *study, size_t index, const pa_decision *decision) {
    const pa_trial *trial = &study->trials[index];
    double *chances = pa_event_layer(&study->events, study->events.count - 1, 1 + index);
    if (trial->learns)
        return PULLARM_OK;
    switch (trial->target->kind) {
    case PA_TARGET_UNIFORM:
        spread_evenly(&decision->context, chances);
        return PULLARM_OK;
    case PA_TARGET_ALWAYS:
        for (size_t arm = 0; arm < decision->context.arms; arm++)
            chances[arm] = arm == trial->always;
        return PULLARM_OK;
    case PA_TARGET_SAVED:
        return ask_saved(study, index, decision, chances);
    default:
        return study->log->type->chances(study->log, index, decision->action, chances);
    }
}

pullarm_status pa_fill_fixed(pa_study *study, const pa_decision *decision) {
    const pa_log *log = study->log;
    if (log->predictions)
        memcpy(pa_event_layer(&study->events, study->events.count - 1, 0), log->predictions,
               decision->context.arms * sizeof *log->predictions);
    for (size_t index = 0; index < study->request->target_count; index++) {
        const pullarm_status status = fill(study, index, decision);
        if (status)
            return pa_log_blame(log, status);
    }
    return PULLARM_OK;
}

size_t pa_rows_known(pa_trial *trial, const pa_event *event, size_t rank) {
    const pullarm_policy *policy = trial->target->saved;
    uint64_t began;
    if (!pa_tread_advance(&trial->tread, rank, trial->places[event->action], event->reward) ||
        !pa_trail_find(&policy->trail, trial->tread.digest, &began) || began > policy->observations)
        return 0;
    return rank + (policy->observations - began);
}

void pa_replace_informed(pa_study *study) {
    const size_t count = study->request->target_count;
    for (pa_trial *trial = study->trials; study->log->ended && trial < study->trials + count;
         trial++) {
        for (size_t rank = 0; trial->target->saved && rank < study->held; rank++) {
            const pa_event *event = &study->events.list[study->order[rank]];
            trial->learns |= pa_rows_known(trial, event, rank) >= study->held;
        }
        trial->tread = (pa_tread){0};
    }
}
