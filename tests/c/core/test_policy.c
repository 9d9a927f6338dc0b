/* The handle around every policy: forms of context, scaling, probabilities, files and refusals. */
#include "bandit/chances.h"
#include "bandit/scaler.h"
#include "bandit/selector.h"
#include "base/file.h"
#include "pullarm/private.h"
#include "support/world.h"

static const world_form shared = {"shared", 4, 3, 0, false, false};

static pullarm_policy *create(const char *name, const char *options) {
    pullarm_policy *policy = NULL;
    assert_ok(pullarm_policy_create(name, seeded(parsed("{%s}", options)), &policy));
    return policy;
}

static const double *scores_of(pullarm_policy *policy, const pullarm_contexts *contexts) {
    const pullarm_choices query = {.size = sizeof query,
                                   .scores = scratch(contexts->arms, sizeof(double))};
    assert_ok(pullarm_policy_choose(policy, contexts, &query));
    return query.scores;
}

/* Writes each arm's whole feature vector out, the slow way. */
static pullarm_contexts spelt_out(const pullarm_contexts *contexts) {
    const size_t p = contexts->shared.width;
    const size_t q = contexts->per_arm.width;
    const size_t width = !q ? contexts->arms * p : contexts->product ? p * q : p + q;
    const float *user = contexts->shared.values;
    float *rows = scratch(contexts->arms * width, sizeof *rows);
    if (!q)
        assert_ok(pullarm_contextualize(user, 1, p, contexts->arms, rows));
    for (size_t i = 0; q && i < contexts->arms * width; i++) {
        const float *item = contexts->per_arm.values + i / width * q;
        const size_t j = i % width;
        rows[i] = contexts->product ? user[j / q] * item[j % q] : j < p ? user[j] : item[j - p];
    }
    return (pullarm_contexts){sizeof *contexts, 1, contexts->arms,
                              .per_arm = {width, rows, NULL, NULL}};
}

static void check_structure(const char *name, world_form form) {
    pullarm_policy *structured = create(name, "");
    pullarm_policy *plain = create(name, "");
    world_round given;
    world_round dense;
    world_form dense_form = form;
    dense_form.sparse = false;
    for (size_t number = 0; number < 30; number++) {
        world_draw(&form, number, &given);
        world_draw(&dense_form, number, &dense);
        const pullarm_contexts rows = spelt_out(&dense.contexts);
        const double *ours = scores_of(structured, &given.contexts);
        const double *theirs = scores_of(plain, &rows);
        for (size_t arm = 0; arm < form.arms; arm++)
            assert_close(ours[arm], theirs[arm], 1e-5); /* products are rounded to float32 */
        const uint32_t arm = (uint32_t)(number % form.arms);
        learn_one(structured, &given.contexts, arm, given.rewards[arm]);
        learn_one(plain, &rows, arm, given.rewards[arm]);
    }
    pullarm_policy_destroy(structured);
    pullarm_policy_destroy(plain);
}

TEST(structure_changes_the_cost_but_not_the_scores) {
    for (int variant = 0; variant < 4; variant++) {
        const char *name = variant < 2 ? "lin_ucb" : "approx_lin_ucb";
        check_structure(name, (world_form){"shared", 4, 3, 0, false, variant % 2});
        check_structure(name, (world_form){"both", 4, 3, 5, false, variant % 2});
        check_structure(name, (world_form){"product", 4, 3, 5, true, variant % 2});
        check_structure(name, (world_form){"contracted", 16, 6, 11, true, variant % 2});
        check_structure(name, (world_form){"row by row", 2, 2, 9, true, variant % 2});
    }
}

TEST(linear_policies_learn) {
    static const char *const names[] = {"random", "lin_ucb", "lin_ts", "approx_lin_ucb",
                                        "approx_lin_ts"};
    const world_form forms[] = {
        shared, {"rows", 6, 0, 4, false, false}, {"product", 6, 2, 3, true, true}};
    for (const world_form *form = forms; form < forms + PA_COUNT(forms); form++) {
        double regrets[PA_COUNT(names)] = {0};
        for (size_t i = 0; i < PA_COUNT(names); i++) {
            pullarm_policy *policy = create(names[i], "");
            world_play(form, policy, 0, 1000, &regrets[i]);
            pullarm_policy_destroy(policy);
            assert_true(i == 0 || regrets[i] < 0.25 * regrets[0]);
        }
    }
}

