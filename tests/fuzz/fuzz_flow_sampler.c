/* Checkpoints: what loads must be safe to sample from, train on, describe and save again. */
#include "flow/train/sampler.h"
#include "fuzzing.h"

static bool is_quick(const pullarm_flow_sampler *s) {
    return s->env->shape.max_traj_length <= 64 && s->env->shape.state_dim <= 64 &&
           pa_get_size(s->train, "batch_size") <= 64 &&
           pa_get_size(s->train, "replay_batch_size") <= 64 &&
           pa_get_size(s->train, "estimate_trajectories") <= 64 && s->max_states <= 1000;
}

static void use(pullarm_flow_sampler *s) {
    double log_rewards[2];
    double log_probs[2];
    const pullarm_flow_samples samples = {sizeof samples, .log_rewards = log_rewards,
                                          .log_probs = log_probs};
    (void)accepted(pullarm_flow_sampler_sample(s, 0, 0, 2, &samples));

    const char *path = fuzz_path("again.bin");
    pullarm_value *results = NULL;
    pa_put_integer(pa_member(s->spec, "train"), "trajectories", (int64_t)s->tally.trajectories + 2);
    (void)accepted(pullarm_flow_sampler_train(s, path, NULL));
    (void)accepted(pullarm_flow_sampler_describe(s, NULL, &results));
    pullarm_value_destroy(results);
}

void fuzz(const char *bytes, size_t length) {
    const char *path = fuzz_file("checkpoint.bin", fuzz_sealed(bytes, length), length);
    pullarm_flow_sampler *sampler = NULL;
    if (accepted(pullarm_flow_sampler_load(path, NULL, &sampler)) && is_quick(sampler))
        use(sampler);
    pullarm_flow_sampler_destroy(sampler);
}
