/* The neural policies: Calvera's numbers, the schedule, the buffer, and divergence. */
#include "base/stats.h"
#include "models/ridge/ridge_batch.h"
#include "pullarm/private.h"
#include "support/world.h"

static const world_form shared = {"shared", 4, 3, 0, false, false};
static const world_form rows = {"per-arm rows", 5, 0, 4, false, false};

static pullarm_policy *create(const char *name, const char *options) {
    pullarm_policy *policy = NULL;
    assert_ok(pullarm_policy_create(name, seeded(parsed("{%s}", options)), &policy));
    return policy;
}

static pullarm_policy *trained(const char *name, const char *options, size_t rounds) {
    pullarm_policy *policy = create(name, options);
    world_play(&shared, policy, 0, rounds, NULL);
    return policy;
}

typedef struct numbers {
    const double *at;
    size_t count;
} numbers;

static numbers part(pullarm_policy *policy, const char *name) {
    double *values = NULL;
    size_t count = 0;
    assert_ok(pullarm_policy_inspect(policy, name, &values, &count));
    const double *copy = memcpy(scratch(count, sizeof *values), values, count * sizeof *values);
    pullarm_free(values);
    return (numbers){copy, count};
}

static void assert_same(numbers actual, numbers expected, double tolerance) {
    assert_int_equal(actual.count, expected.count);
    for (size_t i = 0; i < actual.count; i++)
        assert_close(actual.at[i], expected.at[i], tolerance);
}

static void check_round(pullarm_policy *policy, const pullarm_value *round, size_t k) {
    const pullarm_value *given = pa_member(round, "contexts");
    const size_t arms = given->items[0]->count;
    const pullarm_contexts contexts = {
        sizeof contexts, given->count, arms,
        .per_arm = {.width = given->items[0]->items[0]->count, .values = floats_of(given)}};
    uint32_t *chosen = scratch(given->count * k, sizeof *chosen);
    double *scores = scratch(given->count * arms, sizeof *scores);
    const pullarm_choices choices = {sizeof choices, chosen, k, .scores = scores};
    assert_ok(pullarm_policy_choose(policy, &contexts, &choices));
    const double *mean = doubles_of(pa_member(round, "mean"));
    const double *exploration = doubles_of(pa_member(round, "exploration"));
    const double *expected = doubles_of(pa_member(round, "chosen"));
    for (size_t i = 0; i < given->count * arms; i++)
        assert_close(scores[i], mean[i] + exploration[i], 1e-5);
    for (size_t i = 0; i < given->count * k; i++)
        assert_close(expected[i / k * arms + chosen[i]], 1, 0);
    const pullarm_feedback played = {sizeof played, chosen, .k = k};
    assert_ok(pullarm_policy_anticipate(policy, &contexts, &played));
    const pullarm_value *z = pa_member(round, "z_after");
    assert_same(part(policy, "z"), (numbers){doubles_of(z), z->count}, 1e-5);
}

TEST(neural_ucb_follows_calvera) {
    const pullarm_value *cases = pa_member(vector_file("bandits/neural_ucb.json"), "cases");
    assert_int_equal(cases->count, 3);
    for (size_t c = 0; c < cases->count; c++) {
        const pullarm_value *given = cases->items[c];
        pullarm_value *options = pa_value_new(PULLARM_MAP);
        const char *keys[] = {"layers", "weight_decay", "exploration_rate"};
        for (size_t i = 0; i < PA_COUNT(keys); i++)
            pa_put_copy(options, keys[i], pa_member(given, keys[i]));
        pa_put_string(options, "selector", "top_k");
        pullarm_policy *policy = NULL;
        assert_ok(pullarm_policy_create("neural_ucb", options, &policy));
        const pullarm_value *rounds = pa_member(given, "rounds");
        for (size_t r = 0; r < rounds->count; r++)
            check_round(policy, rounds->items[r], pa_get_size(given, "k"));
        pullarm_policy_destroy(policy);
        pullarm_value_destroy(options);
    }
}

static void score(pullarm_policy *policy, const pullarm_contexts *contexts, double *scores) {
    uint32_t arm;
    const pullarm_choices choices = {sizeof choices, &arm, .scores = scores};
    assert_ok(pullarm_policy_choose(policy, contexts, &choices));
}

