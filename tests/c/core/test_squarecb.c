/* SquareCB's probabilities against their formula, and its learner against known truths. */
#include "support/world.h"

static const world_form shared = {"shared", 4, 3, 0, false, false};

static pullarm_policy *create(const char *options) {
    pullarm_policy *policy = NULL;
    assert_ok(pullarm_policy_create("squarecb", seeded(parsed("{%s}", options)), &policy));
    return policy;
}

static void ask(pullarm_policy *policy, const pullarm_contexts *contexts, double *probabilities) {
    const pullarm_choices query = {.size = sizeof query, .probabilities = probabilities};
    assert_ok(pullarm_policy_choose(policy, contexts, &query));
}

TEST(probabilities_follow_the_formula) {
    pullarm_policy *policy = create("gamma_scale: 3, gamma_exponent: 0.25");
    pullarm_contexts contexts = {.size = sizeof contexts, .count = 1, .arms = 4};
    double p[4];
    ask(policy, &contexts, p);
    for (size_t arm = 0; arm < 4; arm++)
        assert_close(p[arm], 0.25, 1e-15);
    const double rewards[] = {1, 6, 3, 2};
    for (uint32_t round = 0; round < 80; round++)
        learn_one(policy, &contexts, round % 4, rewards[round % 4]);
    double *theta = NULL;
    size_t count = 0;
    assert_ok(pullarm_policy_inspect(policy, "theta", &theta, &count));
    assert_int_equal(count, 8);
    double y[4];
    for (size_t arm = 0; arm < 4; arm++) {
        y[arm] = theta[2 * arm] + theta[2 * arm + 1];
        assert_close(y[arm], rewards[arm], 0.05);
    }
    pullarm_free(theta);

    /* γ = 3 · 81^¼, and the rewards span 5. The mask hides the best arm. */
    contexts.eligible = (uint8_t[]){1, 0, 1, 1};
    ask(policy, &contexts, p);
    assert_close(p[0], 1 / (3 + 9 * (y[2] - y[0]) / 5), 1e-12);
    assert_close(p[1], 0, 0);
    assert_close(p[3], 1 / (3 + 9 * (y[2] - y[3]) / 5), 1e-12);
    assert_close(p[2], 1 - p[0] - p[3], 1e-12);
    pullarm_policy_destroy(policy);
}

TEST(the_units_of_features_and_rewards_make_no_difference) {
    pullarm_policy *plain = create("");
    pullarm_policy *odd = create("");
    const float units[] = {0x1p-90F, 1, 0x1p90F};
    for (uint32_t number = 0; number < 200; number++) {
        world_round round;
        double p[2][4];
        world_draw(&shared, number, &round);
        ask(plain, &round.contexts, p[0]);
        learn_one(plain, &round.contexts, number % 4, round.rewards[number % 4]);
        for (size_t i = 0; i < 3; i++)
            round.shared.values[i] *= units[i];
        ask(odd, &round.contexts, p[1]);
        learn_one(odd, &round.contexts, number % 4, 1e20 * (round.rewards[number % 4] - 500));
        for (size_t arm = 0; arm < 4; arm++)
            assert_close(p[1][arm], p[0][arm], 1e-9);
    }
    pullarm_policy_destroy(plain);
    pullarm_policy_destroy(odd);
}

TEST(it_learns_linear_rewards_in_every_form) {
    static const world_form forms[] = {{"shared", 4, 3, 0, false, false},
                                       {"rows", 5, 0, 4, false, true},
                                       {"product", 4, 2, 3, true, false}};
    for (size_t f = 0; f < PA_COUNT(forms); f++) {
        pullarm_policy *policy = create("");
        pullarm_policy *uniform = create("gamma_scale: 0");
        double regret = 0;
        double uniform_regret = 0;
        world_play(&forms[f], policy, 0, 2000, &regret);
        world_play(&forms[f], uniform, 0, 2000, &uniform_regret);
        assert_true(regret < 0.3 * uniform_regret);
        pullarm_policy_destroy(policy);
        pullarm_policy_destroy(uniform);
    }
}

/* Dense rows take a route of their own, in blocks. Some of these lie far beyond the usual size. */
TEST(dense_and_sparse_rows_give_the_same_probabilities) {
    enum { ARMS = 301, WIDTH = 3, CELLS = ARMS * WIDTH };
    float rows[CELLS];
    uint32_t columns[CELLS];
    size_t starts[ARMS + 1];
    pa_rng rng = pa_rng_from(0, "rows");
    for (size_t i = 0; i < CELLS; i++) {
        rows[i] = i % 7 ? (float)pow(pa_rng_normal(&rng), 3) : 0;
        columns[i] = (uint32_t)(i % WIDTH);
    }
    for (size_t arm = 0; arm <= ARMS; arm++)
        starts[arm] = arm * WIDTH;
    for (int product = 0; product < 2; product++) {
        pullarm_policy *policy = create("");
        for (uint32_t round = 0; round < 60; round++) {
            const float user[] = {(float)pa_rng_normal(&rng), (float)(round % 3) - 1};
            pullarm_contexts contexts = {.size = sizeof contexts,
                                         .count = 1,
                                         .arms = ARMS,
                                         .shared = {2, user, NULL, NULL},
                                         .per_arm = {WIDTH, rows, NULL, NULL},
                                         .product = product};
            double p[2][ARMS];
            ask(policy, &contexts, p[0]);
            contexts.per_arm = (pullarm_matrix){WIDTH, rows, columns, starts};
            ask(policy, &contexts, p[1]);
            for (size_t arm = 0; arm < ARMS; arm++)
                assert_close(p[0][arm], p[1][arm], 1e-6);
            learn_one(policy, &contexts, round, pa_rng_normal(&rng));
        }
        pullarm_policy_destroy(policy);
    }
}

TEST(no_step_size_overshoots_the_reward) {
    pullarm_policy *policy = create("step_size: 1e6");
    const pullarm_contexts contexts = {.size = sizeof contexts, .count = 1, .arms = 2};
    learn_one(policy, &contexts, 0, 0);
    learn_one(policy, &contexts, 1, 1);
    double *theta = NULL;
    size_t count = 0;
    assert_ok(pullarm_policy_inspect(policy, "theta", &theta, &count));
    assert_close(theta[2] + theta[3], 1, 1e-5);
    pullarm_free(theta);
    pullarm_policy_destroy(policy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(probabilities_follow_the_formula),
        cmocka_unit_test(the_units_of_features_and_rewards_make_no_difference),
        cmocka_unit_test(it_learns_linear_rewards_in_every_form),
        cmocka_unit_test(dense_and_sparse_rows_give_the_same_probabilities),
        cmocka_unit_test(no_step_size_overshoots_the_reward),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
