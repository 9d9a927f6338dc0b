/* Users' policies and datasets, through the public API. */
#include "pullarm/private.h"
#include "pullarm/pullarm.h"
#include "support/testing.h"

enum { ARMS = 3, WIDTH = 2, ROWS = 6 };

/* Scores an arm by the rewards that it has earned, weighted by the last feature. */
typedef struct tally {
    double start, totals[ARMS];
} tally;

static pullarm_status create(void *user, const pullarm_value *options, const pullarm_shape *shape,
                             void **state) {
    (void)user;
    if (shape->arms != ARMS || shape->shared_width != WIDTH)
        return pullarm_fail(PULLARM_INVALID, "not my shape");
    tally *self = *state = calloc(1, sizeof *self);
    if (self)
        self->start = pullarm_value_real(pullarm_value_get(options, "start"));
    return self ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static pullarm_status score(void *state, const pullarm_contexts *context,
                            const pullarm_scores *scores) {
    const tally *self = state;
    for (size_t arm = 0; arm < ARMS; arm++)
        scores->values[arm] = self->start + self->totals[arm] * context->shared.values[WIDTH - 1];
    return PULLARM_OK;
}

static pullarm_status learn(void *state, const pullarm_observation *seen) {
    ((tally *)state)->totals[seen->arm] += seen->reward * seen->shared[WIDTH - 1];
    return PULLARM_OK;
}

static pullarm_status save(void *state, const char **bytes, size_t *length) {
    *bytes = state;
    *length = sizeof(tally);
    return PULLARM_OK;
}

static pullarm_status load(void *state, const char *bytes, size_t length) {
    if (length != sizeof(tally))
        return pullarm_fail(PULLARM_INVALID, "not a tally");
    memcpy(state, bytes, length);
    return PULLARM_OK;
}

static const pullarm_option tally_options[] = {{"start", PULLARM_REAL, "1", NULL, "offset"}, {0}};

static const pullarm_policy_type tally_type = {
    .size = sizeof tally_type,
    .name = "tally",
    .options = tally_options,
    .scores = PULLARM_SCORES_WEIGHTS,
    .create = create,
    .destroy = free,
    .score = score,
    .learn = learn,
    .save = save,
    .load = load,
};

/* The vector (0, 2). */
static const pullarm_contexts sparse = {
    .size = sizeof sparse,
    .count = 1,
    .arms = ARMS,
    .shared = {WIDTH, (const float[]){2}, (const uint32_t[]){1}, (const size_t[]){0, 1}},
};

static pullarm_status chances_of(pullarm_policy *policy, double *chances) {
    pullarm_choices out = {.size = sizeof out};
    out.probabilities = chances;
    return pullarm_policy_choose(policy, &sparse, &out);
}

TEST(a_registered_policy_learns_and_is_saved) {
    pullarm_policy *policy;
    assert_ok(pullarm_policy_register(&tally_type));
    assert_invalid(pullarm_policy_create("tally", parsed("{strat: 2}"), &policy), "'start'");
    assert_ok(pullarm_policy_create("tally", parsed("{start: 2}"), &policy));
    const pullarm_feedback feedback = {
        .size = sizeof feedback, .arms = (uint32_t[]){1}, .rewards = (double[]){1}};
    assert_ok(pullarm_policy_learn(policy, &sparse, &feedback));
    assert_invalid(pullarm_policy_add_arms(policy, 1), "no add_arms");
    assert_ok(pullarm_policy_save(policy, scratch_path("tally")));
    pullarm_policy_destroy(policy);

    double chances[ARMS] = {0};
    assert_ok(pullarm_policy_load(scratch_path("tally"), &policy));
    assert_ok(pullarm_policy_resume(policy));
    assert_ok(chances_of(policy, chances));
    assert_close(chances[0], 0.2, 1e-12); /* the weights are 2, 2 + 2 · 2 and 2 */
    assert_close(chances[1], 0.6, 1e-12);
    pullarm_policy_destroy(policy);
}

TEST(forecasts_are_explored_predicted_and_saved) {
    pullarm_policy_type type = tally_type;
    pullarm_policy *policy;
    type.scores = PULLARM_SCORES_FORECASTS;
    assert_ok(pullarm_policy_register(&type));
    const pullarm_value *options =
        parsed("{exploration: squarecb, gamma_scale: 1, gamma_exponent: 0}");
    assert_ok(pullarm_policy_create("tally", options, &policy));
    for (uint32_t round = 0; round < 300; round++) {
        const pullarm_feedback feedback = {.size = sizeof feedback,
                                           .arms = (uint32_t[]){round % ARMS},
                                           .rewards = (double[]){round % 2 && round < 298}};
        assert_ok(pullarm_policy_learn(policy, &sparse, &feedback));
    }
    assert_ok(pullarm_policy_save(policy, scratch_path("forecasts")));
    pullarm_policy_destroy(policy);

    double chances[ARMS] = {0};
    double means[ARMS] = {0};
    double deviations[ARMS] = {0};
    assert_ok(pullarm_policy_load(scratch_path("forecasts"), &policy));
    assert_ok(pullarm_policy_predict(policy, &sparse, means, deviations));
    assert_close(means[0] - means[2], 4, 1e-12); /* arm 2 was paid once less */
    assert_close(deviations[0], 0.5 / sqrt(101), 1e-3);
    assert_ok(chances_of(policy, chances));
    assert_close(chances[2], 1.0 / (ARMS + 4), 1e-12);
    pullarm_policy_destroy(policy);
}

TEST(a_policys_faults_are_reported) {
    pullarm_policy_type type = tally_type;
    pullarm_policy *policy;
    double chances[ARMS];
    type.save = NULL;
    assert_ok(pullarm_policy_register(&type));
    assert_ok(pullarm_policy_create("tally", parsed("{start: -1}"), &policy));
    assert_fails(chances_of(policy, chances), PULLARM_FAILED, "the weight -1");
    assert_invalid(pullarm_policy_save(policy, scratch_path("none")), "cannot be saved");
    pullarm_policy_destroy(policy);

    pullarm_results *results;
    assert_invalid(pullarm_run(parsed("{policies: [tally]}"), NULL, NULL, &results), "my shape");
    type.name = "lin_ucb";
    assert_invalid(pullarm_policy_register(&type), "built-in");
    type.name = "a=b";
    assert_invalid(pullarm_policy_register(&type), "needs a name");
    type.name = "greedier";
    type.options = (const pullarm_option[]){{.name = "epsilon", .types = PULLARM_REAL}, {0}};
    assert_invalid(pullarm_policy_register(&type), "'epsilon' already");
}

static const float features[ROWS][WIDTH] = {{1, 0}, {0, 1}, {1, 1}, {2, 0}, {0, 2}, {2, 2}};
static const uint32_t labels[ROWS] = {0, 1, 2, 0, 1, 2};

static pullarm_status open_rows(void *user, const pullarm_value *options,
                                pullarm_dataset_facts *facts) {
    (void)user;
    facts->rows = ROWS;
    facts->shape = (pullarm_shape){.arms = ARMS, .shared_width = WIDTH};
    facts->state = (void *)pullarm_value_get(options, "fault");
    return PULLARM_OK;
}

static pullarm_status read_row(void *state, size_t index, const pullarm_rows *row) {
    const int64_t fault = index == 4 ? pullarm_value_integer(state) : 0;
    memcpy(row->shared, features[index], sizeof *features);
    row->rewards[labels[index]] = fault == 1 ? NAN : 1;
    return fault == 2 ? pullarm_fail(PULLARM_IO, "the tape broke") : PULLARM_OK;
}

static void register_rows(void) {
    static const pullarm_option options[] = {{"fault", PULLARM_INTEGER, "0", NULL, "which"}, {0}};
    const pullarm_dataset_type type = {.size = sizeof type,
                                       .name = "rows",
                                       .options = options,
                                       .open = open_rows,
                                       .read = read_row};
    assert_ok(pullarm_dataset_register(&type));
}

TEST(arrays_and_a_reader_of_the_same_rows_give_the_same_runs) {
    register_rows();
    const pullarm_contexts contexts = {
        .size = sizeof contexts,
        .count = ROWS,
        .arms = ARMS,
        .shared = {.width = WIDTH, .values = (const float *)features}};
    pullarm_arrays arrays = {.size = sizeof arrays, .contexts = &contexts, .labels = labels};
    pullarm_dataset *dataset;
    pullarm_results *results[2];
    assert_ok(pullarm_dataset_from_arrays(&arrays, &dataset));
    assert_ok(pullarm_run(parsed("{policies: [lin_ts]}"), dataset, NULL, &results[0]));
    assert_ok(pullarm_run(parsed("{policies: [lin_ts], dataset: rows}"), NULL, NULL, &results[1]));
    for (size_t run = 0; run < 10; run++) {
        const double *curves[2];
        size_t points;
        for (size_t i = 0; i < 2; i++)
            assert_ok(pullarm_results_curve(results[i], run, &curves[i], &points));
        assert_int_equal(points, ROWS);
        assert_memory_equal(curves[0], curves[1], points * 3 * sizeof(double));
    }
    pullarm_results_destroy(results[0]);
    pullarm_results_destroy(results[1]);
    pullarm_dataset_destroy(dataset);

    arrays.labels = (const uint32_t[ROWS]){[5] = ARMS};
    assert_invalid(pullarm_dataset_from_arrays(&arrays, &dataset), "labels[5] is 3");
    arrays.labels = NULL;
    assert_invalid(pullarm_dataset_from_arrays(&arrays, &dataset), "labels or rewards");
}

TEST(a_bad_row_stops_the_run) {
    pullarm_results *results;
    register_rows();
    const char *settings = "{dataset: rows, policies: [random], set: {fault: %d}}";
    assert_invalid(pullarm_run(parsed(settings, 1), NULL, NULL, &results), "index 4: rewards");
    assert_fails(pullarm_run(parsed(settings, 2), NULL, NULL, &results), PULLARM_IO, "tape broke");
}

TEST(blocks_are_recognised_unless_any_one_value_differs) {
    enum { ROW = ARMS * WIDTH, SIZE = ROWS * ARMS * ROW };
    float dense[SIZE];
    float back[ROWS * ARMS][WIDTH];
    uint32_t blocks[ARMS];
    assert_ok(pullarm_contextualize((const float *)features, ROWS, WIDTH, ARMS, dense));
    dense[WIDTH] = -0.0F;
    assert_true(pullarm_decontextualize(dense, ROWS, WIDTH, ARMS, (float *)back));
    assert_memory_equal(back, features, sizeof features);
    for (size_t at = 0; at < SIZE; at++) {
        dense[at] += 0.5F;
        assert_false(pullarm_decontextualize(dense, ROWS, WIDTH, ARMS, (float *)back));
        dense[at] -= 0.5F;
    }
    assert_true(pullarm_decontextualize_rows(dense, ARMS, WIDTH, ARMS, (float *)back, blocks));
    assert_memory_equal(blocks, labels, sizeof blocks);
    assert_memory_equal(back[2], features[0], sizeof *features);
    dense[ROW - 1] = 1;
    assert_false(pullarm_decontextualize_rows(dense, 1, WIDTH, ARMS, (float *)back, blocks));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_registered_policy_learns_and_is_saved),
        cmocka_unit_test(forecasts_are_explored_predicted_and_saved),
        cmocka_unit_test(a_policys_faults_are_reported),
        cmocka_unit_test(arrays_and_a_reader_of_the_same_rows_give_the_same_runs),
        cmocka_unit_test(a_bad_row_stops_the_run),
        cmocka_unit_test(blocks_are_recognised_unless_any_one_value_differs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