TEST(a_shared_context_is_its_blocks_written_out) {
    enum { ARMS = 130, WIDTH = 2 }; /* more arms than go through the network at once */
    const char *names[] = {"neural_ucb", "neural_ts", "neural_linear"};
    float *blocks = scratch((size_t)ARMS * ARMS * WIDTH, sizeof *blocks);
    for (size_t n = 0; n < PA_COUNT(names); n++) {
        pullarm_policy *brief = create(names[n], "network: [17, 5]");
        pullarm_policy *full = create(names[n], "network: [17, 5]");
        for (uint32_t round = 0; round < 3; round++) {
            const float x[WIDTH] = {(float)round - 1, 2};
            assert_ok(pullarm_contextualize(x, 1, WIDTH, ARMS, blocks));
            const pullarm_contexts a = {sizeof a, 1, ARMS, .shared = {.width = WIDTH, .values = x}};
            const pullarm_contexts b = {
                sizeof b, 1, ARMS, .per_arm = {.width = (size_t)ARMS * WIDTH, .values = blocks}};
            double scores[2][ARMS];
            score(brief, &a, scores[0]);
            score(full, &b, scores[1]);
            assert_same((numbers){scores[0], ARMS}, (numbers){scores[1], ARMS}, 1e-12);
            learn_one(brief, &a, 60 * round, round);
            learn_one(full, &b, 60 * round, round);
        }
        pullarm_policy_destroy(brief);
        pullarm_policy_destroy(full);
    }
}

/* f = 2x − 1 and g = (x, 1), so at x = 3, σ² = ν(9 + 1). The larger of two normals has mean 1/√π.
 */
TEST(thompson_draws_have_the_right_mean_and_spread) {
    enum { DRAWS = 4000 };
    const pullarm_contexts contexts = {sizeof contexts, 1, 1,
                                       .per_arm = {.width = 1, .values = (float[]){3}}};
    const char *options[] = {
        "layers: [{weight: [[2]], bias: [-1]}], exploration_rate: 0.4",
        "layers: [{weight: [[2]], bias: [-1]}], exploration_rate: 0.4, num_samples_per_arm: 2"};
    for (size_t two = 0; two < 2; two++) {
        pullarm_policy *policy = create("neural_ts", options[two]);
        pa_moments seen = {0};
        for (size_t draw = 0; draw < DRAWS; draw++) {
            double value = 0;
            score(policy, &contexts, &value);
            pa_moments_add(&seen, value - 5);
        }
        assert_close(seen.mean, two ? 2 / sqrt(PA_PI) : 0, 0.13); /* four standard errors */
        assert_close(pa_moments_variance(&seen), two ? 4 * (1 - 1 / PA_PI) : 4, 0.1);
        pullarm_policy_destroy(policy);
    }
}

enum { SAMPLES, FRESH, PASSES, STEPS, ENTRIES };

#define BASE                                                                                       \
    "network: [4], initial_train_steps: 3, min_samples_required_for_training: 5, "                 \
    "train_batch_size: 4, "
#define FULL BASE "early_stop_threshold: null, "

/* In 20 rounds, passes fall at 1, 2, 3, 8, 13 and 18. */
TEST(passes_follow_the_schedule_and_see_the_window) {
    static const struct {
        const char *name, *options;
        double steps, entries;
    } cases[] = {
        {"neural_ucb", FULL, 3 + 2 + 4 + 5, 20},
        {"neural_ts", FULL "max_steps: 3", 3 + 2 + 3 + 3, 20},
        {"neural_ucb", FULL "max_steps: 0", 0, 20},
        {"neural_ucb", BASE "early_stop_threshold: 1e9", 6, 20},
        {"neural_ucb", FULL "max_buffer_size: 9", 3 + 2 + 3 + 3, 9},
        {"neural_ucb", FULL "data_strategy: sliding_window", 6, 4},
        {"neural_linear", FULL "data_strategy: sliding_window, window_size: 5", 3 + 2 + 2 + 2, 20},
    };
    for (size_t c = 0; c < PA_COUNT(cases); c++) {
        pullarm_policy *policy = trained(cases[c].name, cases[c].options, 20);
        const double expected[] = {20, 2, 6, cases[c].steps, cases[c].entries};
        assert_same(part(policy, "schedule"), (numbers){expected, 5}, 0);
        assert_int_equal(part(policy, "losses").count, 3 * (size_t)cases[c].steps);
        pullarm_policy_destroy(policy);
    }
}

