/* Building a sampler from its spec. */
#include "flow/train/sampler.h"

#include "base/file.h"

#include <math.h>
#include <string.h>

enum { MOST_RANKED = 100000 };

static bool has_many_objects(const pullarm_flow_sampler *s) {
    return s->size.log_objects > log(1e4);
}

/* Builds the environment and the loss, and spells out each one's defaults. */
static pullarm_status read_spec(pullarm_flow_sampler *s, const pullarm_value *spec) {
    PA_TRY(pa_flow_spec_check(spec));
    if (!pa_has(spec, "reward"))
        return PA_INVALID(
            "the spec's reward is missing; training needs one, as in reward: uniform");
    s->spec = pa_value_new(PULLARM_MAP);
    PA_TRY(pullarm_flow_env_create(pa_member(spec, "env"), &s->env));
    pa_stage_spec(&s->env->root, pa_put_new(s->spec, "env", PULLARM_MAP));
    pa_put_new(s->spec, "reward", PULLARM_MAP);
    PA_TRY(pa_flow_measure_size(s->env, &s->size));
    pullarm_value *train;
    PA_TRY(pa_flow_options_resolve(pa_member(spec, "train"), s->implied, s->env,
                                   has_many_objects(s), &train));
    s->train = pa_put(s->spec, "train", train);
    PA_TRY(pa_value_status(s->spec));
    if (pa_find_string(train, "data"))
        return PA_INVALID("data names a file, so it needs pullarm_flow_read_files");
    if (pa_get_bool(train, "data_from_target") && pa_member(train, "data")->count < 2)
        return PA_INVALID("data_from_target needs data, of two objects or more");
    PA_TRY(pa_loss_find(s->env, train, &s->loss));
    pa_put_string(train, "loss", s->loss->component.name);
    return pa_value_status(s->spec);
}

static pullarm_status build_memory(pullarm_flow_sampler *s, const pullarm_value *reward) {
    PA_TRY(pa_conditions_init(&s->conditions, s->env, pa_member(s->train, "condition")));
    const size_t count = s->conditions.count;
    const size_t room = PA_MAX(PA_MIN(pa_get_size(s->train, "best_count"), MOST_RANKED / count),
                               (pa_get_size(s->train, "replay_size") + count - 1) / count);
    PA_TRY(pa_oracle_init(&s->oracle, s->env, reward, s->train, 2 * count * room));
    pa_reward_spec(&s->oracle.reward, pa_member(s->spec, "reward"));
    PA_TRY(pa_value_status(s->spec));
    return pa_flow_replay_init(&s->replay, &s->oracle, &s->conditions, room);
}

static pullarm_status build(pullarm_flow_sampler *s, const pullarm_value *spec,
                            const pullarm_value *implied) {
    PA_TRY(pa_isa_check());
    s->implied = pa_value_new(PULLARM_MAP);
    pa_put_all(s->implied, implied);
    PA_TRY(pa_value_status(s->implied));
    PA_TRY(read_spec(s, spec));
    PA_TRY(build_memory(s, pa_member(spec, "reward")));
    s->has_own_code =
        pa_flow_has_functions(s->env->root.options) || pa_reward_is_costly(&s->oracle.reward);
    s->max_states = pa_graph_limit(s->train, s->has_own_code);
    s->modes.width = 1;
    s->annealing.exponent = pa_get_real(s->train, "anneal") > 0 ? 0 : 1;
    s->annealing.depth = pa_floor_depth(s->env, s->size);
    s->lesson = (pa_lesson){
        &s->batch,
        &s->oracle,
        &s->annealing,
        s->conditions.targets,
        .huber = pa_has(s->train, "huber") ? pa_get_real(s->train, "huber") : INFINITY,
        .log_z_off_policy = pa_get_bool(s->train, "log_z_off_policy"),
        .function = pa_member(s->train, "loss_function"),
        .lambda = pa_get_real(s->train, "subtb_lambda"),
    };
    PA_TRY(pa_flow_model_init(&s->model, s->env, s->train, s->loss, has_many_objects(s)));
    pa_batch_init(&s->batch, &s->model);
    return pa_adam_init(&s->adam, &s->model.network);
}

