/* From a policy's outputs to actions and their log-probabilities. */
#include "flow/env.h"

#include <math.h>
#include <string.h>

static pullarm_status refuse_dead_end(const pa_stage *leaf, bool backward) {
    return PA_INVALID("%s: every %s action is masked", leaf->name,
                      backward ? "backward" : "forward");
}

pullarm_status pa_flow_draw(pullarm_flow_env *env, const pa_stage *leaf, const double *outputs,
                            const double *state, pa_rng *rng, double *action,
                            pullarm_flow_move *move) {
    const size_t count = pa_flow_open_actions(leaf, move->mask, move->backward, env->indices);
    if (count == 0)
        return refuse_dead_end(leaf, move->backward);
    if (leaf->shape.continuous) {
        const pullarm_flow_env_type *rules = &leaf->type->rules;
        rules->sample(leaf->data,
                      outputs ? outputs : env->shape.random_policy_output + leaf->output_at,
                      state + leaf->state_at, move->mask, move->backward, pa_rng_bits(rng), action);
        move->action = action;
        if (!rules->representative(leaf->data, action, &move->index))
            return PA_INVALID("%s: the policy's outputs give no action", leaf->name);
        return PULLARM_OK;
    }
    if (outputs && count > 1) {
        pa_softmax(outputs, move->mask, leaf->shape.action_count, env->weights);
        move->index = pa_flow_pick(env->weights, leaf->shape.action_count, rng);
    } else {
        move->index = env->indices[pa_rng_below(rng, count)];
    }
    move->action = pa_stage_action(leaf, move->index);
    return PULLARM_OK;
}

double pa_flow_log_prob(pullarm_flow_env *env, const pa_stage *leaf, const double *outputs,
                        const double *state, const pullarm_flow_move *move, double *gradient) {
    const size_t count = leaf->shape.policy_output_dim;
    if (leaf->shape.continuous) {
        if (gradient)
            memset(gradient, 0, count * sizeof *gradient);
        return leaf->type->rules.log_prob(leaf->data, outputs, state + leaf->state_at, move,
                                          gradient);
    }
    const double log_total = pa_softmax(outputs, move->mask, count, env->weights);
    for (size_t a = 0; gradient && a < count; a++)
        gradient[a] = (a == move->index) - env->weights[a];
    return outputs[move->index] - log_total;
}

/* One row of a batch, narrowed to its leaf. */
typedef struct row {
    const pa_stage *leaf;
    const double *outputs, *state;
    pullarm_flow_move move;
} row;

/* Infinite logits stand for certainty, but a softmax can do with neither +inf nor only -inf. */
static pullarm_status check_outputs(const row *r) {
    const pa_stage *leaf = r->leaf;
    bool possible = leaf->shape.continuous;
    for (size_t i = 0; i < leaf->shape.policy_output_dim; i++) {
        const bool counts = !leaf->shape.continuous && !r->move.mask[i];
        if (isnan(r->outputs[i]) || (counts && r->outputs[i] == INFINITY))
            return PA_INVALID("%s: policy output %zu is %s", leaf->name, leaf->output_at + i,
                              isnan(r->outputs[i]) ? "NaN" : "infinite");
        possible |= counts && r->outputs[i] > -INFINITY;
    }
    return possible ? PULLARM_OK
                    : PA_INVALID("%s: every valid action has a logit of -inf", leaf->name);
}

static pullarm_status open_row(pullarm_flow_env *env, const pullarm_flow_outputs *batch, size_t i,
                               row *r) {
    *r = (row){.state = batch->states ? batch->states + i * env->shape.state_dim : NULL,
               .move = {.backward = batch->backward, .mask = env->mask}};
    if (batch->masks) {
        const bool *mask = batch->masks + i * env->shape.mask_dim;
        PA_TRY(pa_flow_unwrap_mask(env, mask, r->state, &r->leaf));
        r->move.mask = mask + r->leaf->mask_at;
    } else {
        const pa_site site = pa_flow_locate(env, r->state, batch->backward);
        r->leaf = site.leaf;
        PA_TRY(pa_flow_mask(env, site, r->state, env->mask));
    }
    if (r->leaf->shape.continuous && !r->state)
        return PA_INVALID("%s: it is continuous, so it needs the states", r->leaf->name);
    if (pa_flow_open_actions(r->leaf, r->move.mask, batch->backward, env->indices) == 0)
        return refuse_dead_end(r->leaf, batch->backward);
    r->outputs = batch->outputs + i * env->shape.policy_output_dim + r->leaf->output_at;
    return check_outputs(r);
}

