/* A policy and a loss of the user's, as C callbacks. */
#include "pullarm/flow_custom.h"
#include "pullarm/flow_sampler.h"
#include "support/flow_testing.h"

enum { INPUTS = 8, OUTPUTS = 2 };

/* Linear in the one-hots of two Grids of four cells. */
typedef struct linear_policy {
    float weights[INPUTS][OUTPUTS];
} linear_policy;

static pullarm_status serve(void *user, pullarm_flow_request *request) {
    linear_policy *policy = user;
    if (request->task == PULLARM_FLOW_SAVE) {
        request->bytes = user;
        request->length = sizeof *policy;
    } else if (request->task == PULLARM_FLOW_LOAD) {
        assert_int_equal(request->length, sizeof *policy);
        memcpy(policy, request->bytes, sizeof *policy);
    } else {
        assert_int_equal(request->input_dim, INPUTS);
        assert_int_equal(request->output_dim, OUTPUTS);
    }
    for (size_t at = 0; at < request->count * OUTPUTS; at++) {
        const float *input = request->inputs + at / OUTPUTS * INPUTS;
        float sum = 0;
        for (size_t i = 0; i < INPUTS; i++) {
            float *weight = &policy->weights[i][at % OUTPUTS];
            sum += input[i] * *weight;
            if (request->task == PULLARM_FLOW_LEARN)
                *weight -= (float)request->rate * input[i] * request->outputs[at];
        }
        if (request->task == PULLARM_FLOW_OUTPUTS)
            request->outputs[at] = sum;
    }
    return PULLARM_OK;
}

static pullarm_status balance(void *user, const pullarm_flow_lesson *lesson) {
    (void)user;
    *lesson->loss = 0;
    for (size_t i = 0; i < lesson->count; i++) {
        double *forward = lesson->log_pf + i * lesson->steps;
        double *backward = lesson->log_pb + i * lesson->steps;
        double residual = lesson->log_z[i] - lesson->log_rewards[i];
        for (size_t t = 0; t < lesson->lengths[i]; t++)
            residual += forward[t] - backward[t];
        *lesson->loss += residual * residual / (double)lesson->count;
        lesson->log_z[i] = 2 * residual / (double)lesson->count;
        for (size_t t = 0; t < lesson->lengths[i]; t++) {
            forward[t] = lesson->log_z[i];
            backward[t] = -lesson->log_z[i];
        }
    }
    return PULLARM_OK;
}

static pullarm_value *spec_with(linear_policy *policy) {
    pullarm_value *spec = NULL;
    assert_ok(pullarm_value_parse(
        "{env: {type: Stack, subenvs: [{type: Grid, n_dim: 1, length: 4},"
        "                              {type: Grid, n_dim: 1, length: 4}]},"
        " reward: uniform,"
        " train: {loss: function, backward: uniform, trajectories: 4000, learning_rate: 0.3}}",
        &spec));
    pullarm_value *train = pa_member(spec, "train");
    assert_ok(pullarm_value_set_callback(train, "policy", (pullarm_function)serve, policy));
    assert_ok(pullarm_value_set_callback(train, "loss_function", (pullarm_function)balance, NULL));
    return spec;
}

TEST(they_train_and_the_policy_is_restored_from_the_checkpoint) {
    linear_policy policies[2] = {0};
    pullarm_value *specs[] = {spec_with(&policies[0]), spec_with(&policies[1])};
    pullarm_flow_sampler *samplers[2] = {NULL};
    pullarm_value *results = NULL;
    const char *path = scratch_path("own.bin");
    assert_ok(pullarm_flow_sampler_create(specs[0], &samplers[0]));
    assert_ok(pullarm_flow_sampler_train(samplers[0], path, NULL));
    assert_invalid(pullarm_flow_sampler_load(path, NULL, &samplers[1]), "a policy of your own");
    assert_ok(pullarm_flow_sampler_load(path, specs[1], &samplers[1]));
    assert_memory_equal(&policies[0], &policies[1], sizeof *policies);
    assert_ok(pullarm_flow_sampler_describe(samplers[1], NULL, &results));
    assert_close(pa_get_real(results, "tv"), 0, 0.1);
    assert_close(pa_get_real(results, "log_z"), log(16), 0.1);
    pullarm_value_destroy(results);
    for (size_t i = 0; i < 2; i++) {
        pullarm_flow_sampler_destroy(samplers[i]);
        pullarm_value_destroy(specs[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_train_and_the_policy_is_restored_from_the_checkpoint)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
