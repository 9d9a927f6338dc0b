/* Losses, rewards, exact figures and checkpoints. How well training converges is tested from the
 * command and from Python, where it need not run under sanitizers. */
#include "flow/train/estimate.h"
#include "support/flow_testing.h"

#define TWINS                                                                                      \
    "{type: Stack, subenvs: [Choice, {type: Grid, length: 3}, Choice, {type: Grid, length: 2}],"   \
    " constraints: [{when: {stage: 0, is: 1}, then: {stage: 2, options: [2, 3]}}]}"
#define MIXED                                                                                      \
    "{type: Stack, subenvs: [Choice, {type: ContinuousCube, n_comp: 2, min_incr: 0.2}, Grid],"     \
    " constraints: [{when: {stage: 0, is: 1}, then: {stage: 1, ignored_dims: [1, 0]}}]}"

static const char *const losses[] = {"tb", "vargrad", "db", "forward_looking", "fm", "subtb"};

static pullarm_flow_sampler *sampler_from(const pullarm_value *spec) {
    pullarm_flow_sampler *sampler = NULL;
    assert_ok(pullarm_flow_sampler_create(spec, &sampler));
    return sampler;
}

/* The loss of the trajectories in the batch, under the parameters as they are now. */
static double loss_again(pullarm_flow_sampler *s) {
    s->model.network.changed = true;
    s->batch.tape.done = 0;
    for (size_t i = 0; i < 2 * s->batch.rows.count; i++)
        s->batch.notes[i / 2].heads[i % 2].viewed = false;
    assert_ok(pa_batch_forward(&s->batch));
    assert_ok(pa_sampler_study(s));
    return s->lesson.loss;
}

static size_t units_on(const pullarm_flow_sampler *s) {
    size_t count = 0;
    for (size_t row = 0; row < s->batch.tape.rows; row++)
        for (size_t unit = 0; unit < s->model.network.layers[0].outputs; unit++)
            count += pa_tape_values(&s->batch.tape, 0, row)[unit] > 0;
    return count;
}

static void expect_true_gradient(const char *env, const char *loss, const char *backward) {
    pullarm_flow_sampler *s = sampler_from(parsed(
        "{env: %s, reward: {type: corners, sigma: 0.3}, train: {loss: %s, backward: %s,"
        " hidden: [5], trajectories: 24, batch_size: 8, replay_batch_size: 2, temperature: 2,"
        " log_z_off_policy: true, huber: 1,"
        " random_action_prob: 0.2, learning_rate: 0.03, max_states: 0}}",
        env, loss, backward));
    pa_network *network = &s->model.network;
    assert_ok(pullarm_flow_sampler_train(s, NULL, NULL));
    assert_ok(pa_sampler_gather(s, 6));
    assert_int_equal(s->batch.count, 8);
    assert_ok(pa_sampler_study(s));
    const size_t count = pa_network_count(network);
    double *gradient = scratch(count, sizeof *gradient);
    double *parameters = scratch(count, sizeof *parameters);
    pa_network_export(network, network->gradient, gradient);
    pa_network_export(network, network->parameters, parameters);
    const double scale_gradient = s->conditions.targets->gradient;

    /* The network is float32, so the measure is of the gradient as a whole. A difference across a
     * unit's kink is no derivative, and is left out. */
    const double h = 0x1p-10;
    double error = 0;
    double length = 0;
    size_t kinks = 0;
    const size_t on = units_on(s);
    for (size_t i = 0; i < count; i++) {
        double sides[2];
        bool kink = false;
        for (int side = 0; side < 2; side++) {
            parameters[i] += side ? -2 * h : h;
            pa_network_import(network, parameters);
            sides[side] = loss_again(s);
            kink |= units_on(s) != on;
        }
        parameters[i] += h;
        kinks += kink;
        error += kink ? 0 : pow((sides[0] - sides[1]) / (2 * h) - gradient[i], 2);
        length += gradient[i] * gradient[i];
    }
    assert_true(length > 0.01 && kinks < count / 5);
    assert_close(sqrt(error / length), 0, 0.003);
    pa_network_import(network, parameters);
    s->conditions.targets->log_scale += h;
    const double above = loss_again(s);
    s->conditions.targets->log_scale -= 2 * h;
    assert_close((above - loss_again(s)) / (2 * h), scale_gradient, 1e-4);
    pullarm_flow_sampler_destroy(s);
}