TEST(thompson_scores_are_the_posterior_of_each_arm) {
    pullarm_policy *thompson = create("lin_ts", "");
    const pullarm_contexts context = {sizeof context, 1, 2,
                                      .shared = {1, (float[]){2}, NULL, NULL}};
    learn_one(thompson, &context, 0, 3);
    const double means[] = {2 * 6 / 5.01, 0};
    const double variances[] = {4 / 5.01, 4 / 1.01};
    pa_moments seen[2] = {0};
    double scores[2];
    double chances[2];
    uint32_t arm;
    pullarm_choices choices = {.size = sizeof choices, .arms = &arm, .scores = scores};
    for (size_t draw = 0; draw < 20000; draw++) {
        choices.probabilities = draw ? NULL : chances;
        assert_ok(pullarm_policy_choose(thompson, &context, &choices));
        pa_moments_add(&seen[0], scores[0]);
        pa_moments_add(&seen[1], scores[1]);
    }
    for (size_t i = 0; i < 2; i++) {
        assert_close(seen[i].mean - means[i], 0, 2 * pa_moments_margin(&seen[i]));
        assert_close(pa_moments_variance(&seen[i]) / variances[i], 1,
                     0.04); /* four standard errors */
    }
    assert_close(chances[0], pa_normal_cdf(means[0] / sqrt(variances[0] + variances[1])), 1e-9);
    pullarm_policy_destroy(thompson);
}

TEST(gaussian_chances_hold_at_any_spread) {
    double chances[3];
    double room[3];
    const pa_offer pair = {3, (uint8_t[]){1, 0, 1}, 2};
    const double deviations[] = {0, 1e-9, 0.01, 1, 1e6};
    for (const double *s = deviations; s < deviations + PA_COUNT(deviations); s++) {
        pa_gaussian_chances((double[]){0.3, 9, 0}, (double[]){*s, 1, 1}, &pair, chances, room);
        assert_close(chances[0], pa_normal_cdf(0.3 / hypot(*s, 1)), 1e-9);
        assert_close(chances[1], 0, 0);
    }
    pa_gaussian_chances((double[]){1, 2, 2}, (double[]){0, 0, 0}, &(pa_offer){3, NULL, 3}, chances,
                        room);
    assert_memory_equal(chances, ((double[]){0, 0.5, 0.5}), 3 * sizeof *chances);
}

TEST(selectors_give_the_chance_of_their_choice) {
    const double scores[] = {1, 5, 3, 4};
    const pa_offer offer = {4, NULL, 4};
    assert_close(
        pa_selector_chance(&(pa_selector){1, .epsilon = 0.2}, scores, &offer, (uint32_t[]){1}),
        0.85, 1e-15);
    assert_close(
        pa_selector_chance(&(pa_selector){1, .epsilon = 0.2}, scores, &offer, (uint32_t[]){3}),
        0.05, 1e-15);
    assert_close(
        pa_selector_chance(&(pa_selector){2, .epsilon = 1}, scores, &offer, (uint32_t[]){3, 1}),
        1.0 / 6, 1e-15);
    const pa_selector top_two = {2, .epsilon = 0.3};
    pa_rng rng = pa_rng_from(0, "selector");
    double counts[16] = {0};
    uint32_t chosen[4];
    for (size_t draw = 0; draw < 40000; draw++) {
        pa_select(&top_two, scores, &offer, &rng, chosen);
        counts[1 << chosen[0] | 1 << chosen[1]] += 1.0 / 40000;
    }
    for (uint32_t a = 0; a < 4; a++)
        for (uint32_t b = 0; b < a; b++)
            assert_close(counts[1 << a | 1 << b],
                         pa_selector_chance(&top_two, scores, &offer, (uint32_t[]){a, b}), 0.01);
}

