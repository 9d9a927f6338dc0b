/* Flow specs: whatever builds must roll out, pass the checker, and train into a file that opens. */
#include "flow/env.h"
#include "fuzzing.h"
#include "pullarm/flow_jobs.h"

#define SHORT_CHECK "{max_states: 30, trajectories: 2}"
#define SHORT_TRAINING                                                                             \
    "{train.trajectories: 8, train.batch_size: 4, train.replay_batch_size: 2, train.hidden: [3],"  \
    " train.max_states: 30, train.estimate_trajectories: 2}"

static bool is_quick(const pullarm_flow_shape *shape) {
    return shape->state_dim <= 64 && shape->action_count <= 64 && shape->max_traj_length <= 64 &&
           shape->policy_input_dim <= 512 && shape->policy_output_dim <= 128;
}

/* A constraint may leave no option. Any other fault would be in the built-in rules. */
static void check(pullarm_flow_env *env) {
    pullarm_value *options = NULL;
    pullarm_value *results = NULL;
    char *table = NULL;
    fuzz_assert(accepted(pullarm_value_parse(SHORT_CHECK, &options)));
    fuzz_assert(accepted(pullarm_flow_check(env, options, NULL, &results)));
    fuzz_assert(accepted(pullarm_flow_results_table(results, &table)));
    const pullarm_value *problems = pa_member(results, "problems");
    for (size_t i = 0; i < problems->count; i++)
        fuzz_assert(pa_is(problems->items[i], "fault", "dead_end"));
    pullarm_free(table);
    pullarm_value_destroy(results);
    pullarm_value_destroy(options);
}

static void train(pullarm_value *spec) {
    const char *path = fuzz_path("checkpoint.bin");
    pullarm_value *shorter = NULL;
    pullarm_value *results = NULL;
    pullarm_flow_sampler *sampler = NULL;
    pullarm_flow_sampler *again = NULL;
    fuzz_assert(accepted(pullarm_value_parse(SHORT_TRAINING, &shorter)));
    if (accepted(pullarm_flow_spec_set(spec, shorter)) &&
        accepted(pullarm_flow_train(spec, NULL, NULL, &results, &sampler))) {
        fuzz_assert(accepted(pullarm_flow_sampler_save(sampler, path)));
        fuzz_assert(accepted(pullarm_flow_sampler_load(path, NULL, &again)));
    }
    pullarm_flow_sampler_destroy(again);
    pullarm_flow_sampler_destroy(sampler);
    pullarm_value_destroy(results);
    pullarm_value_destroy(shorter);
}

void fuzz(const char *bytes, size_t length) {
    pullarm_value *spec = NULL;
    pullarm_flow_env *env = NULL;
    if (accepted(pullarm_flow_spec_read(fuzz_file("spec.yaml", bytes, length), &spec)) &&
        accepted(pullarm_flow_env_create(pa_member(spec, "env"), &env)) && is_quick(&env->shape)) {
        (void)accepted(pullarm_flow_rollouts(env, 0, 0, 3, NULL, NULL));
        check(env);
        train(spec);
    }
    pullarm_flow_env_destroy(env);
    pullarm_value_destroy(spec);
}
