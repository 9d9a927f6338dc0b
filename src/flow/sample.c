/* Drawing objects from a sampler, with the chance of each. */
#include "flow/sampler.h"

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
