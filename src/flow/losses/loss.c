#include "flow/losses/loss.h"

static pullarm_status find_named(const pullarm_value *train, const pa_component **component) {
    for (size_t i = 0; (*component = pa_registry_at(&pa_flow_losses, i)); i++) {
        const char *abbreviation = ((const pa_loss_type *)*component)->abbreviation;
        if (abbreviation && pa_is(train, "loss", abbreviation))
            return PULLARM_OK;
    }
    return pa_registry_find(&pa_flow_losses, pa_get_string(train, "loss"), component);
}

pullarm_status pa_loss_find(const pullarm_flow_env *env, const pullarm_value *train,
                            const pa_loss_type **loss) {
    const pa_component *component;
    PA_TRY(find_named(train, &component));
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
