#include "flow/losses/loss.h"

#include <math.h>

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
    if ((*loss)->pools_batch && pa_get_size(train, "batch_size") < 2)
        return PA_INVALID("%s needs a batch_size of at least 2", component->name);
    if ((*loss)->pools_batch && pa_has(train, "condition"))
        return PA_INVALID("%s has one log Z for a whole batch, so it takes no condition; use "
                          "trajectory_balance or another loss",
                          component->name);
    if ((*loss)->takes_hints && pa_has(train, "max_queries"))
        return PA_INVALID("%s asks for the reward of every state on the way, so it cannot keep to "
                          "max_queries; use trajectory_balance or another loss",
                          component->name);
    return PULLARM_OK;
}

double pa_lesson_charge(pa_lesson *lesson, double residual, double share) {
    const double held = fmin(fmax(residual, -lesson->huber), lesson->huber);
    lesson->loss += share * held * (2 * residual - held);
    return 2 * share * held;
}

double pa_lesson_transition_share(const pa_lesson *lesson) {
    size_t count = 0;
    for (size_t i = 0; i < lesson->batch->count; i++)
        count += lesson->batch->trajectories[i].length;
    return 1 / (double)count;
}

void pa_lesson_guess_scales(pa_lesson *lesson) {
    const pa_trajectory *end = lesson->batch->trajectories + lesson->batch->count;
    for (const pa_trajectory *first = lesson->batch->trajectories; first < end; first++) {
        pa_flow_target *target = &lesson->targets[first->condition];
        if (!isnan(target->log_scale))
            continue;
        double log_total = -INFINITY;
        double count = 0;
        /* Replayed objects were not drawn by the policy, so they serve only for want of others. */
        for (const pa_trajectory *t = first; t < end; t++)
            if (t->condition == first->condition &&
                (t->origin == PA_REPLAYED) == (first->origin == PA_REPLAYED)) {
                log_total = pa_log_add(log_total, t->aim - t->delta);
                count++;
            }
        target->log_scale = log_total - log(count);
    }
}
