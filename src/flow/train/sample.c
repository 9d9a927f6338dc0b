/* Drawing objects from a sampler, with the chance of each. */
#include "flow/train/sampler.h"

#include <math.h>
#include <string.h>

enum { BACKWARD_SAMPLES = 16 };

/* p(x) is the mean of P_F(τ) / P_B(τ | x) over trajectories τ drawn backward from x. */
static pullarm_status estimate_log_prob(pullarm_flow_sampler *s, const double *object,
                                        pa_rng stream, double *log_prob) {
    const size_t width = s->env->shape.state_dim;
    double ratios[BACKWARD_SAMPLES];
    PA_TRY(PA_RESERVE(s->spare, s->spare_capacity, BACKWARD_SAMPLES * width));
    for (size_t k = 0; k < BACKWARD_SAMPLES; k++)
        memcpy(s->spare + k * width, object, width * sizeof *object);
    pa_batch_clear(&s->batch);
    PA_TRY(pa_batch_retrace(&s->batch, BACKWARD_SAMPLES, s->spare, stream, 0));
    PA_TRY(pa_batch_score(&s->batch));
    for (size_t k = 0; k < BACKWARD_SAMPLES; k++)
        ratios[k] = s->batch.trajectories[k].delta;
    *log_prob = pa_softmax(ratios, NULL, BACKWARD_SAMPLES, ratios) - log(BACKWARD_SAMPLES);
    return PULLARM_OK;
}

static pullarm_status find_log_prob(pullarm_flow_sampler *s, const double *object, pa_rng stream,
                                    double *log_prob) {
    if (!s->exact.listed)
        return estimate_log_prob(s, object, stream, log_prob);
    const size_t vertex = pa_set_find(&s->exact.graph.states, object);
    if (vertex == PA_NO_ROW)
        return pa_flow_blame(s->env, object,
                             PA_INVALID("this object was not among the listed states, so the rules "
                                        "depend on more than the state"));
    *log_prob = log(s->exact.mass[vertex]);
    return PULLARM_OK;
}

/* Fills in the samples from `at` on. `objects` has room for a chunk. */
static pullarm_status draw_chunk(pullarm_flow_sampler *s, uint64_t seed, uint64_t first, size_t at,
                                 size_t count, const pullarm_flow_samples *out, double *objects) {
    const size_t width = s->env->shape.state_dim;
    pa_batch_clear(&s->batch);
    PA_TRY(
        pa_batch_roll(&s->batch, count, pa_rng_from(seed, "flow draws"), first + at, PA_ON_POLICY));
    memcpy(objects, s->batch.objects, count * width * sizeof *objects);
    if (out->steps)
        *out->steps += s->batch.transition_count;
    if (out->log_rewards)
        PA_TRY(pa_oracle_ask(&s->oracle, count, objects, out->log_rewards + at));
    for (size_t i = 0; i < count; i++) {
        const pa_rng stream = pa_rng_at(pa_rng_from(seed, "flow probabilities"), first + at + i);
        pa_flow_canonicalize(s->env, objects + i * width);
        if (out->log_probs)
            PA_TRY(find_log_prob(s, objects + i * width, stream, &out->log_probs[at + i]));
    }
    if (out->states)
        memcpy(out->states + at * width, objects, count * width * sizeof *objects);
    return PULLARM_OK;
}

pullarm_status pullarm_flow_sampler_sample(pullarm_flow_sampler *sampler, uint64_t seed,
                                           uint64_t first, size_t count,
                                           const pullarm_flow_samples *samples) {
    PA_REQUIRE(sampler);
    pullarm_flow_samples out;
    PA_TRY(PA_STRUCT_READ(out, samples));
    if (out.log_probs)
        PA_TRY(pa_sampler_measure(sampler, NULL));
    if (out.exact)
        *out.exact = sampler->exact.listed;
    if (out.steps)
        *out.steps = 0;
    double *objects;
    PA_TRY(PA_ALLOC(objects, PA_SAMPLER_CHUNK * sampler->env->shape.state_dim));
    pullarm_status status = PULLARM_OK;
    for (size_t at = 0; at < count && status == PULLARM_OK; at += PA_SAMPLER_CHUNK)
        status = draw_chunk(sampler, seed, first, at, PA_MIN(PA_SAMPLER_CHUNK, count - at), &out,
                            objects);
    free(objects);
    return status;
}

/* Going backward passes over a Constant's value and a Cube's ignored coordinates, so these two look
 * at them. The second takes each continuous action of the batch forward. */
static pullarm_status check_constants(pullarm_flow_env *env, const double *object) {
    for (size_t i = 0; i < env->root.leaf_count; i++) {
        const pa_stage *leaf = env->leaves[i];
        if (!pa_stage_is_constant(leaf))
            continue;
        PA_TRY(pa_flow_restrict(env, leaf, object));
        if (!pa_same_numbers(env->value, object + leaf->state_at, leaf->shape.state_dim))
            return PA_INVALID("%s has another value there", leaf->name);
    }
    return PULLARM_OK;
}

static pullarm_status check_continuous_steps(pullarm_flow_sampler *s) {
    pa_batch *batch = &s->batch;
    for (size_t i = 0; i < batch->transition_count; i++) {
        const pa_transition *t = &batch->transitions[i];
        if (!t->leaf->shape.continuous)
            continue;
        pa_view view;
        PA_TRY(pa_batch_view(batch, t->from, false, &view));
        memcpy(s->spare, pa_set_at(&batch->rows, t->from), batch->rows.width * sizeof *s->spare);
        const pullarm_flow_move move = {false, t->index, batch->numbers + t->numbers, view.mask};
        PA_TRY(pa_flow_advance(s->env, view.site, s->spare, &move));
    }
    return PULLARM_OK;
}

/* PULLARM_INVALID means that the rules do not lead to the object. */
static pullarm_status weigh(pullarm_flow_sampler *s, const double *object, pa_rng stream,
                            double *log_prob) {
    PA_TRY(find_log_prob(s, object, stream, log_prob));
    if (s->exact.listed)
        return PULLARM_OK;
    PA_TRY(check_constants(s->env, object));
    return check_continuous_steps(s);
}

pullarm_status pullarm_flow_sampler_log_probs(pullarm_flow_sampler *sampler, uint64_t seed,
                                              size_t count, const double *states,
                                              double *log_probs) {
    PA_REQUIRE(sampler && (count == 0 || (states && log_probs)));
    pullarm_flow_env *env = sampler->env;
    const size_t width = env->shape.state_dim;
    PA_TRY(pullarm_flow_validate(env, count, states));
    for (size_t i = 0; i < count; i++) {
        const pullarm_status status = pa_flow_validate_object(env, states + i * width);
        PA_TRY(PA_WITHIN(status, "object %zu", i));
    }
    PA_TRY(pa_sampler_measure(sampler, NULL));
    double *object;
    PA_TRY(PA_ALLOC(object, width));
    const pa_rng stream = pa_rng_from(seed, "flow probabilities");
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; i < count && status == PULLARM_OK; i++) {
        memcpy(object, states + i * width, width * sizeof *object);
        object[0] = 1;
        pa_flow_canonicalize(env, object);
        status = weigh(sampler, object, pa_rng_at(stream, i), &log_probs[i]);
        if (status == PULLARM_INVALID) {
            log_probs[i] = -INFINITY;
            status = PULLARM_OK;
        }
    }
    free(object);
    return status;
}
