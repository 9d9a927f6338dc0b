/* auto, glm, forest and kernel as policies. */
#include "support/world.h"

static pullarm_policy *create(const char *name, const char *options) {
    pullarm_policy *policy = NULL;
    assert_ok(pullarm_policy_create(name, seeded(parsed("{%s}", options)), &policy));
    return policy;
}

/* Two arms, of which the second pays where two features agree in sign: no line tells them apart. */
typedef struct puzzle {
    size_t width; /* the other features are 0 */
    float feature_unit;
    double reward_unit, reward_origin, noise;
} puzzle;

static const puzzle plain = {2, 1, 1, 0, 0};

static size_t mistakes_in(puzzle p, pullarm_policy *policy, size_t first, size_t last) {
    const uint32_t columns[] = {0, (uint32_t)p.width - 1};
    const size_t starts[] = {0, 2};
    size_t mistakes = 0;
    for (size_t round = first; round < last; round++) {
        pa_rng rng = pa_rng_at(pa_rng_from(0, "puzzle"), round);
        float x[2];
        for (size_t j = 0; j < 2; j++)
            x[j] = p.feature_unit * (float)(2 * pa_rng_uniform(&rng) - 1);
        const pullarm_contexts context = {
            .size = sizeof context, .count = 1, .arms = 2, .shared = {p.width, x, columns, starts}};
        const uint32_t arm = choose_one(policy, &context);
        const bool right = arm == ((x[0] > 0) == (x[1] > 0));
        const double reward = right + p.noise * pa_rng_normal(&rng);
        learn_one(policy, &context, arm, p.reward_origin + p.reward_unit * reward);
        mistakes += !right;
    }
    return mistakes;
}

TEST(they_learn_what_no_line_can_at_any_scale) {
    const puzzle puzzles[] = {
        plain,
        {2, 1e38F, 1e29, -5e29, 0},
        {2, 1e-30F, 1e-25, 0, 0.1},
        {2, 1, 0.01, 1e9, 0.1},
        {5000, 1, 1, 0, 0},
    };
    const char *const names[] = {"auto", "forest", "kernel"};
    for (size_t n = 0; n < PA_COUNT(names); n++)
        for (size_t p = 0; p < PA_COUNT(puzzles); p++) {
            pullarm_policy *policy = create(names[n], "");
            mistakes_in(puzzles[p], policy, 0, 200);
            const size_t mistakes = mistakes_in(puzzles[p], policy, 200, 300);
            if (mistakes > 15) /* a line makes 50 */
                fail_at(__FILE__, __LINE__, "%s, puzzle %zu: %zu mistakes", names[n], p, mistakes);
            pullarm_policy_destroy(policy);
        }
}

TEST(wild_rewards_features_and_weights_leave_the_scores_finite) {
    const float features[] = {0, 1, -3e38F, 3e38F, 1e-44F, -2.5F};
    const double rewards[] = {0, 1, 1e-300, -1e30, 1e30, 0.5};
    const double weights[] = {1, 1, 1e-90, 1e15, 0.01, 1};
    for (size_t trial = 0; trial < 12; trial++) {
        pa_rng rng = pa_rng_from(trial, "wild");
        pullarm_policy *policy = create("auto", "memory: 64");
        const size_t width = trial % 3 ? 3 : 600;
        float x[600] = {0};
        for (size_t round = 0; round < 100; round++) {
            const size_t kinds = round < 10 * trial ? 2 : PA_COUNT(features); /* calm at first */
            for (size_t j = 0; j < PA_MIN(width, 60); j++)
                x[j] = features[pa_rng_below(&rng, kinds)];
            const pullarm_contexts context = {.size = sizeof context,
                                              .count = 1,
                                              .arms = 3,
                                              .shared.width = width,
                                              .shared.values = x};
            const uint32_t arm = choose_one(policy, &context); /* fails on a score that is not */
            const pullarm_feedback feedback = {.size = sizeof feedback,
                                               .arms = &arm,
                                               .rewards = &rewards[pa_rng_below(&rng, kinds)],
                                               .weights = &weights[pa_rng_below(&rng, kinds)]};
            assert_ok(pullarm_policy_learn(policy, &context, &feedback));
        }
        pullarm_policy_destroy(policy);
    }
}

static size_t reload(pullarm_policy **policy) {
    char *bytes = NULL;
    size_t length = 0;
    assert_ok(pullarm_policy_serialize(*policy, &bytes, &length));
    pullarm_policy_destroy(*policy);
    assert_ok(pullarm_policy_deserialize(bytes, length, policy));
    assert_ok(pullarm_policy_resume(*policy));
    pullarm_free(bytes);
    return length;
}

