/* A log that the caller holds in arrays. */
#include "base/number.h"
#include "offline/logs/log.h"

#include <math.h>

typedef struct array_log {
    pullarm_decisions in;
    pullarm_contexts contexts;
    size_t next;          /* counting slots */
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
    const pullarm_decisions *decisions = request->in.decisions;
    static const char *const unused[] = {"log",  "action", "reward",    "cost", "eligible",
                                         "time", "n_arms", "arm_names", "page", "position",
                                         "unit", "weight", NULL};
    PA_TRY(pa_log_refuse(log, unused, "it is given as arrays"));
    PA_TRY(PA_STRUCT_READ(self->in, decisions));
    const pullarm_contexts *contexts = self->in.contexts;
    PA_TRY(PA_STRUCT_READ(self->contexts, contexts));
    PA_TRY(pa_contexts_check(&self->contexts));
    if (!self->in.actions || !self->in.rewards || self->contexts.arm_ids)
        return PA_INVALID("a log needs actions and rewards, and takes no arm_ids");
    if (!self->in.propensities != pa_is(request->settings, "propensity", "estimate"))
        return self->in.propensities ? PA_INVALID("the log has propensities, so none are estimated")
                                     : pa_refuse_guessing(log->name, "");
    if (self->in.k > PA_MIN(PA_MAX_SLOTS, self->contexts.arms))
        return PA_INVALID("a page has %zu slots, and the limit is its arms or %d", self->in.k,
                          PA_MAX_SLOTS);
    if (!self->in.propensities && self->contexts.per_arm.width)
        return PA_INVALID("a log with per-arm features needs its propensities");
    log->format = "arrays";
    log->shape = pa_shape_of(&self->contexts);
    log->masked = self->contexts.eligible != NULL;
    log->has_propensities = self->in.propensities != NULL;
    log->slots = PA_MAX(self->in.k, 1);
    log->paging = log->slots > 1 && pa_is(request->settings, "paging", "sequential") ? PA_SEQUENTIAL
                                                                                     : PA_RANKED;
    PA_TRY(PA_ALLOC(self->given, request->target_count));
    for (size_t t = 0; t < request->target_count; t++) {
        const pullarm_status status = serve(self, &request->targets[t], &self->given[t]);
        PA_TRY(PA_WITHIN(status, "%.80s", request->targets[t].label));
    }
    return PULLARM_OK;
}

static void release(void *state) { free(((array_log *)state)->given); }

static pullarm_status rewind_arrays(pa_log *log) {
    ((array_log *)log->state)->next = 0;
    return PULLARM_OK;
}

static pullarm_status check(const pa_log *log, const pa_decision *decision) {
    const size_t arms = decision->context.arms;
    const pa_slot *slot = &decision->slot;
    if (slot->action >= arms)
        return PA_INVALID("the action is %zu, but the arms are 0 to %zu", slot->action, arms - 1);
    if (!pa_is_eligible(&decision->context, slot->action))
        return PA_INVALID("the action %zu is not eligible", slot->action);
    for (size_t arm = 0; decision->predictions && arm < arms; arm++)
        if (!(fabs(decision->predictions[arm]) <= 1e30))
            return PA_INVALID("a prediction is %g; it must be finite", decision->predictions[arm]);
    PA_TRY(pa_check_reward(slot->reward));
    PA_TRY(pa_check_weight(decision->weight));
    return log->has_propensities ? pa_check_propensity(slot->propensity) : PULLARM_OK;
}

static pullarm_status next(pa_log *log, pa_decision *decision) {
    array_log *self = log->state;
    const pullarm_decisions *in = &self->in;
    const size_t end = self->contexts.count * log->slots;
    const size_t last = self->next ? log->line : SIZE_MAX;
    for (; self->next < end && isnan(in->rewards[self->next]); self->next++)
        log->without_reward++;
    log->ended = self->next == end;
    if (log->ended)
        return PULLARM_OK;
    const size_t at = self->next++;
    const size_t row = log->line = at / log->slots;
    decision->context = pa_context_at(&self->contexts, row);
    decision->slot = (pa_slot){at % log->slots, in->actions[at],
                               in->propensities ? in->propensities[at] : 0, in->rewards[at]};
    decision->continues = row == last;
    decision->weight = in->weights ? in->weights[row] : 1;
    decision->unit = in->units ? pa_mix(in->units[row] + 1) | 1 : 0;
    decision->predictions = in->predictions ? in->predictions + at * log->shape.arms : NULL;
    return pa_log_blame(log, check(log, decision));
}

static pullarm_status chances(pa_log *log, size_t target, size_t action, double *out) {
    (void)action;
    const array_log *self = log->state;
    const size_t arms = log->shape.arms;
    memcpy(out, self->given[target] + (self->next - 1) * arms, arms * sizeof *out);
    return pa_check_chances(out, arms, true, log->request->targets[target].label);
}

static pullarm_status view(pa_log *log, size_t target, pa_context *context) {
    (void)target;
    *context = pa_context_at(&((array_log *)log->state)->contexts, log->line);
    return PULLARM_OK;
}

const pa_log_type pa_array_log = {sizeof(array_log), open_arrays, release, rewind_arrays, next,
                                  chances,           view,        NULL,    NULL};
