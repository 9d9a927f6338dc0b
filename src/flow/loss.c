#include "flow/loss.h"

static const pa_component *const builtin[] = {
    &pa_trajectory_balance.component, &pa_detailed_balance.component, &pa_vargrad.component,
    &pa_forward_looking.component,    &pa_flow_matching.component,    NULL,
};

pa_registry pa_flow_losses = {.kind = "loss", .builtin = builtin};

pullarm_status pa_loss_find(const pullarm_flow_env *env, const pullarm_value *train,
                            const pa_loss_type **loss) {
    const pa_component *const *each = builtin;
    while (*each && !pa_is(train, "loss", ((const pa_loss_type *)*each)->abbreviation))
        each++;
    const pa_component *component = *each;
    if (!component)
        PA_TRY(pa_registry_find(&pa_flow_losses, pa_get_string(train, "loss"), &component));
    *loss = (const pa_loss_type *)component;
    for (size_t l = 0; (*loss)->needs_parents && l < env->root.leaf_count; l++)
        if (env->leaves[l]->shape.continuous)
            return PA_INVALID("%s sums over a state's parents, and %s is continuous; use "
                              "trajectory_balance or another loss",
                              component->name, env->leaves[l]->name);
    if (pa_get_size(train, "batch_size") < (*loss)->least_batch)
        return PA_INVALID("%s needs a batch_size of at least %zu", component->name,
                          (*loss)->least_batch);
    return PULLARM_OK;
}