static pullarm_status open_batch(pullarm_flow_env *env, const pullarm_flow_outputs *given,
                                 const double *actions, pullarm_flow_outputs *batch) {
    PA_REQUIRE(env);
    PA_TRY(PA_STRUCT_READ(*batch, given));
    if (batch->count && (!batch->outputs || !actions || (!batch->masks && !batch->states)))
        return PA_INVALID("a batch needs its outputs, its actions, and its masks or states");
    return batch->states ? pullarm_flow_validate(env, batch->count, batch->states) : PULLARM_OK;
}

static pullarm_status sample_row(pullarm_flow_env *env, const pullarm_flow_outputs *batch, size_t i,
                                 double random_action_prob, double temperature, pa_rng rng,
                                 double *action) {
    row r;
    PA_TRY(open_row(env, batch, i, &r));
    for (size_t o = 0; o < r.leaf->shape.policy_output_dim; o++)
        env->outputs[o] = r.outputs[o] / temperature;
    r.outputs = env->outputs;
    PA_TRY(check_outputs(&r));
    const bool random = pa_rng_uniform(&rng) < random_action_prob;
    PA_TRY(
        pa_flow_draw(env, r.leaf, random ? NULL : r.outputs, r.state, &rng, env->action, &r.move));
    pa_flow_wrap_action(env, r.leaf, r.move.action, action);
    return PULLARM_OK;
}

pullarm_status pullarm_flow_sample_actions(pullarm_flow_env *env, const pullarm_flow_outputs *batch,
                                           double random_action_prob, double temperature,
                                           uint64_t seed, double *actions) {
    pullarm_flow_outputs rows;
    PA_TRY(open_batch(env, batch, actions, &rows));
    if (!(random_action_prob >= 0 && random_action_prob <= 1))
        return PA_INVALID("random_action_prob is %g; it must be in [0, 1]", random_action_prob);
    if (!(temperature > 0 && isfinite(temperature)))
        return PA_INVALID("the temperature is %g; it must be finite and above 0", temperature);
    const pa_rng stream = pa_rng_from(seed, "flow actions");
    for (size_t i = 0; i < rows.count; i++) {
        const pullarm_status status =
            sample_row(env, &rows, i, random_action_prob, temperature, pa_rng_at(stream, i),
                       actions + i * env->shape.action_dim);
        PA_TRY(PA_WITHIN(status, "row %zu", i));
    }
    return PULLARM_OK;
}

static pullarm_status score_row(pullarm_flow_env *env, const pullarm_flow_outputs *batch, size_t i,
                                const double *action, double *log_prob, double *gradient) {
    row r;
    PA_TRY(open_row(env, batch, i, &r));
    if (gradient)
        memset(gradient, 0, env->shape.policy_output_dim * sizeof *gradient);
    *log_prob = -INFINITY;
    /* Another stage's action is merely masked; what is no stage's is an error. */
    if (!pa_flow_unwrap_action(env, r.leaf, action, &r.move.index))
        return pullarm_flow_action_index(env, action, &r.move.index);
    r.move.action = action + r.leaf->depth;
    if (!pa_flow_allows(env, r.leaf, &r.move))
        return PULLARM_OK;
    *log_prob = pa_flow_log_prob(env, r.leaf, r.outputs, r.state, &r.move,
                                 gradient ? gradient + r.leaf->output_at : NULL);
    if (!env->permutes || !batch->backward)
        return PULLARM_OK;
    if (!r.state)
        return PA_INVALID("going backward among exchangeable twins needs the states");
    *log_prob -=
        log((double)pa_flow_count_ways(pa_flow_locate(env, r.state, true), r.state, r.move.index));
    return PULLARM_OK;
}

pullarm_status pullarm_flow_log_probs(pullarm_flow_env *env, const pullarm_flow_outputs *batch,
                                      const double *actions, double *log_probs, double *gradients) {
    pullarm_flow_outputs rows;
    PA_TRY(open_batch(env, batch, actions, &rows));
    PA_REQUIRE(log_probs || rows.count == 0);
    for (size_t i = 0; i < rows.count; i++) {
        const pullarm_status status =
            score_row(env, &rows, i, actions + i * env->shape.action_dim, &log_probs[i],
                      gradients ? gradients + i * env->shape.policy_output_dim : NULL);
        PA_TRY(PA_WITHIN(status, "row %zu", i));
    }
    return PULLARM_OK;
}

pullarm_status pa_flow_check_length(const pullarm_flow_env *env, size_t steps) {
    if (steps <= env->shape.max_traj_length)
        return PULLARM_OK;
    return PA_INVALID("a trajectory takes more than max_traj_length, which is %zu actions",
                      env->shape.max_traj_length);
}
