/* A policy's whole life, with each allocation failing in turn. */
#include "pullarm/record.h"
#include "support/starving.h"
#include "support/world.h"

typedef struct life {
    const char *name;
    const pullarm_value *options;
    world_form form;
} life;

static pullarm_status play(pullarm_policy *policy, const pullarm_contexts *contexts,
                           const double *rewards) {
    uint32_t arm;
    PA_TRY(pullarm_policy_choose(
        policy, contexts, &(pullarm_choices){.size = sizeof(pullarm_choices), .arms = &arm}));
    const pullarm_feedback feedback = {sizeof feedback, &arm, &rewards[arm], .anticipated = true};
    PA_TRY(pullarm_policy_anticipate(policy, contexts, &feedback));
    return pullarm_policy_learn(policy, contexts, &feedback);
}

/* Saves and loads the policy, and answers with a hash of its bytes. */
static pullarm_status reload(pullarm_policy **policy, uint64_t *answer) {
    char *bytes;
    size_t length;
    PA_TRY(pullarm_policy_serialize(*policy, &bytes, &length));
    *answer = pa_hash(bytes, length, 0);
    pullarm_policy_destroy(*policy);
    const pullarm_status status = pullarm_policy_deserialize(bytes, length, policy);
    pullarm_free(bytes);
    return status ? status : pullarm_policy_resume(*policy);
}

static pullarm_status live(const life *own, pullarm_policy **policy, uint64_t *answer) {
    PA_TRY(pullarm_policy_create(own->name, own->options, policy));
    world_round round;
    for (size_t number = 0; number < 5; number++) {
        world_draw(&own->form, number, &round);
        PA_TRY(play(*policy, &round.contexts, round.rewards));
    }
    PA_TRY(pullarm_policy_add_arms(*policy, 9));
    PA_TRY(pullarm_policy_retire_arm(*policy, 1));
    return reload(policy, answer);
}

static pullarm_status live_once(const void *input, uint64_t *answer) {
    pullarm_policy *policy = NULL;
    const pullarm_status status = live(input, &policy, answer);
    pullarm_policy_destroy(policy);
    return status;
}

TEST(every_family_of_models) {
    const world_form shared = {"shared", 2, 3, 0, false, false};
    const world_form wide = {"wide", 2, 40, 0, false, true};
    const world_form product = {"product", 3, 2, 2, true, false};
    life lives[] = {
        {"auto", parsed("{trees: 2}"), shared},
        {"glm", NULL, product},
        {"lin_ucb", parsed("{scale: standard}"), wide},
        {"lin_ucb", NULL, product},
        {"lin_ts", NULL, product},
        {"approx_lin_ucb", NULL, shared},
        {"neural_ucb", parsed("{network: [3], warm_start: false}"), shared},
        {"neural_linear", parsed("{network: [3], n_embedding_size: 2}"), shared},
        {"squarecb", NULL, product},
        {"thompson", NULL, shared},
    };
    for (size_t i = 0; i < PA_COUNT(lives); i++)
        lives[i].options = seeded(lives[i].options);
    for (size_t i = 0; i < PA_COUNT(lives); i++)
        fail_each_allocation(live_once, &lives[i]);
}

static pullarm_status serve(pullarm_policy **policy, uint64_t *answer) {
    const char *const names[] = {"visits", "device", "seen", "note"};
    const char *const cells[] = {"3", "phone", "2024-02-03", "came back"};
    const pullarm_records row = {sizeof row, 1, PA_COUNT(names), names, cells, NULL};
    const pullarm_contexts *contexts;
    PA_TRY(pullarm_policy_add_named_arm(*policy, "letter"));
    PA_TRY(pullarm_policy_encode(*policy, &row, &contexts));
    PA_TRY(play(*policy, contexts, (double[]){1, 0, 1, 0}));
    return reload(policy, answer);
}

static pullarm_status serve_once(const void *path, uint64_t *answer) {
    pullarm_policy *policy = NULL;
    PA_TRY(pullarm_policy_load(path, &policy));
    pullarm_policy_resume(policy);
    const pullarm_status status = serve(&policy, answer);
    pullarm_policy_destroy(policy);
    return status;
}

TEST(a_policy_from_a_table) {
    fail_each_allocation(serve_once, source_path("tests/fixtures/table-policy-1.bin"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_family_of_models),
        cmocka_unit_test(a_policy_from_a_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
