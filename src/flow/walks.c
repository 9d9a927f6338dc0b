/* Walks by the random policy, which need no network. */
#include "flow/env.h"

#include <math.h>
#include <string.h>

bool pa_flow_at_start(const pullarm_flow_env *env, size_t given, const double *state) {
    const pa_stage *root = &env->root;
    if (state[0] != 0 || (given && state[root->state_at] != (double)given))
        return false;
    return pa_stage_at_source(given ? &root->stages[given] : root, state);
}

/* The move's action lasts until the next is drawn. */
static pullarm_status step(pullarm_flow_env *env, bool backward, size_t taken, pa_rng *rng,
                           double *state, pa_site *site, pullarm_flow_move *move) {
    *site = pa_flow_locate(env, state, backward);
    *move = (pullarm_flow_move){.backward = backward, .mask = env->mask};
    PA_TRY(pa_flow_check_length(env, taken));
    PA_TRY(pa_flow_mask(env, *site, state, env->mask));
    PA_TRY(pa_flow_draw(env, site->leaf, NULL, state, rng, env->action, move));
    pa_flow_draw_way(env, *site, state, move->index, rng);
    return pa_flow_advance(env, *site, state, move);
}

pullarm_status pa_flow_walk(pullarm_flow_env *env, pa_rng rng, double *state, uint64_t *steps) {
    pa_site site;
    pullarm_flow_move move;
    memcpy(state, env->shape.source, env->shape.state_dim * sizeof *state);
    for (size_t taken = 1; state[0] == 0; taken++, ++*steps) {
        const pullarm_status status = step(env, false, taken, &rng, state, &site, &move);
        if (status)
            return pa_flow_blame(env, state, status);
    }
    return PULLARM_OK;
}

static double log_open(pullarm_flow_env *env, pa_site site) {
    return log((double)pa_flow_open_actions(site.leaf, env->mask, site.backward, env->indices));
}

static pullarm_status count_ways(pullarm_flow_env *env, pa_rng rng, double *state,
                                 pa_flow_size *size) {
    pa_site site;
    pullarm_flow_move move;
    for (size_t taken = 1; state[0] == 0; taken++) {
        PA_TRY(step(env, false, taken, &rng, state, &site, &move));
        size->log_trajectories += log_open(env, site);
        size->log_objects += log_open(env, site);
        site = pa_flow_locate(env, state, true);
        PA_TRY(pa_flow_mask(env, site, state, env->mask));
        size->log_objects -= fmax(log_open(env, site), 0);
    }
    return PULLARM_OK;
}

/* Knuth's (1975) estimate. That of the trajectories errs high, and that of the objects low. */
pullarm_status pa_flow_measure_size(pullarm_flow_env *env, pa_flow_size *size) {
    enum { WALKS = 16 };
    *size = (pa_flow_size){0};
    for (size_t i = 0; i < WALKS; i++) {
        double *state =
            memcpy(env->walker, env->shape.source, env->shape.state_dim * sizeof *state);
        const pa_rng rng = pa_rng_at(pa_rng_from(0, "flow size"), i);
        pa_flow_size found = {0};
        PA_TRY(pa_flow_blame(env, state, count_ways(env, rng, state, &found)));
        size->log_trajectories = fmax(size->log_trajectories, found.log_trajectories);
        size->log_objects += found.log_objects / WALKS;
    }
    return PULLARM_OK;
}

pullarm_status pa_flow_walk_back(pullarm_flow_env *env, size_t given, pa_rng rng, double *state) {
    const size_t bytes = env->shape.state_dim * sizeof *state;
    double *walker = memcpy(env->walker, state, bytes);
    pa_site site;
    pullarm_flow_move move;
    for (size_t taken = 1; !pa_flow_at_start(env, given, walker); taken++) {
        PA_TRY(pa_flow_blame(env, walker, step(env, true, taken, &rng, walker, &site, &move)));
        if (pa_rng_below(&rng, taken) == 0)
            memcpy(state, walker, bytes);
    }
    return PULLARM_OK;
}

/* Going backward passes over a Constant's value. */
static pullarm_status check_constants(pullarm_flow_env *env, const double *state) {
    for (size_t i = 0; i < env->root.leaf_count; i++) {
        const pa_stage *leaf = env->leaves[i];
        if (!pa_stage_is_constant(leaf))
            continue;
        PA_TRY(pa_flow_restrict(env, leaf, state));
        if (!pa_same_numbers(env->value, state + leaf->state_at, leaf->shape.state_dim))
            return PA_INVALID("%s has another value there", leaf->name);
    }
    return PULLARM_OK;
}

/* A continuous mask does not speak of the action's numbers, so that action is tried. */
static pullarm_status check_redone(pullarm_flow_env *env, const pa_stage *leaf,
                                   pullarm_flow_move move, const double *state) {
    const pa_site site = pa_flow_locate(env, state, false);
    move.backward = false;
    PA_TRY(pa_flow_mask(env, site, state, env->mask));
    bool valid = site.leaf == leaf && pa_flow_allows(env, leaf, &move);
    if (valid && leaf->shape.continuous) {
        double *copy = env->walker + env->shape.state_dim;
        memcpy(copy, state, env->shape.state_dim * sizeof *state);
        PA_TRY(pa_flow_move(env, site, copy, &move, &valid));
    }
    return valid ? PULLARM_OK : PA_INVALID("the rules of %s do not lead there", leaf->name);
}

pullarm_status pa_flow_check_reachable(pullarm_flow_env *env, const double *state) {
    PA_TRY(check_constants(env, state));
    double *walker = memcpy(env->walker, state, env->shape.state_dim * sizeof *state);
    pa_rng rng = pa_rng_from(0, "flow reachability");
    pa_site site;
    pullarm_flow_move move;
    for (size_t taken = 1; !pa_flow_at_start(env, 0, walker); taken++) {
        PA_TRY(step(env, true, taken, &rng, walker, &site, &move));
        PA_TRY(check_redone(env, site.leaf, move, walker));
    }
    return PULLARM_OK;
}

pullarm_status pullarm_flow_rollouts(pullarm_flow_env *env, uint64_t seed, uint64_t first,
                                     size_t count, double *states, uint64_t *steps) {
    PA_REQUIRE(env);
    const size_t width = env->shape.state_dim;
    const pa_rng stream = pa_rng_from(seed, "flow rollouts");
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++)
        PA_TRY(pa_flow_walk(env, pa_rng_at(stream, first + i),
                            states ? states + i * width : env->walker, &total));
    if (steps)
        *steps = total;
    return PULLARM_OK;
}
