/* Objects that training is given: by the option `data`, and by the reward. */
#include "flow/train/sampler.h"

#include <math.h>
#include <string.h>

enum { CHUNK = 256, MOST_HELD_OUT = 2000 };

/* The first part of the reward that has examples, or NULL. */
static const pa_reward *supplier_in(const pa_reward *reward) {
    const pa_reward *found = reward->example_count ? reward : NULL;
    for (size_t i = 0; !found && i < reward->term_count; i++)
        found = supplier_in(&reward->terms[i]);
    return found;
}

/* An empty list of data turns the reward's examples down too. */
static const pa_reward *supplier_of(const pullarm_flow_sampler *s) {
    const bool declined = pa_has(s->train, "data") && pa_member(s->train, "data")->count == 0;
    return declined ? NULL : supplier_in(&s->oracle.reward);
}

bool pa_sampler_has_data(const pullarm_flow_sampler *sampler) {
    return pa_member(sampler->train, "data")->count > 0 || supplier_of(sampler);
}

static size_t held_out_count(const pullarm_flow_sampler *s) {
    const size_t count = pa_member(s->train, "data")->count;
    return pa_get_bool(s->train, "data_from_target") ? PA_MIN(count / 2, MOST_HELD_OUT) : 0;
}

/* The data's indices, those that are held out first. */
static pullarm_status split(const pullarm_flow_sampler *s, uint32_t **order) {
    const size_t count = pa_member(s->train, "data")->count;
    PA_TRY(PA_ALLOC(*order, count));
    for (size_t i = 0; i < count; i++)
        (*order)[i] = (uint32_t)i;
    pa_rng rng = pa_sampler_stream(s, "flow held out");
    pa_rng_shuffle(&rng, *order, count, held_out_count(s));
    return PULLARM_OK;
}

static pullarm_status read_text(pullarm_flow_env *env, const pullarm_value *item, double *object) {
    PA_TRY(pa_stage_read_object(&env->root, item, object + 1));
    object[0] = 1;
    pa_flow_canonicalize(env, object);
    return pa_flow_blame(env, object, pa_flow_check_reachable(env, object));
}

static pullarm_status read_object(const pullarm_flow_sampler *s, size_t index, double *object) {
    const pullarm_value *item = pa_member(s->train, "data")->items[index];
    const pullarm_status status = read_text(s->env, item, object);
    return item->line ? PA_WITHIN(status, "data, line %zu", item->line)
                      : PA_WITHIN(status, "data, object %zu", index);
}

pullarm_status pa_sampler_held_out(pullarm_flow_sampler *sampler, double **objects, size_t *count) {
    const size_t width = sampler->env->shape.state_dim;
    *count = held_out_count(sampler);
    PA_TRY(PA_ALLOC(*objects, *count * width));
    uint32_t *order;
    PA_TRY(split(sampler, &order));
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; i < *count && status == PULLARM_OK; i++)
        status = read_object(sampler, order[i], *objects + i * width);
    free(order);
    return status;
}

/* Objects that wait to be asked about together. */
typedef struct intake {
    pullarm_flow_sampler *sampler;
    double *objects;
    size_t count;
    bool held_out;
} intake;

static double *next_object(const intake *in) {
    return in->objects + in->count * in->sampler->env->shape.state_dim;
}

static pullarm_status flush(intake *in) {
    pullarm_flow_sampler *s = in->sampler;
    double logs[CHUNK];
    PA_TRY(pa_flow_replay_trim(&s->replay));
    PA_TRY(pa_oracle_ask(&s->oracle, in->count, in->objects, UINT64_MAX, true, logs));
    PA_TRY(pa_flow_replay_reserve(&s->replay, in->count));
    for (size_t i = 0; i < in->count && !in->held_out; i++) {
        const size_t place = s->oracle.places[i];
        if (isnan(logs[i]) || !pa_flow_replay_note(&s->replay, place, INFINITY, NAN))
            continue;
        const double *object = pa_set_at(&s->oracle.states, place);
        pa_sampler_meet(s, pa_conditions_find(&s->conditions, object), logs[i]);
    }
    in->count = 0;
    return PULLARM_OK;
}

static pullarm_status take_given(intake *in, const uint32_t *order,
                                 const pullarm_observer *observer) {
    pullarm_flow_sampler *s = in->sampler;
    const size_t count = pa_member(s->train, "data")->count;
    const size_t held_out = held_out_count(s);
    if (count > s->oracle.most_queries)
        return PA_INVALID("data has %zu objects, whose rewards max_queries cannot pay for", count);
    /* A mistake in the last is found before any is paid for. */
    for (size_t i = 0; i < count && s->oracle.counts; i++)
        PA_TRY(read_object(s, i, in->objects));
    for (size_t i = 0; i < count; i++) {
        in->held_out = i < held_out;
        PA_TRY(read_object(s, order[i], next_object(in)));
        if (++in->count < CHUNK && i + 1 != held_out)
            continue;
        PA_TRY(pa_progress(observer, "rewarding the data", i, count));
        PA_TRY(flush(in));
    }
    return flush(in);
}

/* An example is written over a random object, which supplies the other stages. Where rewards are
 * counted, examples take no more queries than training might. */
static pullarm_status take_supplied(intake *in, const pa_reward *supplier) {
    pullarm_flow_sampler *s = in->sampler;
    pullarm_flow_env *env = s->env;
    const uint64_t affordable =
        PA_MIN(pa_get_size(s->train, "trajectories"),
               (s->oracle.most_queries - PA_MIN(s->oracle.queries, s->oracle.most_queries)) / 2);
    const size_t all = supplier->example_count;
    const size_t count = s->oracle.counts ? PA_MIN(all, affordable) : all;
    const pa_rng stream = pa_sampler_stream(s, "flow examples");
    for (size_t i = 0; i < count; i++) {
        double *object = next_object(in);
        PA_TRY(pa_flow_walk(env, pa_rng_at(stream, i), object, &(uint64_t){0}));
        if (!supplier->type->example(supplier, i * all / count, object))
            continue;
        const pullarm_status status = pa_flow_check_reachable(env, object);
        PA_TRY(status == PULLARM_INVALID ? PULLARM_OK : status);
        if (status == PULLARM_OK && ++in->count == CHUNK)
            PA_TRY(flush(in));
    }
    return flush(in);
}

pullarm_status pa_sampler_take_data(pullarm_flow_sampler *sampler,
                                    const pullarm_observer *observer) {
    if (!pa_sampler_has_data(sampler))
        return PULLARM_OK;
    intake in = {.sampler = sampler};
    uint32_t *order = NULL;
    pullarm_status status = PA_ALLOC(in.objects, CHUNK * sampler->env->shape.state_dim);
    if (status == PULLARM_OK)
        status = split(sampler, &order);
    if (status == PULLARM_OK)
        status = take_given(&in, order, observer);
    in.held_out = false;
    if (status == PULLARM_OK && supplier_of(sampler))
        status = take_supplied(&in, supplier_of(sampler));
    PA_FREE_ALL(in.objects, order);
    return status;
}