TEST(the_schedule_can_be_overruled) {
    pullarm_policy *policy = create("neural_linear", FULL);
    assert_invalid(pullarm_policy_train(policy), "no model until");
    world_play(&shared, policy, 0, 1, NULL);
    world_round round;
    world_draw(&shared, 1, &round);
    const pullarm_feedback deferred = {sizeof deferred, (uint32_t[]){0}, round.rewards,
                                       .defer_training = true};
    assert_ok(pullarm_policy_learn(policy, &round.contexts, &deferred));
    world_play(&shared, policy, 2, 5, NULL);
    assert_close(part(policy, "schedule").at[PASSES], 2, 0);
    assert_ok(pullarm_policy_train(policy));
    assert_same(part(policy, "schedule"), (numbers){(double[]){5, 0, 3, 4, 5}, 5}, 0);
    const numbers losses = part(policy, "losses");
    const double updates[] = {0, 2, 4, 4};
    for (size_t step = 0; step < 4; step++)
        assert_same((numbers){losses.at + 3 * step, 2},
                    (numbers){(double[]){(double)step, updates[step]}, 2}, 0);
    pullarm_policy_destroy(policy);
    policy = trained("lin_ucb", "", 1);
    assert_invalid(pullarm_policy_train(policy), "no training schedule");
    pullarm_policy_destroy(policy);
}

#define FROZEN                                                                                     \
    "layers: [{weight: [[0]], bias: null}], learning_rate: 1e-30, train_batch_size: 1, "           \
    "early_stop_threshold: null, initial_train_steps: 0, min_samples_required_for_training: null"

/* A network that always says 0 loses each reward's square, which shows the entries that it saw. */
static pullarm_policy *frozen(const char *options, size_t entries) {
    pullarm_policy *policy = create("neural_ucb", options);
    const pullarm_contexts contexts = {sizeof contexts, 1, 1,
                                       .per_arm = {.width = 1, .values = (float[]){0}}};
    for (size_t entry = 0; entry < entries; entry++)
        learn_one(policy, &contexts, 0, (double)entry);
    return policy;
}

TEST(a_pass_meets_each_of_the_newest_entries_once_in_a_new_order) {
    pullarm_policy *policy = frozen(FROZEN ", max_buffer_size: 10", 37);
    for (size_t pass = 0; pass < 2; pass++)
        assert_ok(pullarm_policy_train(policy));
    const numbers losses = part(policy, "losses");
    assert_int_equal(losses.count, 3 * 20);
    size_t met[37] = {0};
    size_t repeats = 0;
    for (size_t step = 0; step < 20; step++) {
        assert_int_equal(met[(size_t)sqrt(losses.at[3 * step + 2])]++, step / 10);
        repeats += step < 10 && losses.at[3 * step + 2] == losses.at[3 * (step + 10) + 2];
    }
    for (size_t entry = 0; entry < 37; entry++)
        assert_int_equal(met[entry], entry < 27 ? 0 : 2);
    assert_true(repeats < 10);
    pullarm_policy_destroy(policy);
}

TEST(short_passes_sample_the_whole_buffer_evenly) {
    pullarm_policy *policy = frozen(FROZEN ", max_steps: 3", 8);
    for (size_t pass = 0; pass < 800; pass++)
        assert_ok(pullarm_policy_train(policy));
    const numbers losses = part(policy, "losses");
    double met[8] = {0};
    for (size_t i = 2; i < losses.count; i += 3)
        met[(size_t)sqrt(losses.at[i])]++;
    for (size_t entry = 0; entry < 8; entry++)
        assert_close(met[entry], 300, 0.2); /* over four standard errors */
    pullarm_policy_destroy(policy);
}

TEST(a_long_log_of_losses_is_thinned_evenly) {
    pullarm_policy *policy = frozen(FROZEN, 1000);
    for (size_t pass = 0; pass < 66; pass++)
        assert_ok(pullarm_policy_train(policy));
    const numbers losses = part(policy, "losses");
    assert_int_equal(losses.count, 3 * 33000);
    for (size_t i = 0; i < 33000; i++)
        assert_close(losses.at[3 * i], 2.0 * (double)i, 0);
    pullarm_policy_destroy(policy);
}