TEST(every_loss_has_the_gradient_of_its_finite_differences) {
    for (size_t i = 0; i < PA_COUNT(losses); i++) {
        expect_true_gradient(TWINS, losses[i], "learned");
        if (strcmp(losses[i], "fm") != 0)
            expect_true_gradient(MIXED, losses[i], i % 2 ? "uniform" : "learned");
    }
}

/* With all parameters at zero, a one-dimensional Grid of two cells has two trajectories, each of
 * probability ½, and every log-flow is 0. The cells' rewards are both 0.6. */
TEST(each_loss_has_the_value_worked_out_by_hand) {
    const double half = log(0.5);
    const double r = log(0.6);
    for (size_t i = 0; i < PA_COUNT(losses); i++) {
        pullarm_flow_sampler *s =
            sampler_from(parsed("{env: {type: Grid, n_dim: 1, length: 2}, reward: hypergrid, "
                                "train: {loss: %s, anneal: 0, huber: null, subtb_lambda: 0.5}}",
                                losses[i]));
        memset(s->model.network.parameters, 0, s->model.network.size * sizeof(float));
        assert_ok(pa_sampler_gather(s, 10));
        s->conditions.targets->log_scale = 0;
        assert_ok(pa_sampler_study(s));
        const double steps = (double)s->batch.transition_count;
        const double far = steps - 10; /* trajectories that take a step before EOS */
        const double expected[] = {pow(half - r, 2),
                                   0,
                                   ((10 - far) * pow(half - r, 2) + far * (half * half + r * r)) /
                                       steps,
                                   10 * half * half / steps,
                                   10 * r * r / steps,
                                   ((10 - far) * pow(half - r, 2) +
                                    far * (2 * half * half + 2 * r * r + pow(half - r, 2)) / 5) /
                                       10};
        assert_true(far > 0 && far < 10);
        assert_close(s->lesson.loss, expected[i], 1e-12);
        pullarm_flow_sampler_destroy(s);
    }
}

TEST(exact_probabilities_match_frequencies_and_backward_estimates) {
    enum { DRAWS = 20000 };
    const char *form = "{env: {type: Stack, subenvs: [{type: Grid, length: 2},"
                       "   {type: Tetris, width: 4, height: 2, pieces: [O, I]}]},"
                       " reward: tetris, train: {hidden: [8], trajectories: 800, max_states: %d,"
                       "   learning_rate: 0.02}}";
    pullarm_flow_sampler *s = sampler_from(parsed(form, 1000));
    pullarm_flow_sampler *unlisted = sampler_from(parsed(form, 0));
    assert_ok(pullarm_flow_sampler_train(s, NULL, NULL));
    assert_ok(pullarm_flow_sampler_train(unlisted, NULL, NULL));
    const size_t width = s->env->shape.state_dim;
    bool exact = false;
    const pullarm_flow_samples draws = {sizeof draws, scratch(DRAWS * width, sizeof(double)),
                                        .log_probs = scratch(DRAWS, sizeof(double)),
                                        .exact = &exact};
    assert_ok(pullarm_flow_sampler_sample(s, 1, 0, DRAWS, &draws));
    assert_true(exact);
    /* Each of 4 cells with two Os, two Is, or one O in the middle. */
    assert_int_equal(s->exact.count, 12);
    assert_close(s->exact.figures->log_z, log(4 * (1 + 1 + 0.5)), 1e-12);
    double tv = 0;
    for (size_t o = 0; o < s->exact.count; o++) {
        const double *object = pa_set_at(&s->exact.graph.states, s->exact.objects[o]);
        const double p = s->exact.mass[s->exact.objects[o]];
        double frequency = 0;
        for (size_t i = 0; i < DRAWS; i++)
            frequency += pa_same_numbers(draws.states + i * width, object, width) / (double)DRAWS;
        assert_close(frequency, p, 4.5 * sqrt(p / DRAWS));
        tv += fabs(p - exp(s->exact.log_rewards[o]) / 10) / 2;
    }
    assert_close(s->exact.tv, tv, 1e-12);

    double estimated[100];
    assert_ok(pullarm_flow_sampler_sample(
        unlisted, 1, 50, 100,
        &(pullarm_flow_samples){sizeof draws, .log_probs = estimated, .exact = &exact}));
    assert_false(exact);
    double ratio = 0;
    for (size_t i = 0; i < 100; i++)
        ratio += exp(estimated[i] - draws.log_probs[50 + i]) / 100;
    assert_close(ratio, 1, 0.03);
    pullarm_flow_sampler_destroy(s);
    pullarm_flow_sampler_destroy(unlisted);
}

