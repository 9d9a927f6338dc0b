/* The targets that need no training: their chances are known as soon as a row is read. */
#include "base/number.h"
#include "offline/scorer.h"

static size_t position_named(const char *name, size_t arms) {
    double number;
    const bool whole = pa_parse_real(name, strlen(name), &number) && number >= 0 &&
                       number < (double)arms && number == (double)(size_t)number;
    return whole ? (size_t)number : PA_UNKNOWN;
}

/* True if the policy is given the log's own arms, with their features. */
static bool takes_rows(const pa_log *log, const pullarm_policy *policy) {
    return policy->shape.per_arm_width && (!policy->catalogue || log->type == &pa_vw_log);
}

/* Arms go by name if both have names. A table's otherwise go by number from 0. */
static size_t place_of(const pa_log *log, const pullarm_policy *policy, size_t arm) {
    const char *name = log->arms.count ? log->arms.words[arm].name : NULL;
    if (log->type == &pa_vw_log && takes_rows(log, policy))
        return arm;
    if (name && pullarm_policy_arm_name(policy, 0))
        return pa_categories_find_text(&policy->encoding->arms, pa_cell_of(name));
    if (name && log->type == &pa_table_log)
        return position_named(name, policy->shape.arms);
    return takes_rows(log, policy) || arm < policy->shape.arms ? arm : PA_UNKNOWN;
}

static size_t arm_named(const pa_log *log, const char *name) {
    size_t arm =
        log->arms.count ? pa_categories_find_text(&log->arms, pa_cell_of(name)) : PA_UNKNOWN;
    if (arm == PA_UNKNOWN && (!log->arms.count || (log->type == &pa_vw_log && log->catalogue)))
        arm = position_named(name, log->shape.arms);
    if (arm == PA_UNKNOWN)
        pa_notice(log->request->observer, "%s never takes the arm '%.80s'; it has %s", log->name,
                  name, pa_log_arms(log).text);
    return arm;
}

pullarm_status pa_trial_prepare(pa_study *study, size_t index) {
    const pa_log *log = study->log;
    pa_trial *trial = &study->trials[index];
    const pa_target *target = trial->target = &study->request->targets[index];
    const pullarm_policy *saved = target->saved;
    trial->learns = target->kind == PA_TARGET_LEARNER;
    if (target->kind == PA_TARGET_ALWAYS)
        trial->always = arm_named(log, target->argument);
    if (!saved)
        return PULLARM_OK;
    PA_TRY(PA_ALLOC(trial->places, log->shape.arms));
    trial->aligned = takes_rows(log, saved) || log->shape.arms == saved->shape.arms;
    for (size_t arm = 0; arm < log->shape.arms; arm++) {
        trial->places[arm] = place_of(log, saved, arm);
        trial->aligned &= trial->places[arm] == arm;
    }
    if (saved->sketch)
        PA_TRY(PA_ALLOC(trial->likeness, 1));
    PA_TRY(PA_ALLOC(trial->eligible, saved->shape.arms));
    return PA_ALLOC(trial->chances, log->slots * saved->shape.arms);
}

/* Over the eligible arms but `except`, which may be none of them. */
static void spread_evenly(const pa_context *context, size_t except, double *chances) {
    size_t eligible = 0;
    for (size_t arm = 0; arm < context->arms; arm++)
        eligible += pa_is_eligible(context, arm) && arm != except;
    const double share = 1 / (double)PA_MAX(eligible, 1);
    for (size_t arm = 0; arm < context->arms; arm++)
        chances[arm] = pa_is_eligible(context, arm) && arm != except ? share : 0;
}

/* On a page the arm comes first, and the other slots are filled at random. */
static void always(const pa_study *study, size_t arm, size_t slot, const pa_context *context,
                   double *chances) {
    const bool here = study->log->paging == PA_FACTORED
                          ? arm < context->arms && pa_is_eligible(context, arm)
                          : slot == 0;
    if (!here)
        spread_evenly(context, arm, chances);
    for (size_t each = 0; here && each < context->arms; each++)
        chances[each] = each == arm;
}

/* Carries the log's mask over to a saved policy's arms. */
static const uint8_t *restrict_arms(const pa_trial *trial, const pa_context *logged) {
    memset(trial->eligible, 0, trial->target->saved->shape.arms);
    for (size_t arm = 0; arm < logged->arms; arm++)
        if (trial->places[arm] != PA_UNKNOWN)
            trial->eligible[trial->places[arm]] = logged->eligible[arm];
    return trial->eligible;
}

static pullarm_status ask_saved(const pa_study *study, size_t index, const pa_event *event,
                                const pa_context *logged, size_t k, double *chances) {
    pa_log *log = study->log;
    const pa_trial *trial = &study->trials[index];
    pullarm_policy *policy = trial->target->saved;
    if (trial->places[event->action] == PA_UNKNOWN && !log->declared)
        return PA_INVALID("the action '%.80s' is not among the %zu arms of %.80s; if that is as "
                          "it should be, list the log's arms with `arm_names=[A, B]`",
                          log->arms.words[event->action].name, policy->shape.arms,
                          trial->target->label);
    pa_context context;
    PA_TRY(log->type->view(log, index, &context));
    context.eligible = logged->eligible;
    if (policy->catalogue && !takes_rows(log, policy))
        context.per_arm = pa_catalogue_matrix(policy->catalogue);
    if (trial->aligned)
        return pa_chances_of(policy, &context, k, chances);
    context.arms = policy->shape.arms;
    if (context.eligible)
        context.eligible = restrict_arms(trial, logged);
    PA_TRY(pa_chances_of(policy, &context, k, trial->chances));
    for (const double *own = trial->chances; own < trial->chances + k * context.arms;
         own += context.arms)
        for (size_t arm = 0; arm < logged->arms; arm++)
            *chances++ = trial->places[arm] == PA_UNKNOWN ? 0 : own[trial->places[arm]];
    return PULLARM_OK;
}

pullarm_status pa_fixed_chances(const pa_study *study, size_t target, const pa_event *event,
                                const pa_context *context, size_t k, double *chances) {
    const pa_trial *trial = &study->trials[target];
    if (trial->target->kind == PA_TARGET_SAVED)
        return ask_saved(study, target, event, context, k, chances);
    const size_t first = study->log->paging == PA_RANKED ? 0 : event->slot;
    for (size_t slot = first; slot < first + k; slot++, chances += context->arms)
        if (trial->target->kind == PA_TARGET_ALWAYS)
            always(study, trial->always, slot, context, chances);
        else
            spread_evenly(context, PA_UNKNOWN, chances);
    return PULLARM_OK;
}