/* Adam's first step moves a weight by the rate, whatever its gradient. */
TEST(the_rate_decays_by_pass_and_a_cold_start_forgets) {
    const pullarm_contexts contexts = {sizeof contexts, 1, 1,
                                       .per_arm = {.width = 1, .values = (float[]){1}}};
#define DECAYING                                                                                   \
    "layers: [{weight: [\"3f800000\"], bias: null}], learning_rate: 0.1, "                         \
    "learning_rate_decay: 0.5, learning_rate_scheduler_step_size: 2"
    const char *options[] = {DECAYING, DECAYING ", warm_start: false"};
    const double expected[2][5] = {{1.1, 1.2, 1.25, 1.3, 1.325}, {1.1, 1.1, 1.05, 1.05, 1.025}};
    for (size_t cold = 0; cold < 2; cold++) {
        pullarm_policy *policy = create("neural_ucb", options[cold]);
        for (size_t pass = 0; pass < 5; pass++) {
            learn_one(policy, &contexts, 0, 10);
            assert_same(part(policy, "parameters"),
                        (numbers){(double[]){expected[cold][pass], 0}, 2}, 1e-6);
        }
        pullarm_policy_destroy(policy);
    }
}

TEST(a_weight_counts_as_that_many_observations) {
    pullarm_policy *weighted = create("neural_ucb", "network: [6]");
    pullarm_policy *repeated = create("neural_ucb", "network: [6]");
    world_round round;
    world_draw(&shared, 0, &round);
    const pullarm_feedback once = {sizeof once, (uint32_t[]){0, 1}, (double[]){1, -1}, 2,
                                   .weights = (double[]){2, 1}};
    const pullarm_feedback twice = {sizeof twice, (uint32_t[]){0, 0, 1}, (double[]){1, 1, -1},
                                    .k = 3};
    assert_ok(pullarm_policy_learn(weighted, &round.contexts, &once));
    assert_ok(pullarm_policy_learn(repeated, &round.contexts, &twice));
    assert_same(part(weighted, "losses"), part(repeated, "losses"), 1e-9);
    assert_same(part(weighted, "z"), part(repeated, "z"), 1e-6);
    pullarm_policy_destroy(weighted);
    pullarm_policy_destroy(repeated);
}

static numbers ridge_part(pa_ridge *ridge, const char *name) {
    double *values = NULL;
    size_t count = 0;
    assert_ok(pa_ridge_inspect(ridge, name, &values, &count));
    const double *copy = memcpy(scratch(count, sizeof *values), values, count * sizeof *values);
    free(values);
    return (numbers){copy, count};
}

/* Every row is `common` plus noise, so a large one makes A nearly singular. */
static void check_fit(size_t width, size_t models, size_t count, float common) {
    pa_rng rng = pa_rng_from(width, "fit");
    float *x = scratch(count * width, sizeof *x);
    pa_outcome *outcomes = scratch(count, sizeof *outcomes);
    const pa_ridge_setup setup = {.width = width, .models = models, .penalty = 0.5};
    pa_ridge *slow = NULL;
    pa_ridge *fast = NULL;
    assert_ok(pa_ridge_create(&setup, &slow));
    for (size_t n = 0; n < count; n++) {
        for (size_t i = 0; i < width; i++)
            x[n * width + i] = common + (float)pa_rng_normal(&rng);
        outcomes[n] = (pa_outcome){n % 7 % 3, pa_rng_normal(&rng), 0.5 + pa_rng_uniform(&rng)};
        assert_ok(pa_ridge_learn(slow, models ? outcomes[n].arm : 0,
                                 (pa_vector){width, x + n * width, NULL}, outcomes[n].reward,
                                 outcomes[n].weight));
    }
    assert_ok(pa_ridge_fit(&setup, x, outcomes, count, &fast));
    const char *names[] = {"theta", "b", "inverse"};
    for (size_t n = 0; n < PA_COUNT(names); n++)
        assert_same(ridge_part(fast, names[n]), ridge_part(slow, names[n]), 1e-9);
    pa_ridge_destroy(slow);
    pa_ridge_destroy(fast);
}

TEST(fitting_at_once_equals_learning_in_turn) {
    check_fit(1, 0, 5, 0);
    check_fit(19, 0, 100, 1);
    check_fit(7, 4, 100, 0);
    check_fit(35, 3, 60, 0);
    check_fit(12, 0, 100, 1e7F);
}