TEST(rewards_have_their_published_values) {
    static const struct {
        const char *env, *reward, *object;
        double value;
    } cases[] = {
        {"{type: Grid, length: 8}", "hypergrid", "[1 6]", 2.6},
        {"{type: Grid, length: 8}", "hypergrid", "[0 6]", 0.6},
        {"{type: Grid, length: 8}", "{type: hypergrid, r0: 0.01}", "[2 6]", 0.01},
        /* On the open bounds 0.3 and 0.25. */
        {"{type: Grid, length: 16}", "hypergrid", "[12 13]", 0.6},
        {"{type: Grid, length: 5}", "hypergrid", "[1 0]", 0.1},
        {"ContinuousCube", "corners", "[0.125 0.875]", 3.183098861837907},
        {"ContinuousCube", "corners", "[0.125 1]", 1.70379004390453},
        {"ContinuousCube", "{type: corners, do_threshold: true}", "[0.125 0.875]", 10},
        {"ContinuousCube", "{type: corners, do_gaussians: false}", "[0.25 0.875]", 0.51},
        {"Scrabble", "scrabble", "Q U I C K", 20},
        {"Scrabble", "{type: scrabble, words: [quiz, antidisestablishment]}", "Q U I Z", 22},
        {"Scrabble", "{type: scrabble, words: [quiz]}", "Q U I", 0},
        {"{type: Tetris, width: 3, height: 2}", "tetris", "[0 400 400] [0 400 400]", 4.0 / 6},
        {"Choice", "{type: weights, values: [1, -3, 2], transform: absolute}", "2", 3},
        {"Choice", "{type: weights, values: [1, 3, 2], transform: power, beta: 2}", "2", 9},
        {"Choice", "{type: uniform, transform: exponential, alpha: 2, beta: -1}", "2",
         0.7357588823428847},
        {"{type: Stack, subenvs: [Grid, Grid]}",
         "{type: sum, terms: [{type: uniform, transform: product, beta: 5}, {type: product, terms:"
         " [{type: hypergrid, stage: 0}, {type: hypergrid, stage: 1, transform: shift}]}]}",
         "Stage 1; [0 2]; [1 1]", 5 + 0.6 * 1.1},
    };
    for (size_t i = 0; i < PA_COUNT(cases); i++) {
        pullarm_flow_env *env = env_from(parsed("%s", cases[i].env));
        pa_reward reward;
        double log_reward = NAN;
        assert_ok(pa_reward_init(&reward, env, parsed("%s", cases[i].reward)));
        assert_ok(pa_reward_logs(&reward, 1, state_from(env, cases[i].object, true), &log_reward));
        assert_close(exp(log_reward), cases[i].value, 1e-12);
        pa_reward_free(&reward);
        pullarm_flow_env_destroy(env);
    }
}

static struct {
    size_t asked, fail_after;
    double at_two_one;
} oracle;

static pullarm_status counting(void *user, const pullarm_value *options, size_t count,
                               const double *states, double *rewards) {
    (void)user, (void)options;
    for (size_t i = 0; i < count; i++, states += 3)
        rewards[i] = states[1] == 2 && states[2] == 1 ? oracle.at_two_one : 1 + states[1];
    oracle.asked += count;
    return oracle.asked > oracle.fail_after ? pullarm_fail(PULLARM_FAILED, "out of credit")
                                            : PULLARM_OK;
}