TEST(scaling_makes_units_and_offsets_irrelevant) {
    pullarm_policy *plain = create("lin_ucb", "scale: standard");
    pullarm_policy *odd = create("lin_ucb", "scale: standard");
    world_round round;
    for (size_t number = 0; number < 1100; number++) {
        world_draw(&shared, number, &round);
        pullarm_contexts converted = round.contexts;
        const float *x = round.contexts.shared.values;
        converted.shared.values = (float[]){500 + 30 * x[0], 1e6F * x[1], 1e-6F * x[2]};
        const uint32_t arm = (uint32_t)(number % shared.arms);
        if (number % 50 == 7)
            assert_close(scores_of(odd, &converted)[arm], scores_of(plain, &round.contexts)[arm],
                         1e-4);
        learn_one(plain, &round.contexts, arm, round.rewards[arm] + 10);
        learn_one(odd, &converted, arm, round.rewards[arm] + 10);
    }
    world_draw(&shared, 5000, &round); /* the intercept has found the 10 */
    assert_close(scores_of(plain, &round.contexts)[1] - round.rewards[1], 10, 0.03);
    pullarm_policy_destroy(plain);
    pullarm_policy_destroy(odd);
}

TEST(scaling_keeps_sparse_rows_sparse) {
    pa_scaler scaler;
    assert_ok(pa_scaler_init(&scaler, 1000));
    const float values[2][2] = {{3, 40}, {7, 40}};
    uint32_t columns[100][2] = {{0}};
    pa_vector rows[100];
    for (uint32_t i = 0; i < 100; i++) {
        columns[i][1] = 1 + i;
        rows[i] = (pa_vector){2, values[i % 2], columns[i]};
    }
    assert_ok(pa_scaler_fit(&scaler, rows, 100));
    pa_vector x = {2, (float[]){20, -6}, (uint32_t[]){9, 500}};
    assert_ok(pa_scale_vector(&scaler, &x));
    assert_int_equal(x.count, 4);
    assert_memory_equal(x.columns, ((uint32_t[]){0, 9, 500, 1000}), 4 * sizeof *x.columns);
    assert_memory_equal(x.values, ((float[]){-2.5F, 0.5F, -1, 1}), 4 * sizeof *x.values);
    pa_scaler_free(&scaler);
}

TEST(bad_options_are_named) {
    pullarm_policy *policy = NULL;
    assert_invalid(pullarm_policy_create("linucb", NULL, &policy), "did you mean 'lin_ucb'?");
    assert_invalid(pullarm_policy_create("lin_ucb", parsed("{lambda: 1}"), &policy),
                   "did you mean 'lambda_'?");
    assert_invalid(pullarm_policy_create("lin_ucb", parsed("{exploration_rate: 0}"), &policy),
                   "exploration_rate is 0; it must be a number in (0, inf)");
    assert_invalid(pullarm_policy_create("lin_ts", parsed("{scale: yes}"), &policy),
                   "one of none, standard");
    assert_invalid(pullarm_policy_create("lin_ts", parsed("{selector: argmax, k: 2}"), &policy),
                   "take top_k");
    assert_null(policy);
}

TEST(bad_contexts_are_named_and_do_not_bind) {
    pullarm_policy *policy = create("lin_ucb", "");
    uint32_t arm;
    const pullarm_choices choices = {.size = sizeof choices, .arms = &arm};
    pullarm_contexts context = {sizeof context, 1, 2,
                                .shared = {2, (float[]){1, INFINITY}, NULL, NULL}};
    assert_invalid(pullarm_policy_choose(policy, &context, &choices), "row 0, feature 1 is inf");
    context.shared = (pullarm_matrix){9, (float[]){1, 1}, (uint32_t[]){4, 4}, (size_t[]){0, 2}};
    assert_invalid(pullarm_policy_choose(policy, &context, &choices), "columns must ascend");
    context.shared = (pullarm_matrix){1 << 24, (float[]){1}, (uint32_t[]){4}, (size_t[]){0, 1}};
    assert_fails(pullarm_policy_choose(policy, &context, &choices), PULLARM_NO_MEMORY,
                 "approx_lin_ucb needs far less");
    context.shared.width = 5;
    assert_ok(pullarm_policy_choose(policy, &context, &choices));
    context.arms = 3;
    assert_invalid(pullarm_policy_choose(policy, &context, &choices),
                   "offer 3 arms, but this policy has 2");
    context.shared.width = 6;
    assert_invalid(pullarm_policy_choose(policy, &context, &choices), "was made for 5");
    context.size = 0;
    assert_invalid(pullarm_policy_choose(policy, &context, &choices),
                   "set it to the struct's sizeof");
    pullarm_policy_destroy(policy);
}

