/* Where a composite's stages lie within it. Stages of one kind share their actions and their slice
 * of the policy output; everything else is a stage's own. */
#include "flow/composites/composite.h"

#include <string.h>

pullarm_status pa_plan_subenvs(pa_stage *composite, pullarm_value *specs) {
    const pullarm_value *subenvs = pa_member(composite->options, "subenvs");
    if (subenvs->count == 0)
        return PA_INVALID("subenvs is empty; a %s needs at least one stage",
                          composite->type->component.name);
    for (size_t i = 0; i < subenvs->count; i++)
        pa_put_copy(specs, NULL, subenvs->items[i]);
    return pa_value_status(specs);
}

void pa_describe_subenvs(const pa_stage *composite, pullarm_value *spec) {
    pullarm_value *stages = pa_put_new(spec, "subenvs", PULLARM_LIST);
    for (size_t i = 0; i < composite->stage_count; i++)
        pa_stage_spec(&composite->stages[i], pa_put_new(stages, NULL, PULLARM_MAP));
}

static bool same_kind(const pa_stage *a, const pa_stage *b) {
    const pullarm_flow_shape *x = &a->shape;
    const pullarm_flow_shape *y = &b->shape;
    return pa_is(a->options, "kind", pa_get_string(b->options, "kind")) &&
           x->action_count == y->action_count && x->action_dim == y->action_dim &&
           x->policy_output_dim == y->policy_output_dim &&
           pa_same_numbers(x->action_space, y->action_space, x->action_count * x->action_dim);
}

void pa_sort_kinds(pa_stage *composite) {
    for (pa_stage *stage = composite->stages; stage < composite->stages + composite->stage_count;
         stage++) {
        const pa_stage *twin = composite->stages;
        while (twin != stage && !same_kind(twin, stage))
            twin++;
        stage->kind = twin == stage ? (ptrdiff_t)composite->kind_count++ : twin->kind;
    }
}

void pa_measure_stages(pa_stage *composite) {
    pullarm_flow_shape *total = &composite->shape;
    for (size_t i = 0; i < composite->stage_count; i++) {
        pa_stage *stage = &composite->stages[i];
        const pullarm_flow_shape *part = &stage->shape;
        const pa_stage *twin = composite->stages;
        while (twin->kind != stage->kind)
            twin++;
        stage->space_at = twin == stage ? total->action_count : twin->space_at;
        stage->output_at = twin == stage ? total->policy_output_dim : twin->output_at;
        stage->state_at = total->state_dim;
        stage->input_at = total->policy_input_dim;
        stage->proxy_at = total->proxy_dim;
        stage->mask_at = composite->flag_count;
        if (twin == stage) {
            total->action_count += part->action_count;
            total->policy_output_dim += part->policy_output_dim;
        }
        total->state_dim += part->state_dim;
        total->policy_input_dim += part->policy_input_dim;
        total->proxy_dim += part->proxy_dim;
        total->max_traj_length += part->max_traj_length;
        total->action_dim = PA_MAX(total->action_dim, 1 + part->action_dim);
        total->mask_dim = PA_MAX(total->mask_dim, composite->flag_count + part->mask_dim);
        total->continuous |= part->continuous;
    }
}

void pa_copy_stage(pa_stage *composite, const pa_stage *stage) {
    pullarm_flow_shape *total = &composite->shape;
    const pullarm_flow_shape *part = &stage->shape;
    const size_t bytes = part->policy_output_dim * sizeof(double);
    memcpy(total->source + stage->state_at, part->source, part->state_dim * sizeof(double));
    memcpy(total->fixed_policy_output + stage->output_at, part->fixed_policy_output, bytes);
    memcpy(total->random_policy_output + stage->output_at, part->random_policy_output, bytes);
    memcpy(total->broad_policy_output + stage->output_at, part->broad_policy_output, bytes);
    for (size_t a = 0; a < part->action_count; a++) {
        double *action = total->action_space + (stage->space_at + a) * total->action_dim;
        action[0] = (double)stage->kind;
        memcpy(action + 1, pa_stage_action(stage, a), part->action_dim * sizeof *action);
    }
}

/* Last to first, so that a kind keeps the policy outputs of its first stage. */
void pa_copy_stages(pa_stage *composite) {
    for (size_t i = composite->stage_count; i-- > 0;)
        pa_copy_stage(composite, &composite->stages[i]);
}