static int register_reward(void **unused) {
    (void)unused;
    const pullarm_flow_reward_type type = {sizeof type, "counting", .compute = counting};
    return (int)pullarm_flow_reward_register(&type);
}

static pullarm_flow_sampler *counting_sampler(const char *train, double at_two_one) {
    oracle.asked = 0;
    oracle.fail_after = SIZE_MAX;
    oracle.at_two_one = at_two_one;
    return sampler_from(parsed(
        "{env: Grid, reward: counting, train: {hidden: [8], trajectories: 400, %s}}", train));
}

TEST(a_function_is_asked_once_for_each_object) {
    enum { NOISE_CHECKS = 2 * 3 }; /* after 1, 4 and 16 iterations */
    static const struct {
        const char *train;
        size_t asked;
    } cases[] = {{"loss: tb", 9 + NOISE_CHECKS},
                 {"max_states: 0", 9 + NOISE_CHECKS},
                 {"loss: forward_looking", 18 + NOISE_CHECKS},
                 {"cache_size: 0, replay_size: 0", 409}};
    for (size_t i = 0; i < PA_COUNT(cases); i++) {
        pullarm_flow_sampler *s = counting_sampler(cases[i].train, 1);
        assert_ok(pullarm_flow_sampler_train(s, NULL, NULL));
        assert_int_equal(oracle.asked, cases[i].asked);
        assert_int_equal(s->oracle.queries + s->oracle.rechecks, cases[i].asked);
        pullarm_flow_sampler_destroy(s);
    }
}

TEST(a_bad_reward_is_reported_with_its_object) {
    static const struct {
        double value;
        const char *words;
    } cases[] = {{-2, "at '[2 1]': the reward is -2"},
                 {NAN, "at '[2 1]': the reward is NaN"},
                 {INFINITY, "at '[2 1]': the reward is inf"}};
    for (size_t i = 0; i < PA_COUNT(cases); i++) {
        pullarm_flow_sampler *s = counting_sampler(i ? "max_states: 0" : "seed: 0", cases[i].value);
        assert_invalid(pullarm_flow_sampler_train(s, NULL, NULL), cases[i].words);
        pullarm_flow_sampler_destroy(s);
    }
}

static const char *results_without_time(pullarm_flow_sampler *s) {
    pullarm_value *results = NULL;
    pa_text json = {0};
    assert_ok(pullarm_flow_sampler_describe(s, NULL, &results));
    pa_remove(results, "seconds");
    pa_remove(results, "queries"); /* without a cache, each start lists the rewards again */
    pa_value_write(&json, results);
    const char *kept = memcpy(scratch(json.length + 1, 1), json.data, json.length + 1);
    pa_text_free(&json);
    pullarm_value_destroy(results);
    return kept;
}

TEST(a_run_that_fails_saves_and_resumes_ends_the_same) {
    const char *path = scratch_path("checkpoint.bin");
    for (size_t i = 0; i < PA_COUNT(losses); i++) {
        char train[128];
        pa_format(train, sizeof train, "loss: %s, cache_size: 0, replay_size: 3, mode_threshold: 3",
                  losses[i]);
        pullarm_flow_sampler *unbroken = counting_sampler(train, 7);
        assert_ok(pullarm_flow_sampler_train(unbroken, NULL, NULL));
        pullarm_flow_sampler *s = counting_sampler(train, 7);
        for (int stop = 0; stop < 2; stop++) {
            oracle.fail_after = oracle.asked + 120;
            assert_fails(pullarm_flow_sampler_train(s, path, NULL), PULLARM_FAILED, "of credit");
            pullarm_flow_sampler_destroy(s);
            assert_ok(pullarm_flow_sampler_load(path, NULL, &s));
            assert_in_range(s->tally.trajectories, 1, 399);
        }
        oracle.fail_after = SIZE_MAX;
        assert_ok(pullarm_flow_sampler_train(s, path, NULL));
        assert_memory_equal(s->model.network.parameters, unbroken->model.network.parameters,
                            s->model.network.size * sizeof(float));
        assert_string_equal(results_without_time(s), results_without_time(unbroken));
        pullarm_flow_sampler_destroy(s);
        pullarm_flow_sampler_destroy(unbroken);
    }
}

