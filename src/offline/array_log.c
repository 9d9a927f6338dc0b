/* A log that the caller holds in arrays. */
#include "base/number.h"
#include "offline/log.h"

#include <math.h>

typedef struct array_log {
    pullarm_decisions in;
    pullarm_contexts contexts;
    size_t next;
    const double **given; /* [targets] */
} array_log;

static pullarm_status serve(array_log *self, const pa_target *target, const double **given) {
    int64_t index;
    if (target->kind == PA_TARGET_SAVED)
        return pa_policy_check(target->saved, &self->contexts);
    if (target->kind == PA_TARGET_COLUMNS || target->kind == PA_TARGET_CHOICE)
        return PA_INVALID("only a table has columns");
    if (target->kind != PA_TARGET_GIVEN)
        return PULLARM_OK;
    if (!pa_parse_integer(target->argument, strlen(target->argument), &index) ||
        (uint64_t)index >= self->in.given_count || !self->in.given || !self->in.given[index])
        return PA_INVALID("no such probabilities are among the %zu given", self->in.given_count);
    *given = self->in.given[index];
    return PULLARM_OK;
}

static pullarm_status open_arrays(pa_log *log) {
    array_log *self = log->state;
    const pa_request *request = log->request;
    const pullarm_decisions *decisions = request->decisions;
    static const char *const unused[] = {"log",      "action", "reward", "cost",      "propensity",
                                         "eligible", "time",   "n_arms", "arm_names", NULL};
    PA_TRY(pa_log_refuse(log, unused, "it is given as arrays"));
    PA_TRY(PA_STRUCT_READ(self->in, decisions));
    const pullarm_contexts *contexts = self->in.contexts;
    PA_TRY(PA_STRUCT_READ(self->contexts, contexts));
    PA_TRY(pa_contexts_check(&self->contexts));
    if (!self->in.actions || !self->in.rewards || self->contexts.arm_ids)
        return PA_INVALID("a log needs actions and rewards, and takes no arm_ids");
    if (!self->in.propensities && self->contexts.per_arm.width)
        return PA_INVALID("a log with per-arm features needs its propensities");
    log->format = "arrays";
    log->shape = pa_shape_of(&self->contexts);
    log->masked = self->contexts.eligible != NULL;
    log->has_propensities = self->in.propensities != NULL;
    log->predictions = self->in.predictions;
    PA_TRY(PA_ALLOC(self->given, request->target_count));
    for (size_t t = 0; t < request->target_count; t++) {
        const pullarm_status status = serve(self, &request->targets[t], &self->given[t]);
        PA_TRY(PA_WITHIN(status, "%.80s", request->targets[t].label));
    }
    return PULLARM_OK;
}

static void release(void *state) { free(((array_log *)state)->given); }

static pullarm_status check(const pa_log *log, const pa_decision *decision) {
    const size_t arms = decision->context.arms;
    if (decision->action >= arms)
        return PA_INVALID("the action is %zu, but the arms are 0 to %zu", decision->action,
                          arms - 1);
    if (!pa_is_eligible(&decision->context, decision->action))
        return PA_INVALID("the action %zu is not eligible", decision->action);
    for (size_t arm = 0; log->predictions && arm < arms; arm++)
        if (!(fabs(log->predictions[arm]) <= 1e30))
            return PA_INVALID("a prediction is %g; it must be finite", log->predictions[arm]);
    PA_TRY(pa_check_reward(decision->reward));
    return log->has_propensities ? pa_check_propensity(decision->propensity) : PULLARM_OK;
}

static pullarm_status next(pa_log *log, pa_decision *decision) {
    array_log *self = log->state;
    const pullarm_decisions *in = &self->in;
    for (; self->next < self->contexts.count && isnan(in->rewards[self->next]); self->next++)
        log->without_reward++;
    log->ended = self->next == self->contexts.count;
    if (log->ended)
        return PULLARM_OK;
    const size_t row = log->line = self->next++;
    log->predictions = in->predictions ? in->predictions + row * log->shape.arms : NULL;
    *decision = (pa_decision){pa_context_at(&self->contexts, row), in->actions[row],
                              in->rewards[row], in->propensities ? in->propensities[row] : 0, 0};
    return pa_log_blame(log, check(log, decision));
}

static pullarm_status chances(pa_log *log, size_t target, size_t action, double *out) {
    (void)action;
    const array_log *self = log->state;
    const size_t arms = log->shape.arms;
    memcpy(out, self->given[target] + log->line * arms, arms * sizeof *out);
    return pa_check_chances(out, arms, true, log->request->targets[target].label);
}

static pullarm_status view(pa_log *log, size_t target, pa_context *context) {
    (void)target;
    *context = pa_context_at(&((array_log *)log->state)->contexts, log->line);
    return PULLARM_OK;
}

const pa_log_type pa_array_log = {sizeof(array_log), open_arrays, release, next,
                                  chances,           view,        NULL};