/* Whether rewards come at once or late, reversed and across passes, each entry counts once. */
TEST(the_head_counts_each_entry_once) {
    const char *options = "network: [6], n_embedding_size: 5, learning_rate: 1e-30, "
                          "initial_train_steps: 0, min_samples_required_for_training: 7";
    pullarm_policy *prompt = create("neural_linear", options);
    pullarm_policy *late = create("neural_linear", options);
    world_round round;
    pullarm_feedback feedback = {sizeof feedback, (uint32_t[]){1}, round.rewards + 1,
                                 .anticipated = true};
    for (size_t first = 0; first < 12; first += 6) {
        for (size_t number = first; number < first + 6; number++) {
            world_draw(&rows, number, &round);
            learn_one(prompt, &round.contexts, 1, round.rewards[1]);
            assert_ok(pullarm_policy_anticipate(late, &round.contexts, &feedback));
        }
        for (size_t number = first + 6; number-- > first;) {
            world_draw(&rows, number, &round);
            assert_ok(pullarm_policy_learn(late, &round.contexts, &feedback));
        }
        assert_same(part(late, "theta"), part(prompt, "theta"), 1e-9);
        assert_same(part(late, "inverse"), part(prompt, "inverse"), 1e-9);
    }
    pullarm_policy_destroy(prompt);
    pullarm_policy_destroy(late);
}

TEST(neural_linear_without_a_network_is_lin_ts) {
    pullarm_policy *neural = trained("neural_linear", "network: none", 50);
    pullarm_policy *linear = trained("lin_ts", "", 50);
    assert_same(part(neural, "theta"), part(linear, "theta"), 1e-12);
    pullarm_policy_destroy(neural);
    pullarm_policy_destroy(linear);
}

TEST(heads_are_added_saved_and_loaded) {
    pullarm_policy *policy =
        trained("neural_linear",
                "network: [6], contextualization_after_network: true, warm_start: false", 9);
    const numbers before = part(policy, "theta");
    assert_ok(pullarm_policy_add_arms(policy, 9));
    assert_int_equal(part(policy, "theta").count, 13 * 64);
    assert_same((numbers){part(policy, "theta").at, before.count}, before, 0);
    pullarm_policy *copy = NULL;
    assert_ok(pullarm_policy_save(policy, scratch_path("heads")));
    assert_ok(pullarm_policy_load(scratch_path("heads"), &copy));
    assert_ok(pullarm_policy_resume(copy));
    const world_form wider = {"wider", 13, 3, 0, false, false};
    assert_true(world_play(&wider, policy, 9, 30, NULL) == world_play(&wider, copy, 9, 30, NULL));
    assert_same(part(copy, "parameters"), part(policy, "parameters"), 0);
    pullarm_policy_destroy(policy);
    pullarm_policy_destroy(copy);
}

/* Each learned four rewards, from two arms that share two features. */
TEST(stored_policies_still_load) {
    static const struct {
        const char *file, *part;
        double last;
    } cases[] = {
        {"tests/fixtures/neural-ucb-1.bin", "z", 5},
        {"tests/fixtures/neural-linear-1.bin", "theta", 0.3272253},
        {"tests/fixtures/squarecb-1.bin", "theta", 0.6057186},
    };
    for (size_t c = 0; c < PA_COUNT(cases); c++) {
        pullarm_policy *policy = NULL;
        assert_ok(pullarm_policy_load(source_path(cases[c].file), &policy));
        assert_ok(pullarm_policy_resume(policy));
        const numbers stored = part(policy, cases[c].part);
        assert_close(stored.at[stored.count - 1], cases[c].last, 1e-6);
        world_play(&(world_form){"two arms", 2, 2, 0, false, false}, policy, 0, 5, NULL);
        pullarm_policy_destroy(policy);
    }
}

/* Learns until something fails. */
static pullarm_status first_failure(const char *name, const char *options) {
    pullarm_policy *policy = create(name, options);
    pullarm_status status = PULLARM_OK;
    for (uint32_t number = 0; number < 100 && !status; number++) {
        world_round round;
        world_draw(&rows, number, &round);
        const pullarm_feedback feedback = {sizeof feedback, (uint32_t[]){0}, round.rewards, .k = 1};
        status = pullarm_policy_learn(policy, &round.contexts, &feedback);
    }
    pullarm_policy_destroy(policy);
    return status;
}

