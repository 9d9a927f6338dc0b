#include "flow/inspect/probes.h"

#include <math.h>
#include <string.h>

enum { MOST_TRAJECTORIES = 200, MOST_STEPS = 2000 };

static size_t width_of(const pullarm_flow_env *env) { return 1 + env->shape.action_dim; }

static void restart(const pullarm_flow_env *env, double *state) {
    memcpy(state, env->shape.source, env->shape.state_dim * sizeof *state);
}

/* Leaves the mask in env->mask. What a Constant is allowed is its value, here as floats, since the
 * last bits of a computed one may differ between machines. */
static pullarm_status digest(pullarm_flow_env *env, pa_site site, const double *state,
                             double *result) {
    const pa_stage *leaf = site.leaf;
    PA_TRY(pa_flow_mask(env, site, state, env->mask));
    uint64_t hash = pa_hash(env->mask, leaf->shape.mask_dim, 0);
    const bool constant = pa_stage_is_constant(leaf) && !leaf->type->registered;
    for (size_t i = 0; constant && i < leaf->shape.state_dim; i++)
        hash = pa_hash(&(float){(float)state[leaf->state_at + i]}, sizeof(float), hash);
    *result = (double)(hash >> 11); /* as many bits as a double holds */
    return PULLARM_OK;
}

/* A sum rather than a hash, since a computed input may round differently on another machine. The
 * input is written after the state. */
static pullarm_status sum_input(const pullarm_flow_env *env, double *state, double *sum,
                                double *rounding) {
    double *input = state + env->shape.state_dim;
    PA_TRY(pa_flow_policy_input(env, state, input));
    pa_rng rng = pa_rng_from(0, "flow inputs");
    *sum = 0;
    *rounding = 1e-4;
    for (size_t i = 0; i < env->shape.policy_input_dim; i++) {
        *sum += pa_rng_uniform(&rng) * input[i];
        *rounding += 1e-4 * fabs(input[i]);
    }
    return PULLARM_OK;
}

static pullarm_status record_step(pullarm_flow_env *env, double *state, pa_rng *rng, double *step) {
    const pa_site site = pa_flow_locate(env, state, false);
    pullarm_flow_move move = {.mask = env->mask};
    PA_TRY(digest(env, site, state, step));
    PA_TRY(pa_flow_draw(env, site.leaf, NULL, state, rng, env->action, &move));
    pa_flow_wrap_action(env, site.leaf, move.action, step + 1);
    return pa_flow_advance(env, site, state, &move);
}

static pullarm_status record(pa_probes *probes, pullarm_flow_env *env, double *state) {
    const size_t width = width_of(env);
    pa_rng rng = pa_rng_from(0, "flow probes");
    size_t count = 0;
    for (size_t t = 0; t < MOST_TRAJECTORIES; t++)
        for (restart(env, state); state[0] == 0 && count < MOST_STEPS; count++) {
            PA_TRY(PA_RESERVE(probes->steps, probes->capacity, (count + 1) * width));
            PA_TRY(PA_RESERVE(probes->inputs, probes->input_capacity, count + 1));
            pullarm_status status = sum_input(env, state, &probes->inputs[count], &(double){0});
            if (status == PULLARM_OK)
                status = record_step(env, state, &rng, probes->steps + count * width);
            PA_TRY(pa_flow_blame(env, state, status));
        }
    probes->count = count;
    return PULLARM_OK;
}

pullarm_status pa_probes_record(pa_probes *probes, pullarm_flow_env *env) {
    if (probes->count || !pa_flow_has_functions(env->root.options))
        return PULLARM_OK;
    double *state;
    PA_TRY(PA_ALLOC(state, env->shape.state_dim + env->shape.policy_input_dim));
    const pullarm_status status = record(probes, env, state);
    free(state);
    return status;
}

static pullarm_status replay_step(pullarm_flow_env *env, double *state, const double *step) {
    const pa_site site = pa_flow_locate(env, state, false);
    double now;
    PA_TRY(digest(env, site, state, &now));
    bool same = now == step[0];
    if (same)
        PA_TRY(pa_flow_step(env, state, step + 1, false, false, &same));
    return same ? PULLARM_OK
                : PA_INVALID("the rules of %s are not those that it was trained with",
                             site.leaf->name);
}

/* Another rule, such as a Constant's value, may alter the input too, so it is named first. */
static pullarm_status replay(const pa_probes *probes, pullarm_flow_env *env, double *state) {
    bool same_inputs = true;
    for (size_t i = 0; i < probes->count; i++) {
        if (i == 0 || state[0] != 0)
            restart(env, state);
        double sum = 0;
        double rounding = 0;
        pullarm_status status = sum_input(env, state, &sum, &rounding);
        if (status == PULLARM_OK)
            status = replay_step(env, state, probes->steps + i * width_of(env));
        PA_TRY(pa_flow_blame(env, state, status));
        same_inputs &= !(fabs(sum - probes->inputs[i]) > rounding);
    }
    return same_inputs ? PULLARM_OK
                       : PA_INVALID("the policy input is not the one that it was trained with");
}

pullarm_status pa_probes_replay(const pa_probes *probes, pullarm_flow_env *env) {
    double *state;
    PA_TRY(PA_ALLOC(state, env->shape.state_dim + env->shape.policy_input_dim));
    const pullarm_status status = replay(probes, env, state);
    free(state);
    return status;
}

void pa_probes_transfer(pa_probes *probes, const pullarm_flow_env *env, pa_store *store) {
    pa_store_size(store, &probes->count, MOST_STEPS);
    const size_t numbers = probes->count * width_of(env);
    if (pa_store_try(store, PA_RESERVE(probes->steps, probes->capacity, numbers)))
        PA_STORE_ARRAY(store, probes->steps, numbers);
    if (!pa_store_try(store, PA_RESERVE(probes->inputs, probes->input_capacity, probes->count)))
        return;
    if (!store->loading || store->format > 1) {
        PA_STORE_ARRAY(store, probes->inputs, probes->count);
        return;
    }
    for (size_t i = 0; i < probes->count; i++)
        probes->inputs[i] = NAN;
}