static pullarm_status keep_if_built(pullarm_status status, pullarm_flow_sampler **sampler) {
    if (status) {
        pullarm_flow_sampler_destroy(*sampler);
        *sampler = NULL;
    }
    return status;
}

pullarm_status pa_sampler_build(const pullarm_value *spec, const pullarm_value *implied,
                                pullarm_flow_sampler **sampler) {
    PA_TRY(PA_ALLOC(*sampler, 1));
    return keep_if_built(build(*sampler, spec, implied), sampler);
}

/* The options that shape the network are the other sampler's, and may not be named otherwise. */
static pullarm_status inherit(const pullarm_flow_sampler *other, const pullarm_value *spec,
                              pullarm_flow_sampler **sampler) {
    static const char *const shaping[] = {"loss", "state_flow", "hidden", "stage_weights",
                                          "backward"};
    pullarm_value *implied = pa_value_new(PULLARM_MAP);
    for (size_t i = 0; i < PA_COUNT(shaping); i++)
        pa_put_copy(implied, shaping[i], pa_member(other->train, shaping[i]));
    pa_put_real(implied, "anneal", 0); /* an exponent of 0 would undo what it has learned */
    pullarm_status status = pa_value_status(implied);
    if (status == PULLARM_OK)
        status = pa_sampler_build(spec, implied, sampler);
    pullarm_value_destroy(implied);
    PA_TRY(status);
    for (size_t i = 0; i < PA_COUNT(shaping); i++)
        if (pa_value_hash(pa_member(other->train, shaping[i]), 0) !=
            pa_value_hash(pa_member((*sampler)->train, shaping[i]), 0))
            return PA_INVALID("init was trained with another `%s`; leave that option out",
                              shaping[i]);
    pa_network *network = &(*sampler)->model.network;
    memcpy(network->parameters, other->model.network.parameters, network->size * sizeof(float));
    return PULLARM_OK;
}

pullarm_status pullarm_flow_sampler_create(const pullarm_value *spec,
                                           pullarm_flow_sampler **sampler) {
    PA_REQUIRE(sampler);
    *sampler = NULL;
    const char *init = pa_find_string(pa_member(spec, "train"), "init");
    if (!init)
        return pa_sampler_build(spec, NULL, sampler);
    char checkpoint[PA_PATH_SIZE];
    PA_TRY(pa_path_join(checkpoint, init, "checkpoint.bin"));
    pullarm_flow_sampler *other;
    pullarm_status status =
        pa_sampler_load_weights(pa_is_folder(init) ? checkpoint : init, spec, &other);
    PA_TRY(PA_WITHIN(status, "init"));
    status = inherit(other, spec, sampler);
    pullarm_flow_sampler_destroy(other);
    return keep_if_built(status, sampler);
}

void pullarm_flow_sampler_destroy(pullarm_flow_sampler *sampler) {
    if (!sampler)
        return;
    pa_set_free(&sampler->modes);
    pa_flow_replay_free(&sampler->replay);
    pa_conditions_free(&sampler->conditions);
    pa_adam_free(&sampler->adam);
    pa_exact_free(&sampler->exact);
    pa_parents_free(&sampler->lesson.parents);
    pa_batch_free(&sampler->batch);
    pa_flow_model_free(&sampler->model);
    pa_oracle_free(&sampler->oracle);
    pullarm_flow_env_destroy(sampler->env);
    pullarm_value_destroy(sampler->spec);
    pullarm_value_destroy(sampler->implied);
    PA_FREE_ALL(sampler->lesson.numbers, sampler->lesson.indices, sampler->spare, sampler->curve,
                sampler->probes.steps, sampler->probes.inputs, sampler);
}

pullarm_flow_env *pullarm_flow_sampler_env(const pullarm_flow_sampler *sampler) {
    return sampler ? sampler->env : NULL;
}

pullarm_status pa_sampler_measure(pullarm_flow_sampler *sampler, const pullarm_observer *observer) {
    PA_TRY(pa_exact_list(&sampler->exact, &sampler->conditions, sampler->max_states, observer));
    if (!sampler->exact.listed || sampler->measured_at == sampler->tally.iterations + 1)
        return PULLARM_OK;
    PA_TRY(pa_exact_measure(&sampler->exact, &sampler->batch));
    sampler->measured_at = sampler->tally.iterations + 1;
    return PULLARM_OK;
}
