/* The runner through the C API, so that the sanitizers see its threads and its files. The command's
 * tests go through its behaviour at length. */
#include "base/file.h"
#include "io/yaml.h"
#include "pullarm/private.h"
#include "support/testing.h"

#define SWEEP                                                                                      \
    "policies: [random, lin_ucb, lin_ts], rounds: 300, seeds: 3, sweep: {exploration_rate: [0.1, " \
    "9], delta: [0.5, 0.9]}"

/* A hash of all that must not depend on how the runs were played. Destroys the results. */
static uint64_t outcome_of(pullarm_results *results) {
    pullarm_value *description = NULL;
    assert_ok(pullarm_results_status(results));
    assert_ok(pullarm_results_describe(results, &description));
    for (size_t part = 0; part < description->count; part++)
        for (size_t i = 0; i < description->items[part]->count; i++) {
            pa_remove(description->items[part]->items[i], "seconds");
            pa_remove(description->items[part]->items[i], "seconds_mean");
        }
    assert_int_equal(pa_member(description, "runs")->count, 2 * 3 * 3);
    const uint64_t hash = pa_value_hash(description, 0);
    pullarm_value_destroy(description);
    pullarm_results_destroy(results);
    return hash;
}

static uint64_t run(const pullarm_value *settings) {
    pullarm_results *results = NULL;
    assert_ok(pullarm_run(settings, NULL, NULL, &results));
    return outcome_of(results);
}

TEST(threads_folders_and_parts_change_nothing) {
    const uint64_t expected = run(parsed("{" SWEEP ", jobs: 1}"));
    const char *folder = scratch_path("results");
    for (int again = 0; again < 2; again++)
        assert_true(run(parsed("{" SWEEP ", jobs: 4, out: '%s'}", folder)) == expected);
    pullarm_results *results = NULL;
    assert_ok(pullarm_results_load(&folder, 1, NULL, &results));
    assert_true(outcome_of(results) == expected);

    enum { PARTS = 4 };
    char *bytes[PARTS];
    size_t lengths[PARTS];
    pullarm_experiment *experiment = NULL;
    assert_ok(pullarm_experiment_create(parsed("{" SWEEP "}"), NULL, 0, NULL, &experiment));
    for (size_t part = 0; part < PARTS; part++) {
        assert_ok(pullarm_experiment_run(experiment, part, PARTS, NULL, &results));
        assert_ok(pullarm_results_serialize(results, &bytes[part], &lengths[part]));
        pullarm_results_destroy(results);
    }
    pullarm_experiment_destroy(experiment);
    assert_ok(pullarm_results_merge((const char *const *)bytes, lengths, PARTS, NULL, &results));
    assert_ok(pullarm_results_publish(results, scratch_path("merged"), NULL));
    assert_true(outcome_of(results) == expected);
    for (size_t part = 0; part < PARTS; part++)
        pullarm_free(bytes[part]);
}

TEST(a_calvera_file_leaves_its_logs) {
    static const char file[] =
        "dataset: wheel\nbandit: [lin_ts, neural_ucb]\ncomparison_key: bandit\n"
        "network: linear\nmax_samples: 50\nfeedback_delay: 4\ndata_sampler: sorted\n";
    const char *path = scratch_path("experiment.yaml");
    assert_ok(pa_file_write(path, file, strlen(file)));
    pullarm_results *results = NULL;
    assert_ok(pullarm_run(parsed("{dataset: '%s'}", path), NULL, NULL, &results));
    pullarm_results_destroy(results);
    assert_true(pa_is_file(scratch_path("neural_ucb/lightning_logs/version_0/metrics.csv")));
    assert_true(pa_is_file(scratch_path("results/lin_ts/metrics.txt")));
}

static pullarm_status parse_yaml(const char *text, const char *expected) {
    pullarm_value *value = NULL;
    PA_TRY(pa_yaml_parse(text, strlen(text), &value));
    assert_true(pa_value_hash(value, 0) == pa_value_hash(parsed("%s", expected), 0));
    pullarm_value_destroy(value);
    return PULLARM_OK;
}

TEST(yaml_is_typed_merged_and_bounded) {
    assert_ok(parse_yaml("a: 1e-5\nb: '7'\nc:\nd: [x, True]\n",
                         "{a: 1e-5, b: '7', c: null, d: [x, true]}"));
    assert_ok(parse_yaml("a: &one {x: 1, y: 2}\nb:\n  <<: *one\n  x: 3\n",
                         "{a: {x: 1, y: 2}, b: {x: 3, y: 2}}"));
    assert_ok(parse_yaml("# nothing\n", "null"));
    assert_invalid(parse_yaml("a:\n\tb: 1\n", ""), "line 2: a tab");
    assert_invalid(parse_yaml("a: 1\nb: 2\na: 3\n", ""), "line 3: 'a' was already given on line 1");
    assert_invalid(parse_yaml("a: 1\n---\nb: 2\n", ""), "line 3: a second document");
    pa_text bomb = {0};
    pa_text_add(&bomb, "- &a0 x\n");
    for (int i = 0; i < 40; i++)
        pa_text_printf(&bomb, "- &a%d [*a%d, *a%d]\n", i + 1, i, i);
    assert_invalid(parse_yaml(bomb.data, ""), "limit of 100000 values");
    pa_text_free(&bomb);
}

int main(void) {
    uses_threads();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_folders_and_parts_change_nothing),
        cmocka_unit_test(a_calvera_file_leaves_its_logs),
        cmocka_unit_test(yaml_is_typed_merged_and_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
