#include "flow/inspect/inspect.h"

#include <math.h>
#include <string.h>

pullarm_status pa_inspector_init(pa_inspector *inspector, pullarm_flow_env *env) {
    const pullarm_flow_shape *shape = &env->shape;
    *inspector = (pa_inspector){.env = env};
    PA_TRY(PA_ALLOC(inspector->state, shape->state_dim));
    PA_TRY(PA_ALLOC(inspector->other, shape->state_dim));
    PA_TRY(PA_ALLOC(inspector->spare, shape->state_dim));
    PA_TRY(PA_ALLOC(inspector->input, shape->policy_input_dim));
    return PA_ALLOC(inspector->mask, shape->mask_dim);
}

void pa_inspector_free(pa_inspector *inspector) {
    PA_FREE_ALL(inspector->state, inspector->other, inspector->spare, inspector->input,
                inspector->mask);
    pa_parents_free(&inspector->parents);
}

static void copy(const pa_inspector *in, double *to, const double *from) {
    memcpy(to, from, in->env->shape.state_dim * sizeof *to);
}

/* Whether `candidate`, which is made canonical, is the state under test. Adding an increment and
 * taking it away again need not give the same bits, so continuous leaves get some slack. */
static bool is_same(pa_inspector *in, double *candidate, double slack) {
    const pullarm_flow_env *env = in->env;
    copy(in, in->spare, in->state);
    pa_flow_canonicalize(env, in->spare);
    pa_flow_canonicalize(env, candidate);
    for (size_t l = 0; l < env->root.leaf_count; l++) {
        const pa_stage *leaf = env->leaves[l];
        for (size_t i = 0; leaf->shape.continuous && i < leaf->shape.state_dim; i++)
            if (fabs(candidate[leaf->state_at + i] - in->spare[leaf->state_at + i]) <= slack)
                in->spare[leaf->state_at + i] = candidate[leaf->state_at + i];
    }
    return pa_same_numbers(candidate, in->spare, env->shape.state_dim);
}

typedef struct label {
    char text[200];
} label;

static label state_label(const pa_inspector *in, const double *state) {
    label l = {"a malformed state"};
    char *text = NULL;
    if (pullarm_flow_write(in->env, state, &text) == PULLARM_OK)
        pa_format(l.text, sizeof l.text, "'%.190s'", text);
    free(text);
    return l;
}

static label action_label(const pa_inspector *in, const double *action) {
    label l;
    pa_action_text(l.text, action, in->env->shape.action_dim);
    return l;
}

/* The first leaf in which two states differ. */
static const char *culprit(const pa_inspector *in, const double *a, const double *b) {
    for (size_t l = 0; l < in->env->root.leaf_count; l++) {
        const pa_stage *leaf = in->env->leaves[l];
        if (!pa_same_numbers(a + leaf->state_at, b + leaf->state_at, leaf->shape.state_dim))
            return leaf->name;
    }
    return in->env->root.name;
}

pullarm_status pa_inspect_text(pa_inspector *in) {
    char *text;
    PA_TRY(pullarm_flow_write(in->env, in->state, &text));
    pullarm_status status = pullarm_flow_read(in->env, text, in->other);
    status = PA_WITHIN(status, "the text '%.190s' does not read back", text);
    in->other[0] = in->state[0];
    /* A continuous leaf may round its text, since a sampler stores its numbers. */
    if (status == PULLARM_OK && !is_same(in, in->other, 1e-4)) {
        const label again = state_label(in, in->other);
        status = PA_INVALID("%s: the text '%.190s' reads back as another state, whose text is %s",
                            culprit(in, in->spare, in->other), text, again.text);
    }
    free(text);
    return status;
}

pullarm_status pa_inspect_encoding(pa_inspector *in) {
    PA_TRY(pa_flow_policy_input(in->env, in->state, in->input));
    for (size_t l = 0; l < in->env->root.leaf_count; l++) {
        const pa_stage *leaf = in->env->leaves[l];
        for (size_t i = 0; i < leaf->shape.policy_input_dim; i++)
            if (!isfinite(in->input[leaf->input_at + i]))
                return PA_INVALID("%s: policy input %zu is not finite", leaf->name, i);
    }
    return PULLARM_OK;
}

