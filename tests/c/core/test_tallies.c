/* The policies without features against their formulas. */
#include "pullarm/policy.h"
#include "support/testing.h"

enum { ARMS = 3 };
static const pullarm_contexts context = {.size = sizeof context, .count = 1, .arms = ARMS};

/* Arm 0 has paid 0.2 and 0.6, arm 1 has paid 0.9, and arm 2 is untried. */
static void ask(const char *name, const char *options, double *scores, double *probabilities) {
    pullarm_policy *policy = NULL;
    assert_ok(pullarm_policy_create(name, seeded(parsed("%s", options)), &policy));
    for (size_t i = 0; i < 3; i++) {
        const pullarm_feedback feedback = {.size = sizeof feedback,
                                           .arms = (uint32_t[]){0, 0, 1} + i,
                                           .rewards = (double[]){0.2, 0.6, 0.9} + i};
        assert_ok(pullarm_policy_learn(policy, &context, &feedback));
    }
    const pullarm_choices query = {
        .size = sizeof query, .scores = scores, .probabilities = probabilities};
    assert_ok(pullarm_policy_choose(policy, &context, &query));
    pullarm_policy_destroy(policy);
}

TEST(scores_follow_the_formulas) {
    double scores[ARMS] = {0};
    double chances[ARMS] = {0};
    ask("epsilon_greedy", "{epsilon: 0.9}", scores, chances);
    assert_close(scores[0], 0.4, 1e-12);
    assert_close(chances[2], 1, 0);
    ask("ucb1", "{}", scores, chances);
    assert_close(scores[0], 0.4 + sqrt(2 * log(3) / 2), 1e-12);
    assert_close(chances[2], 1, 0);

    const double variance = 1 / (12 + 2 / 0.09);
    const double mean = variance * (6 + 0.8 / 0.09);
    ask("horizon_bonus", "{}", scores, NULL);
    assert_close(scores[0], mean + 0.6 * sqrt(variance * log(97 * variance / 0.09)), 1e-12);
    ask("horizon_bonus", "{horizon: 2}", scores, NULL);
    assert_close(scores[0], mean, 1e-12);
}

TEST(without_noise_one_pull_settles_an_arm) {
    double chances[ARMS] = {0};
    ask("thompson", "{noise_std: 0}", NULL, chances);
    assert_close(chances[0], 0, 1e-6);
    assert_close(chances[2], 0.5 * erfc(0.4 * sqrt(12) / sqrt(2)), 1e-6);
}

int main(void) {
    require_instruction_set();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scores_follow_the_formulas),
        cmocka_unit_test(without_noise_one_pull_settles_an_arm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