/* The file is the preset `mixed` after 4,000 trajectories, with hidden=[8] and replay_size=4. */
TEST(a_checkpoint_of_format_1_samples_and_trains_as_it_did) {
    static const struct {
        const char *start;
        double log_prob;
    } expected[] = {{"Stage 3; vowels; A E A; [6 6]; [0.42", -8.6840},
                    {"Stage 3; any; B A K; [1 0]; [0.62", -9.8408},
                    {"Stage 3; any; Z Z B; [7 7]; [0.74", -7.4799}};
    enum { COUNT = PA_COUNT(expected) };
    const char *path = source_path("tests/fixtures/flow-sampler-1.bin");
    pullarm_flow_sampler *s = NULL;
    assert_ok(pullarm_flow_sampler_load(path, NULL, &s));
    const size_t width = s->env->shape.state_dim;
    double log_probs[COUNT];
    const pullarm_flow_samples samples = {sizeof samples, scratch(COUNT * width, sizeof(double)),
                                          .log_probs = log_probs};
    assert_ok(pullarm_flow_sampler_sample(s, 0, 0, COUNT, &samples));
    for (size_t i = 0; i < COUNT; i++) {
        const char *text = text_of(s->env, samples.states + i * width);
        assert_memory_equal(text, expected[i].start, strlen(expected[i].start));
        assert_close(log_probs[i], expected[i].log_prob, 1e-3); /* instruction sets differ */
    }

    pullarm_value *spec = NULL;
    assert_ok(pa_value_copy(s->spec, &spec));
    pullarm_flow_sampler_destroy(s);
    pa_put_integer(pa_member(spec, "train"), "trajectories", 4160);
    assert_ok(pullarm_flow_sampler_load(path, spec, &s));
    assert_ok(pullarm_flow_sampler_train(s, NULL, NULL));
    assert_int_equal(s->tally.iterations, 260);
    assert_close(s->conditions.targets->log_z, 10.9285, 1e-3);
    pullarm_flow_sampler_destroy(s);

    pa_put_integer(pa_member(pa_member(spec, "env"), "subenvs")->items[2], "length", 5);
    assert_invalid(pullarm_flow_sampler_load(path, spec, &s),
                   "it was trained with env.subenvs.2.length = 8, not 5");
    pullarm_value_destroy(spec);
}

/* Each draw is 0, or with a small chance its reciprocal: the worst case for a limit by moments. */
TEST(a_lower_limit_of_a_mean_fails_no_more_often_than_its_risk) {
    enum { TRIALS = 300, DRAWS = 100 };
    static const double chances[] = {1, 0.5, 0.05, 0.005};
    pa_rng rng = pa_rng_from(0, "limits");
    for (size_t c = 0; c < PA_COUNT(chances); c++) {
        size_t failures = 0;
        double total = 0;
        for (size_t trial = 0; trial < TRIALS; trial++) {
            double logs[DRAWS];
            for (size_t i = 0; i < DRAWS; i++)
                logs[i] = pa_rng_uniform(&rng) < chances[c] ? -1500 - log(chances[c]) : -INFINITY;
            const double limit = pa_log_mean_at_least(logs, DRAWS, 0.1) + 1500;
            failures += limit > 0;
            total += exp(limit) / TRIALS;
        }
        assert_true(failures <= TRIALS / 10);
        assert_true(total > chances[c] - 0.05);
    }
}

