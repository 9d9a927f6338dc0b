/* The chance that a sampler draws a given object. */
#include "flow/train/sampler.h"

#include <math.h>
#include <string.h>

enum { BACKWARD_SAMPLES = 16 };

static pullarm_status look_up(const pullarm_flow_sampler *s, const double *state,
                              double *log_mass) {
    const size_t vertex = pa_set_find(&s->exact.graph.states, state);
    if (vertex == PA_NO_ROW)
        return pa_flow_blame(s->env, state,
                             PA_INVALID("this was not among the listed states, so the rules depend "
                                        "on more than the state"));
    *log_mass = log(s->exact.mass[vertex]);
    return PULLARM_OK;
}

static pullarm_status look_up_all(const pullarm_flow_sampler *s, const double *start, size_t count,
                                  const double *objects, double *log_probs) {
    double log_start = 0;
    if (start)
        PA_TRY(look_up(s, start, &log_start));
    for (size_t i = 0; i < count; i++) {
        PA_TRY(look_up(s, objects + i * s->env->shape.state_dim, &log_probs[i]));
        log_probs[i] -= log_start;
    }
    return PULLARM_OK;
}

static pullarm_status retrace(pa_batch *batch) {
    PA_TRY(pa_batch_draw(batch, PA_ON_POLICY));
    return pa_batch_score(batch);
}

/* p(x) is the mean of P_F(τ) / P_B(τ | x) over trajectories τ drawn backward from x. */
static pullarm_status estimate(pa_batch *batch, const double *object, pa_rng stream,
                               double *log_prob) {
    double ratios[BACKWARD_SAMPLES];
    pa_batch_clear(batch, batch->given, batch->temperature);
    for (size_t k = 0; k < BACKWARD_SAMPLES; k++)
        PA_TRY(pa_batch_add(batch, object, pa_rng_at(stream, k)));
    PA_TRY(retrace(batch));
    for (size_t k = 0; k < BACKWARD_SAMPLES; k++)
        ratios[k] = batch->trajectories[k].delta;
    *log_prob = pa_softmax(ratios, NULL, BACKWARD_SAMPLES, ratios) - log(BACKWARD_SAMPLES);
    return PULLARM_OK;
}

pullarm_status pa_sampler_chances(pullarm_flow_sampler *sampler, const pa_drawing *drawing,
                                  size_t count, const double *objects, pa_rng stream,
                                  uint64_t first, const double *enough, double *log_probs,
                                  bool *exact) {
    if (sampler->exact.listed && drawing->temperature == 1)
        return look_up_all(sampler, drawing->start, count, objects, log_probs);
    /* One trajectory tells all where it is the only way back. */
    pa_batch *batch = &sampler->batch;
    const size_t width = sampler->env->shape.state_dim;
    bool settled[PA_SAMPLER_CHUNK];
    pa_batch_clear(batch, drawing->given, drawing->temperature);
    for (size_t i = 0; i < count; i++)
        PA_TRY(
            pa_batch_add(batch, objects + i * width, pa_rng_at(pa_rng_at(stream, first + i), 0)));
    PA_TRY(retrace(batch));
    for (size_t i = 0; i < count; i++) {
        log_probs[i] = batch->trajectories[i].delta;
        if (exact)
            *exact &= !batch->trajectories[i].branches;
        settled[i] = !batch->trajectories[i].branches || (enough && log_probs[i] >= enough[i]);
    }
    for (size_t i = 0; i < count; i++)
        if (!settled[i])
            PA_TRY(
                estimate(batch, objects + i * width, pa_rng_at(stream, first + i), &log_probs[i]));
    return PULLARM_OK;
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
    PA_TRY(PA_RESERVE(sampler->spare, sampler->spare_capacity, width));
    const pa_drawing drawing = pa_plain_drawing(sampler);
    const pa_rng stream = pa_rng_from(seed, "flow probabilities");
    for (size_t i = 0; i < count; i++) {
        double *object = memcpy(sampler->spare, states + i * width, width * sizeof *object);
        object[0] = 1;
        pa_flow_canonicalize(env, object);
        pullarm_status status =
            sampler->exact.listed ? PULLARM_OK : pa_flow_check_reachable(env, object);
        if (status == PULLARM_OK)
            status = pa_sampler_chances(sampler, &drawing, 1, object, stream, i, NULL,
                                        &log_probs[i], NULL);
        if (status == PULLARM_INVALID) /* the rules do not lead there */
            log_probs[i] = -INFINITY;
        else
            PA_TRY(status);
    }
    return PULLARM_OK;
}