#define SMALL_STEPS "train_batch_size: 1, early_stop_threshold: null, "

TEST(divergence_is_reported_with_the_option_to_change) {
    assert_ok(first_failure("neural_ucb", SMALL_STEPS "network: [8]"));
    assert_fails(first_failure("neural_ucb", "network: [8], learning_rate: 1e12"), PULLARM_FAILED,
                 "not finite. Lower learning_rate (now 1e+12)");
    assert_fails(first_failure("neural_linear", "network: [8], learning_rate: 1e15"),
                 PULLARM_FAILED, "not finite. Lower learning_rate");
    assert_fails(first_failure("neural_ts", SMALL_STEPS "network: linear, learning_rate: 1e6"),
                 PULLARM_FAILED, "far above where it began. Lower learning_rate");
    assert_fails(first_failure("neural_linear",
                               SMALL_STEPS "layers: [{weight: [[0, 0, 0, 0]], bias: [-1]}, "
                                           "{weight: [[1]], bias: [0]}]"),
                 PULLARM_FAILED, "are dead");
}

TEST(networks_that_do_not_fit_are_refused) {
    static const char *const cases[][3] = {
        {"neural_ucb", "network: none", "the smallest network is linear"},
        {"neural_ucb", "network: [8, 2.5]", "width 2 must be a whole number"},
        {"neural_ucb", "layers: []", "layers is empty"},
        {"neural_ucb", "layers: [3]", "layers[0]"},
        {"neural_ucb", "layers: [{weight: [], bias: null}]", "units, not 0"},
        {"neural_ucb", "layers: [{weights: [[1]], bias: null}]", "did you mean 'weight'"},
        {"neural_ucb", "layers: [{weight: [[1, 2]], bias: [0]}]",
         "takes 2 inputs, but an arm has 4"},
        {"neural_ucb", "layers: [{weight: [[1, 2, 3, x]], bias: [0]}]", "4 finite numbers"},
        {"neural_ucb", "layers: [{weight: [[1, 2, 3, 1e39]], bias: [0]}]", "4 finite numbers"},
        {"neural_ucb", "layers: [{weight: [[1, 2, 3, 4]], bias: \"3f80000g\"}]",
         "bias must hold 1"},
        {"neural_ucb", "layers: [{weight: [[1, 2, 3, 4], [1]], bias: null}]", "has 2 outputs"},
        {"neural_linear", "layers: [{weight: [[1, 2, 3, 4], [1]], bias: null}]", "weight[1] must"},
        {"neural_linear", "layers: [{weight: [[1, 2, 3, 4]], bias: null}], n_embedding_size: 2",
         "n_embedding_size is 2"},
        {"neural_linear", "contextualization_after_network: true", "a row for each arm"},
    };
    for (size_t c = 0; c < PA_COUNT(cases); c++)
        assert_invalid(first_failure(cases[c][0], cases[c][1]), cases[c][2]);
}

int main(void) {
    require_instruction_set();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neural_ucb_follows_calvera),
        cmocka_unit_test(a_shared_context_is_its_blocks_written_out),
        cmocka_unit_test(thompson_draws_have_the_right_mean_and_spread),
        cmocka_unit_test(passes_follow_the_schedule_and_see_the_window),
        cmocka_unit_test(the_schedule_can_be_overruled),
        cmocka_unit_test(a_pass_meets_each_of_the_newest_entries_once_in_a_new_order),
        cmocka_unit_test(short_passes_sample_the_whole_buffer_evenly),
        cmocka_unit_test(a_long_log_of_losses_is_thinned_evenly),
        cmocka_unit_test(the_rate_decays_by_pass_and_a_cold_start_forgets),
        cmocka_unit_test(a_weight_counts_as_that_many_observations),
        cmocka_unit_test(fitting_at_once_equals_learning_in_turn),
        cmocka_unit_test(the_head_counts_each_entry_once),
        cmocka_unit_test(neural_linear_without_a_network_is_lin_ts),
        cmocka_unit_test(heads_are_added_saved_and_loaded),
        cmocka_unit_test(stored_policies_still_load),
        cmocka_unit_test(divergence_is_reported_with_the_option_to_change),
        cmocka_unit_test(networks_that_do_not_fit_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