static double first_score(pullarm_policy *policy, float a, float b) {
    double scores[2] = {0};
    const pullarm_contexts context = {.size = sizeof context,
                                      .count = 1,
                                      .arms = 2,
                                      .shared.width = 2,
                                      .shared.values = (float[]){a, b}};
    const pullarm_choices query = {.size = sizeof query, .scores = scores};
    assert_ok(pullarm_policy_choose(policy, &context, &query));
    return scores[0];
}

TEST(memory_is_bounded_and_a_thinned_policy_loads_exactly) {
    const puzzle noisy = {2, 1, 1, 0, 0.1};
    pullarm_policy *straight = create("auto", "memory: 128");
    pullarm_policy *reloaded = create("auto", "memory: 128");
    for (size_t round = 0; round < 1650; round += 550) {
        const size_t mistakes = mistakes_in(noisy, straight, round, round + 550);
        assert_int_equal(mistakes_in(noisy, reloaded, round, round + 550), mistakes);
        const size_t bytes = reload(&reloaded);
        assert_true(round == 0 || mistakes < 55);
        assert_in_range(bytes, 1, 128 * 1280 + 16384); /* a row's nodes and points, and the rest */
        assert_close(first_score(reloaded, 0.1F, 0.3F), first_score(straight, 0.1F, 0.3F), 0);
    }
    pullarm_policy_destroy(straight);
    pullarm_policy_destroy(reloaded);
}

TEST(a_policy_saved_in_any_format_still_knows_the_puzzle) {
    const char *const paths[] = {"tests/fixtures/auto-policy-1.bin",
                                 "tests/fixtures/auto-policy-2.bin"};
    for (size_t i = 0; i < PA_COUNT(paths); i++) {
        pullarm_policy *policy = NULL;
        assert_ok(pullarm_policy_load(source_path(paths[i]), &policy));
        assert_ok(pullarm_policy_resume(policy));
        assert_true(first_score(policy, -0.5F, 0.5F) > 0.8 &&
                    first_score(policy, 0.5F, 0.5F) < 0.3);
        pullarm_policy_destroy(policy);
    }
}

/* The models are laid out for the arms that they began with. */
TEST(a_policy_that_gained_many_arms_loads_exactly) {
    const world_form form = {"wide", 2, 40, 0, false, false};
    pullarm_policy *policy = create("auto", "");
    world_play(&form, policy, 0, 50, NULL);
    assert_ok(pullarm_policy_add_arms(policy, 3000));
    world_round round;
    world_draw(&form, 50, &round);
    round.contexts.arm_ids = (uint32_t[]){1, 3001};
    learn_one(policy, &round.contexts, 1, 0.5);
    double before[4];
    double after[4];
    assert_ok(pullarm_policy_predict(policy, &round.contexts, before, before + 2));
    reload(&policy);
    assert_ok(pullarm_policy_predict(policy, &round.contexts, after, after + 2));
    assert_memory_equal(before, after, sizeof before);
    pullarm_policy_destroy(policy);
}

TEST(rare_clicks_go_to_the_better_arm) {
    const pullarm_contexts context = {.size = sizeof context, .count = 1, .arms = 2};
    for (uint64_t seed = 0; seed < 3; seed++) {
        pullarm_policy *policy = create("auto", "");
        pa_rng rng = pa_rng_from(seed, "clicks");
        size_t better = 0;
        for (size_t round = 0; round < 50000; round++) {
            const uint32_t arm = choose_one(policy, &context);
            learn_one(policy, &context, arm, pa_rng_uniform(&rng) < (arm ? 0.04 : 0.03));
            better += arm && round >= 40000;
        }
        assert_in_range(better, 8000, 10000);
        pullarm_policy_destroy(policy);
    }
}

TEST(the_blend_moves_to_the_linear_model_on_linear_rewards) {
    const world_form forms[] = {{"shared", 4, 3, 0, false, false},
                                {"product", 4, 2, 3, true, false}};
    for (size_t f = 0; f < PA_COUNT(forms); f++) {
        pullarm_policy *policy = create("auto", "");
        world_play(&forms[f], policy, 0, 400, NULL);
        double *weights = NULL;
        size_t count = 0;
        assert_ok(pullarm_policy_inspect(policy, "blend", &weights, &count));
        assert_int_equal(count, 4);
        assert_true(weights[0] > 0.8);
        pullarm_free(weights);
        pullarm_policy_destroy(policy);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(they_learn_what_no_line_can_at_any_scale),
        cmocka_unit_test(wild_rewards_features_and_weights_leave_the_scores_finite),
        cmocka_unit_test(memory_is_bounded_and_a_thinned_policy_loads_exactly),
        cmocka_unit_test(a_policy_saved_in_any_format_still_knows_the_puzzle),
        cmocka_unit_test(a_policy_that_gained_many_arms_loads_exactly),
        cmocka_unit_test(rare_clicks_go_to_the_better_arm),
        cmocka_unit_test(the_blend_moves_to_the_linear_model_on_linear_rewards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