static pullarm_status inspect_parent(pa_inspector *in, size_t p) {
    const double *parent = in->parents.states + p * in->env->shape.state_dim;
    const size_t index = in->parents.indices[p];
    const pa_stage *leaf = in->parents.leaf;
    const double *action = pa_flow_action(in->env, leaf, index);
    const char *complaint = NULL;
    bool valid = false;
    copy(in, in->other, parent);
    PA_TRY(pullarm_flow_validate(in->env, 1, parent));
    pa_flow_canonicalize(in->env, in->other);
    const bool reached = !in->reachable || pa_set_find(in->reachable, in->other) != PA_NO_ROW;
    PA_TRY(pa_flow_step(in->env, in->other, action, false, false, &valid));
    if (!leaf->shape.continuous && in->mask[index])
        complaint = "the backward mask forbids that action, or two parents share it";
    else if (!valid)
        complaint = "that action is not allowed in the parent";
    else if (!is_same(in, in->other, 0))
        complaint = "that action leads elsewhere";
    else if (!reached)
        complaint = "no trajectory from the source reaches that parent";
    if (complaint) {
        const label from = state_label(in, parent);
        const label by = action_label(in, action);
        return PA_INVALID("%s: %s is listed as a parent, by %s, but %s", leaf->name, from.text,
                          by.text, complaint);
    }
    /* A toggle has a parent for each distinct twin, and they come together. */
    const bool shared = pa_stage_is_toggles(leaf) && p + 1 < in->parents.count &&
                        in->parents.indices[p + 1] == index;
    if (!leaf->shape.continuous && !shared)
        in->mask[index] = true;
    return PULLARM_OK;
}

pullarm_status pa_inspect_parents(pa_inspector *in) {
    const pa_site site = pa_flow_locate(in->env, in->state, true);
    const pa_stage *leaf = site.leaf;
    if (leaf->shape.continuous && !site.done)
        return PULLARM_OK;
    PA_TRY(pa_flow_mask(in->env, site, in->state, in->mask));
    PA_TRY(pa_flow_parents(in->env, in->state, &in->parents));
    for (size_t p = 0; p < in->parents.count; p++)
        PA_TRY(inspect_parent(in, p));
    for (size_t a = 0; !leaf->shape.continuous && a < leaf->shape.action_count; a++)
        if (!in->mask[a]) {
            const label by = action_label(in, pa_flow_action(in->env, leaf, a));
            return PA_INVALID("%s: the backward mask allows %s, but no parent is listed for it",
                              leaf->name, by.text);
        }
    return PULLARM_OK;
}

pullarm_status pa_inspect_step(pa_inspector *in, const double *action) {
    bool valid;
    copy(in, in->other, in->state);
    PA_TRY(pa_flow_step(in->env, in->other, action, false, false, &valid));
    if (valid)
        return pullarm_flow_validate(in->env, 1, in->other);
    const label by = action_label(in, action);
    return PA_INVALID("%s: the mask allows %s, but the step refuses it",
                      pa_flow_locate(in->env, in->state, false).leaf->name, by.text);
}

pullarm_status pa_inspect_undo(pa_inspector *in, const double *action) {
    bool valid;
    PA_TRY(pa_flow_step(in->env, in->other, action, true, false, &valid));
    if (valid && pullarm_flow_validate(in->env, 1, in->other) == PULLARM_OK &&
        is_same(in, in->other, 1e-9))
        return PULLARM_OK;
    const char *name = pa_flow_locate(in->env, in->state, false).leaf->name;
    const label by = action_label(in, action);
    const label at = state_label(in, in->other);
    if (!valid)
        return PA_INVALID("%s: %s leads to %s, where undoing it is masked or refused", name,
                          by.text, at.text);
    return PA_INVALID("%s: taking %s and undoing it ends in %s, not where it began", name, by.text,
                      at.text);
}