TEST(damaged_files_are_refused_by_name) {
    const char *path = scratch_path("policy");
    pullarm_policy *policy = create("lin_ts", "scale: standard");
    world_play(&shared, policy, 0, 10, NULL);
    assert_ok(pullarm_policy_save(policy, path));
    pullarm_policy_destroy(policy);
    pa_text bytes = {0};
    assert_ok(pa_file_read(path, SIZE_MAX, &bytes));
    for (size_t at = 0; at < bytes.length; at += 7) {
        assert_invalid(pullarm_policy_deserialize(bytes.data, at, &policy),
                       at ? "truncated" : "not a policy");
        bytes.data[at] ^= 4;
        assert_invalid(pullarm_policy_deserialize(bytes.data, bytes.length, &policy),
                       at < 32 ? "" : "altered");
        bytes.data[at] ^= 4;
    }
    bytes.data[16] = 99;
    assert_ok(pa_text_save(&bytes, path));
    assert_invalid(pullarm_policy_load(path, &policy),
                   "policy: the saved policy has format 99, from a newer");
}

TEST(the_k_best_come_in_order_with_ties_to_the_lowest) {
    enum { ARMS = 40 };
    pa_rng rng = pa_rng_from(0, "ranks");
    double scores[ARMS];
    uint8_t eligible[ARMS];
    uint32_t best[ARMS];
    for (size_t k = 1; k <= ARMS / 2; k++) {
        for (size_t arm = 0; arm < ARMS; arm++) {
            scores[arm] = (double)pa_rng_below(&rng, 12);
            eligible[arm] = arm % 2 || pa_rng_below(&rng, 2);
        }
        pa_top_k(scores, eligible, ARMS, k, best);
        for (size_t rank = 0; rank < k; rank++) {
            size_t top = ARMS;
            for (size_t arm = 0; arm < ARMS; arm++)
                top = eligible[arm] && (top == ARMS || scores[arm] > scores[top]) ? arm : top;
            assert_int_equal(best[rank], top);
            eligible[top] = 0;
        }
    }
}

TEST(a_reward_that_the_likelihood_rules_out_spoils_nothing_of_its_batch) {
    pullarm_policy *policy = NULL;
    assert_ok(pullarm_policy_create("thompson", parsed("{likelihood: bernoulli}"), &policy));
    const pullarm_contexts two = {.size = sizeof two, .count = 2, .arms = 2};
    pullarm_feedback feedback = {sizeof feedback, (uint32_t[]){0, 1}, (double[]){1, 0}, .k = 1};
    assert_ok(pullarm_policy_learn(policy, &two, &feedback));
    feedback.rewards = (double[]){1, 2};
    assert_invalid(pullarm_policy_learn(policy, &two, &feedback), "needs them in [0, 1]");
    double *pulls = NULL;
    size_t count = 0;
    assert_ok(pullarm_policy_inspect(policy, "pulls", &pulls, &count));
    assert_close(pulls[0], 1, 0);
    pullarm_free(pulls);
    pullarm_policy_destroy(policy);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_k_best_come_in_order_with_ties_to_the_lowest),
        cmocka_unit_test(a_reward_that_the_likelihood_rules_out_spoils_nothing_of_its_batch),
        cmocka_unit_test(structure_changes_the_cost_but_not_the_scores),
        cmocka_unit_test(linear_policies_learn),
        cmocka_unit_test(thompson_scores_are_the_posterior_of_each_arm),
        cmocka_unit_test(gaussian_chances_hold_at_any_spread),
        cmocka_unit_test(selectors_give_the_chance_of_their_choice),
        cmocka_unit_test(scaling_makes_units_and_offsets_irrelevant),
        cmocka_unit_test(scaling_keeps_sparse_rows_sparse),
        cmocka_unit_test(bad_options_are_named),
        cmocka_unit_test(bad_contexts_are_named_and_do_not_bind),
        cmocka_unit_test(damaged_files_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
