/* The environment, contextualizer, selectors and LinUCB against values recorded from Calvera. */
#include "pullarm/private.h"
#include "support/world.h"

/* Calvera ran in float64, and our contexts are float32. */
static const double tolerance = 1e-5;

static size_t length_of(const pullarm_value *lists, size_t depth) {
    for (; depth > 0; depth--)
        lists = pullarm_value_at(lists, 0);
    return pullarm_value_count(lists);
}

static void assert_all_close(const double *actual, const pullarm_value *expected, size_t count) {
    const double *numbers = doubles_of(expected);
    for (size_t i = 0; i < count; i++)
        assert_close(actual[i], numbers[i], tolerance);
}

static void check_batch(const pullarm_value *batch) {
    const pullarm_value *contexts = pa_member(batch, "contexts");
    const pullarm_value *rewards = pa_member(batch, "rewards");
    const pullarm_value *chosen = pa_member(batch, "chosen");
    const size_t count = length_of(rewards, 0);
    const size_t arms = length_of(rewards, 1);
    const size_t context_arms = length_of(contexts, 1);
    const pullarm_status checked =
        pullarm_environment_check(length_of(contexts, 0), context_arms, count, arms);
    assert_int_equal(checked, pa_is(batch, "error", "next") ? PULLARM_INVALID : PULLARM_OK);
    if (checked)
        return;
    if (length_of(chosen, 0) != count || length_of(chosen, 1) != arms) { /* C is told the shape */
        assert_true(pa_is(batch, "error", "choice"));
        return;
    }
    size_t k = 0;
    const pullarm_outcome outcome = {sizeof outcome, scratch(count * arms, sizeof(uint32_t)),
                                     scratch(count * arms, sizeof(double)),
                                     scratch(count, sizeof(double))};
    const pullarm_status played = pullarm_environment_play(doubles_of(rewards), doubles_of(chosen),
                                                           count, arms, &k, &outcome);
    assert_int_equal(played, pa_has(batch, "error") ? PULLARM_INVALID : PULLARM_OK);
    if (played)
        return;
    assert_int_equal(k, length_of(pa_member(batch, "realized_rewards"), 1));
    assert_all_close(outcome.rewards, pa_member(batch, "realized_rewards"), count * k);
    assert_all_close(outcome.regrets, pa_member(batch, "regret"), count);
    for (size_t i = 0; context_arms > 1 && i < count * k; i++)
        assert_all_close(doubles_of(contexts->items[i / k]->items[outcome.arms[i]]),
                         pa_member(batch, "chosen_contexts")->items[i / k]->items[i % k],
                         length_of(contexts, 2));
}

static void check_contextualizer(const pullarm_value *example) {
    const pullarm_value *features = pa_member(example, "features");
    const size_t arms = pa_get_size(example, "n_arms");
    const size_t size = length_of(features, 0) * arms * arms * length_of(features, 1);
    float *out = scratch(size, sizeof *out);
    assert_ok(pullarm_contextualize(floats_of(features), length_of(features, 0),
                                    length_of(features, 1), arms, out));
    assert_memory_equal(out, floats_of(pa_member(example, "output")), size * sizeof *out);
}

static void check_selector(const pullarm_value *example) {
    const pullarm_value *scores = pa_member(example, "scores");
    const size_t count = length_of(scores, 0);
    const size_t arms = length_of(scores, 1);
    pullarm_selector *selector = NULL;
    assert_ok(
        pullarm_selector_create(parsed("{selector: %s, k: %zu}", pa_get_string(example, "selector"),
                                       PA_MAX(pa_find_size(example, "k"), 1)),
                                &selector));
    uint8_t *chosen = scratch(count * arms, 1);
    const pullarm_status status =
        pullarm_selector_choose(selector, 0, doubles_of(scores), count, arms, chosen, NULL);
    pullarm_selector_destroy(selector);
    assert_int_equal(status, pa_has(example, "error") ? PULLARM_INVALID : PULLARM_OK);
    const double *expected = status ? NULL : doubles_of(pa_member(example, "chosen"));
    for (size_t i = 0; expected && i < count * arms; i++)
        assert_close(chosen[i], expected[i], 0);
}

static void for_each_case(const char *file, void (*check)(const pullarm_value *)) {
    const pullarm_value *cases = pa_member(vector_file(file), "cases");
    assert_true(pullarm_value_count(cases) > 1);
    for (size_t i = 0; i < cases->count; i++)
        check(cases->items[i]);
}

TEST(environment) { for_each_case("bandits/environment.json", check_batch); }
TEST(contextualizer) { for_each_case("bandits/contextualizer.json", check_contextualizer); }
TEST(selectors) { for_each_case("bandits/selectors.json", check_selector); }