TEST(a_full_cache_forgets_its_worse_half_and_keeps_their_sum) {
    const char *form = "{env: {type: Grid, length: 12}, reward: hypergrid, train: {hidden: [8], "
                       "trajectories: 3000, replay_size: 5, best_count: 5, max_states: 0, "
                       "estimate_trajectories: 0, random_action_prob: 0.3, cache_size: 24}}";
    pullarm_flow_sampler *s = sampler_from(parsed("%s", form));
    assert_ok(pullarm_flow_sampler_train(s, NULL, NULL));
    assert_in_range(s->oracle.states.count, 12, 24 + 16);
    for (size_t i = 0; i < s->replay.count; i++) {
        const size_t place = s->replay.places[i];
        double log_reward;
        assert_ok(
            pa_reward_logs(&s->oracle.reward, 1, pa_set_at(&s->oracle.states, place), &log_reward));
        assert_close(s->oracle.logs[place], log_reward, 0);
        assert_true(pa_flow_replay_has(&s->replay, place));
    }
    assert_close(s->oracle.logs[s->replay.ranks[0]], log(2.6), 1e-12);
    pa_flow_estimate estimate;
    assert_ok(pa_sampler_estimate(s, NULL, &estimate));
    assert_true(estimate.low >= s->conditions.targets->log_seen && estimate.low > log(2.6));
    assert_true(estimate.low < log(144 * 0.1 + 36 * 0.5 + 4 * 2));
    pullarm_flow_sampler_destroy(s);
}

TEST(a_checkpoint_opens_though_it_lacks_a_newer_option) {
    const char *path = scratch_path("older.bin");
    pullarm_flow_sampler *s = counting_sampler("seed: 0", 1);
    pa_remove(pa_member(s->spec, "train"), "warmup");
    pa_remove(pa_member(s->spec, "env"), "cell_min");
    assert_ok(pullarm_flow_sampler_save(s, path));
    pullarm_flow_sampler_destroy(s);
    assert_ok(pullarm_flow_sampler_load(path, NULL, &s));
    assert_close(pa_get_real(s->train, "warmup"), 0.2, 0);
    pullarm_flow_sampler_destroy(s);
}

TEST(a_short_training_has_a_curve_of_total_variation) {
    pullarm_flow_sampler *s =
        sampler_from(parsed("{env: {type: Grid, n_dim: 3, length: 8}, reward: hypergrid, train: "
                            "{hidden: [4], trajectories: 320}}"));
    assert_ok(pullarm_flow_sampler_train(s, NULL, NULL));
    assert_int_equal(s->point_count, 20);
    for (size_t i = 0; i < s->point_count; i++)
        assert_true(s->curve[i].tv > 0);
    pullarm_flow_sampler_destroy(s);
}

#define EIGHT "1, 1, 1, 1, 1, 1, 1, 1, "

TEST(what_does_not_suit_is_refused_up_front) {
    static const char *const cases[][2] = {
        {"env: " MIXED ", reward: uniform, train: {loss: fm}", "stage 1 (ContinuousCube) is cont"},
        {"env: Grid, reward: uniform, train: {loss: vargrad, batch_size: 1}", "at least 2"},
        {"env: Grid, reward: uniform, train: {loss: vargard}", "did you mean 'vargrad'"},
        {"env: Grid, reward: uniform, train: {hidden: [1.5]}", "hidden: width 1"},
        {"env: Grid, reward: uniform, train: {hidden: [" EIGHT EIGHT EIGHT EIGHT "]}",
         "more than 31 layers"},
        {"env: Grid, reward: uniform, train: {condition: 0}", "condition: it needs a Stack"},
        {"env: " TWINS ", reward: uniform, train: {condition: 1}", "conditions come first"},
        {"env: " MIXED ", reward: uniform, train: {condition: [0, 1]}", "is continuous; list"},
        {"env: " TWINS ", reward: uniform, train: {condition: 0, loss: vargrad}", "takes no cond"},
        {"env: Grid, reward: uniform, train: {loss: forward_looking, max_queries: 9}",
         "cannot keep"},
        {"env: Grid, reward: uniform, train: {data_from_target: true}", "needs data"},
        {"env: Grid, reward: uniform, train: {init: missing}", "init: "},
        {"env: Grid", "reward is missing"},
        {"env: Grid, reward: tetris", "it reads a built-in Tetris, and Grid has none"},
        {"env: Grid, reward: {type: uniform, beta: 2}", "need a transform"},
        {"env: Grid, reward: {type: sum, terms: []}", "terms is empty"},
        {"env: " TWINS ", reward: {type: weights, values: [1, 2, 3]}", "several Choices"},
        {"env: Choice, reward: {type: weights, values: [1]}", "has 3 options"},
        {"env: {type: Scrabble, letters: [ch]}, reward: scrabble", "only A to Z"},
    };
    for (size_t i = 0; i < PA_COUNT(cases); i++) {
        pullarm_flow_sampler *s = NULL;
        assert_invalid(pullarm_flow_sampler_create(parsed("{%s}", cases[i][0]), &s), cases[i][1]);
    }
}

