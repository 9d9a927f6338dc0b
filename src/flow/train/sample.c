/* Drawing objects from a sampler. */
#include "flow/train/sampler.h"

#include <math.h>
#include <string.h>

static pullarm_status read_given_stage(const pa_stage *stage, const pullarm_value *item,
                                       double *start) {
    if (!item->text)
        return PA_INVALID("%s takes its text; put one with brackets in quotes", stage->name);
    return pa_stage_read(stage, item->text, start + stage->state_at);
}

/* Makes the state in which the given stages are finished and the next is about to begin. */
static pullarm_status read_given(pullarm_flow_sampler *s, const pullarm_value *given, double *start,
                                 size_t *count) {
    pullarm_flow_env *env = s->env;
    const pa_stage *root = &env->root;
    const bool list = given->type == PULLARM_LIST;
    *count = list ? given->count : 1;
    if (root->type != &pa_stack_env || *count >= root->stage_count)
        return PA_INVALID("it needs a Stack with a stage left to draw after the %zu given", *count);
    if (*count < s->conditions.stages)
        return PA_INVALID("it needs all %zu conditions", s->conditions.stages);
    memcpy(start, env->shape.source, env->shape.state_dim * sizeof *start);
    for (size_t i = 0; i < *count; i++)
        PA_TRY(read_given_stage(&root->stages[i], list ? given->items[i] : given, start));
    start[root->state_at] = (double)*count;
    PA_TRY(pa_stage_validate(root, start + 1));
    /* Settling would quietly replace the value given for a Constant. */
    double *asked = memcpy(env->walker, start, env->shape.state_dim * sizeof *start);
    PA_TRY(pa_flow_settle(env, start));
    if (!pa_same_numbers(asked, start, root->stages[*count].state_at))
        return PA_INVALID("a Constant has another value there");
    pa_flow_canonicalize(env, start);
    return pa_flow_check_reachable(env, start);
}

typedef struct sample_request {
    pullarm_flow_sampler *sampler;
    pullarm_flow_samples out;
    pa_drawing drawing;
    uint64_t seed, first;
    double *objects; /* a chunk, and then a start */
} sample_request;

static pullarm_status draw_objects(const sample_request *j, size_t at, size_t count) {
    pullarm_flow_sampler *s = j->sampler;
    const pa_rng draws = pa_rng_from(j->seed, "flow draws");
    const pa_rng starts = pa_rng_from(j->seed, "flow starts");
    pa_batch_clear(&s->batch, j->drawing.given, j->drawing.temperature);
    for (uint64_t n = j->first + at; n < j->first + at + count; n++) {
        pa_rng rng = pa_rng_at(starts, n);
        const double *any =
            pa_conditions_start(&s->conditions, pa_rng_below(&rng, s->conditions.count));
        PA_TRY(pa_batch_add(&s->batch, j->drawing.start ? j->drawing.start : any,
                            pa_rng_at(draws, n)));
    }
    PA_TRY(pa_batch_draw(&s->batch, PA_ON_POLICY));
    for (size_t i = 0; i < count; i++)
        pa_flow_canonicalize(s->env, pa_batch_object(&s->batch, i));
    memcpy(j->objects, s->batch.objects, count * s->env->shape.state_dim * sizeof *j->objects);
    return PULLARM_OK;
}

/* Fills in the samples from `at` on. */
static pullarm_status draw_chunk(const sample_request *j, size_t at, size_t count) {
    pullarm_flow_sampler *s = j->sampler;
    const pullarm_flow_samples *out = &j->out;
    const size_t width = s->env->shape.state_dim;
    PA_TRY(draw_objects(j, at, count));
    if (out->steps)
        *out->steps += s->batch.transition_count;
    if (out->states)
        memcpy(out->states + at * width, j->objects, count * width * sizeof *j->objects);
    const uint64_t allowance = pa_oracle_has_budget(&s->oracle) ? 0 : UINT64_MAX;
    if (out->log_rewards)
        PA_TRY(
            pa_oracle_ask(&s->oracle, count, j->objects, allowance, false, out->log_rewards + at));
    if (!out->log_probs)
        return PULLARM_OK;
    return pa_sampler_chances(s, &j->drawing, count, j->objects,
                              pa_rng_from(j->seed, "flow probabilities"), j->first + at, NULL,
                              out->log_probs + at, out->exact);
}

static pullarm_status sample(sample_request *j, size_t count) {
    pullarm_flow_sampler *s = j->sampler;
    const pullarm_flow_samples *out = &j->out;
    if (out->temperature != 0 && !(out->temperature >= 0.001 && out->temperature <= 1000))
        return PA_INVALID("temperature is %g; it must be in [0.001, 1000]", out->temperature);
    j->drawing.temperature = out->temperature != 0 ? out->temperature : 1;
    const pullarm_type given = pullarm_value_type(out->given);
    if (given != PULLARM_NULL && (given != PULLARM_LIST || out->given->count)) {
        double *start = j->objects + PA_SAMPLER_CHUNK * s->env->shape.state_dim;
        const pullarm_status status = read_given(s, out->given, start, &j->drawing.given);
        PA_TRY(PA_WITHIN(status, "given"));
        j->drawing.start = start;
    }
    if (out->log_probs)
        PA_TRY(pa_sampler_measure(s, NULL));
    if (out->exact)
        *out->exact = out->log_probs || s->exact.listed;
    if (out->steps)
        *out->steps = 0;
    for (size_t at = 0; at < count; at += pa_sampler_chunk(s))
        PA_TRY(draw_chunk(j, at, PA_MIN(pa_sampler_chunk(s), count - at)));
    return PULLARM_OK;
}

pullarm_status pullarm_flow_sampler_sample(pullarm_flow_sampler *sampler, uint64_t seed,
                                           uint64_t first, size_t count,
                                           const pullarm_flow_samples *samples) {
    PA_REQUIRE(sampler);
    sample_request j = {sampler, .drawing = pa_plain_drawing(sampler), .seed = seed,
                        .first = first};
    PA_TRY(PA_STRUCT_READ(j.out, samples));
    PA_TRY(PA_ALLOC(j.objects, (PA_SAMPLER_CHUNK + 1) * sampler->env->shape.state_dim));
    const pullarm_status status = sample(&j, count);
    free(j.objects);
    return status;
}