static double *part_of(pullarm_policy *policy, const char *part, size_t expected_count) {
    double *numbers = NULL;
    size_t count = 0;
    assert_ok(pullarm_policy_inspect(policy, part, &numbers, &count));
    assert_int_equal(count, expected_count);
    double *kept = memcpy(scratch(count, sizeof *kept), numbers, count * sizeof *kept);
    pullarm_free(numbers);
    return kept;
}

static void check_final_state(pullarm_policy *policy, const pullarm_value *trace, size_t width) {
    const size_t total = pa_get_size(trace, "n_features");
    assert_all_close(part_of(policy, "theta", total), pa_member(trace, "final_theta"), total);
    assert_all_close(part_of(policy, "b", total), pa_member(trace, "final_b"), total);
    const double *blocks = part_of(policy, "inverse", total * width);
    const double *inverse = doubles_of(pa_member(trace, "final_inverse_gram"));
    for (size_t i = 0; i < total; i++)
        for (size_t j = 0; j < total; j++)
            assert_close(i / width == j / width ? blocks[i * width + j % width] : 0,
                         inverse[i * total + j], tolerance);
}

/* Calvera's loop: uncertainty shrinks at each choice, and rewards arrive every `delay` rounds. */
static void check_trace(const char *file) {
    const pullarm_value *trace = vector_file(file);
    const pullarm_value *rounds = pa_member(trace, "rounds");
    const bool disjoint = pa_get_bool(trace, "disjoint");
    const size_t arms = pa_get_size(trace, "n_arms");
    const size_t k = pa_get_size(trace, "k");
    const size_t delay = pa_get_size(trace, "feedback_delay");
    const size_t width = pa_get_size(trace, "n_features") / (disjoint ? arms : 1);
    const size_t round_size = width * (disjoint ? 1 : arms);
    pullarm_policy *policy = NULL;
    assert_ok(pullarm_policy_create(
        "lin_ucb",
        parsed("{selector: top_k, k: %zu, exploration_rate: %.17g, lambda_: %g, eps: %g}", k,
               pa_get_real(trace, "exploration_rate"), pa_get_real(trace, "lambda_"),
               pa_get_real(trace, "eps")),
        &policy));
    float *features = scratch(delay * round_size, sizeof *features);
    uint32_t *played = scratch(delay * k, sizeof *played);
    double *paid = scratch(delay * k, sizeof *paid);
    double *scores = scratch(arms, sizeof *scores);
    for (size_t t = 0; t < rounds->count; t++) {
        const pullarm_value *round = rounds->items[t];
        const size_t slot = t % delay;
        pullarm_contexts contexts = {.size = sizeof contexts, .count = 1, .arms = arms};
        pullarm_matrix *matrix = disjoint ? &contexts.shared : &contexts.per_arm;
        matrix->width = width;
        matrix->values = memcpy(features + slot * round_size,
                                floats_of(pa_member(round, disjoint ? "features" : "contexts")),
                                round_size * sizeof *features);
        const pullarm_choices choices = {
            .size = sizeof choices, .arms = played + slot * k, .scores = scores};
        assert_ok(pullarm_policy_choose(policy, &contexts, &choices));
        assert_all_close(scores, pa_member(round, "scores"), arms);
        uint64_t unmatched = 0;
        for (size_t i = 0; i < k; i++) {
            unmatched ^= UINT64_C(1) << choices.arms[i] ^
                         UINT64_C(1) << pa_member(round, "chosen")->items[i]->integer;
            paid[slot * k + i] = doubles_of(pa_member(round, "rewards"))[choices.arms[i]];
        }
        assert_int_equal(unmatched, 0);
        pullarm_feedback feedback = {.size = sizeof feedback, .arms = choices.arms, .k = k};
        assert_ok(pullarm_policy_anticipate(policy, &contexts, &feedback));
        feedback = (pullarm_feedback){sizeof feedback, played, paid, k, .anticipated = true};
        contexts.count = delay;
        matrix->values = features;
        if (slot + 1 == delay)
            assert_ok(pullarm_policy_learn(policy, &contexts, &feedback));
    }
    check_final_state(policy, trace, width);
    pullarm_policy_destroy(policy);
}

TEST(lin_ucb) { check_trace("bandits/linucb.json"); }
TEST(lin_ucb_disjoint) { check_trace("bandits/linucb_disjoint.json"); }
TEST(lin_ucb_top_k_delayed) { check_trace("bandits/linucb_topk_delayed.json"); }

int main(void) {
    require_instruction_set();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(environment),      cmocka_unit_test(contextualizer),
        cmocka_unit_test(selectors),        cmocka_unit_test(lin_ucb),
        cmocka_unit_test(lin_ucb_disjoint), cmocka_unit_test(lin_ucb_top_k_delayed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