static pullarm_status forbid_after_one(void *user, const pullarm_flow_restriction *restriction) {
    if (restriction->leaf == 1 && restriction->state[1] == 1)
        restriction->excluded[0] = *(const bool *)user;
    return PULLARM_OK;
}

TEST(loading_notices_a_constraint_that_has_come_to_allow_more) {
    const char *path = scratch_path("constrained.bin");
    bool forbids = true;
    pullarm_value *spec = NULL;
    assert_ok(pullarm_value_parse(
        "{env: {type: Stack, subenvs: [Choice, Choice, ContinuousCube], constraints: [{"
        "   when: [{stage: 0, is: 2}, {stage: 1, is: 3}], then: {stage: 2, ignored_dims: [0, "
        "1]}}]},"
        " reward: uniform, train: {hidden: 2, trajectories: 16}}",
        &spec));
    assert_ok(pullarm_value_set_callback(pa_member(spec, "env"), "constrain",
                                         (pullarm_function)forbid_after_one, &forbids));
    pullarm_flow_sampler *s = NULL;
    assert_ok(pullarm_flow_sampler_create(spec, &s));
    assert_ok(pullarm_flow_sampler_train(s, path, NULL));
    pullarm_flow_sampler_destroy(s);

    assert_ok(pullarm_flow_sampler_load(path, spec, &s));
    const double objects[][6] = {{1, 2, 1, 1, .5, .5}, {1, 2, 2, 3, .5, .5}, {1, 2, 2, 2, .5, .5}};
    double log_probs[PA_COUNT(objects)];
    assert_ok(pullarm_flow_sampler_log_probs(s, 0, PA_COUNT(objects), (const double *)objects,
                                             log_probs));
    assert_true(log_probs[0] == -INFINITY && log_probs[1] == -INFINITY && isfinite(log_probs[2]));
    pullarm_flow_sampler_destroy(s);

    forbids = false;
    assert_invalid(pullarm_flow_sampler_load(path, spec, &s),
                   "the rules of stage 1 (Choice) are not those that it was trained with");
    pullarm_value_destroy(spec);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_loss_has_the_gradient_of_its_finite_differences),
        cmocka_unit_test(each_loss_has_the_value_worked_out_by_hand),
        cmocka_unit_test(exact_probabilities_match_frequencies_and_backward_estimates),
        cmocka_unit_test(rewards_have_their_published_values),
        cmocka_unit_test(a_function_is_asked_once_for_each_object),
        cmocka_unit_test(a_bad_reward_is_reported_with_its_object),
        cmocka_unit_test(a_run_that_fails_saves_and_resumes_ends_the_same),
        cmocka_unit_test(a_checkpoint_of_format_1_samples_and_trains_as_it_did),
        cmocka_unit_test(a_lower_limit_of_a_mean_fails_no_more_often_than_its_risk),
        cmocka_unit_test(a_full_cache_forgets_its_worse_half_and_keeps_their_sum),
        cmocka_unit_test(a_checkpoint_opens_though_it_lacks_a_newer_option),
        cmocka_unit_test(a_short_training_has_a_curve_of_total_variation),
        cmocka_unit_test(loading_notices_a_constraint_that_has_come_to_allow_more),
        cmocka_unit_test(what_does_not_suit_is_refused_up_front),
    };
    return cmocka_run_group_tests(tests, register_reward, NULL);
}
