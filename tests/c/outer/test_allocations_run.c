/* The runner, result folders and reports, with each allocation failing in turn. */
#include "base/file.h"
#include "base/random.h"
#include "pullarm/experiment.h"
#include "support/starving.h"

static pullarm_status digest(const pullarm_results *results, uint64_t *answer) {
    pullarm_value *description;
    PA_TRY(pullarm_results_describe(results, &description));
    const pullarm_value *rows = pa_member(description, "standings");
    for (size_t i = 0; i < rows->count; i++)
        pa_remove(rows->items[i], "seconds_mean");
    *answer = pa_value_hash(rows, 0);
    pullarm_value_destroy(description);
    char *table;
    PA_TRY(pullarm_results_table(results, &table));
    free(table);
    return PULLARM_OK;
}

static pullarm_status run(const void *settings, uint64_t *answer) {
    pullarm_results *results;
    if (pa_has(settings, "out"))
        remove_folder(pa_get_string(settings, "out"));
    PA_TRY(pullarm_run(settings, NULL, NULL, &results));
    /* One run's want of memory does not stop the others, and shows only here. */
    const bool starved = pullarm_results_status(results) != PULLARM_OK;
    assert_true(!starved || strstr(pullarm_last_error(), "out of memory"));
    const pullarm_status status = starved ? PULLARM_NO_MEMORY : digest(results, answer);
    pullarm_results_destroy(results);
    return status;
}

TEST(a_tuned_sweep_from_a_file) {
    static const char file[] = "policies: [&one {name: lin_ucb}]\nrounds: 3\nseeds: 1\njobs: 1\n"
                               "sweep: {exploration_rate: [1, 2]}\n";
    const char *path = scratch_path("sweep.yaml");
    assert_ok(pa_file_write(path, file, strlen(file)));
    fail_each_allocation(run, parsed("{dataset: '%s'}", path));
}

TEST(a_calvera_file) {
    fail_each_allocation(
        run, parsed("{calvera: {dataset: wheel, bandit: [random], comparison_key: bandit, "
                    "max_samples: 3}, jobs: 1}"));
}

static pullarm_status sum_up(const void *results, uint64_t *answer) {
    char *latex;
    PA_TRY(digest(results, answer));
    PA_TRY(pullarm_results_latex(results, &latex));
    *answer = pa_hash(latex, strlen(latex), *answer);
    free(latex);
    return PULLARM_OK;
}

TEST(a_summary) {
    pullarm_results *results = NULL;
    assert_ok(
        pullarm_run(parsed("{dataset: [wheel, synthetic_sin], policies: [random, 'always:1'], "
                           "rounds: 3, seeds: 2}"),
                    NULL, NULL, &results));
    fail_each_allocation(sum_up, results);
    pullarm_results_destroy(results);
}

TEST(a_folder_with_a_table_of_rewards_to_save_from) {
    static const char table[] = "x,a,b\n1,0,1\n2,,1\n3,0,1\n";
    assert_ok(pa_make_folders(scratch_path("tables")));
    assert_ok(pa_file_write(scratch_path("tables/t.csv"), table, strlen(table)));
    fail_each_allocation(run,
                         parsed("{dataset: '%s', dataset_options: {rewards: [a, b]}, seeds: 1, "
                                "policies: [greedy, 'always:a'], jobs: 1, save: '%s'}",
                                scratch_path("tables"), scratch_path("every.policy")));
}

static pullarm_status report(const void *folder, uint64_t *answer) {
    pullarm_results *results;
    PA_TRY(pullarm_results_load((const char *[]){folder}, 1, NULL, &results));
    pullarm_status status = pullarm_results_publish(results, folder, NULL);
    pullarm_results_destroy(results);
    static const char *const names[] = {"report.html", "results.json", "curves.csv", "runs.csv"};
    for (size_t i = 0; i < PA_COUNT(names) && !status; i++) {
        char path[PA_PATH_SIZE];
        pa_text text = {0};
        assert_ok(pa_path_join(path, folder, names[i]));
        status = pa_file_read(path, SIZE_MAX, &text);
        *answer = pa_hash(text.data, text.length, *answer);
        pa_text_free(&text);
    }
    return status;
}

TEST(a_result_folder_and_its_report) {
    const char *folder = scratch_path("results");
    const pullarm_value *settings = parsed(
        "{policies: [random], rounds: 3, seeds: 2, jobs: 1, out: '%s', save: '%s', log: '%s'}",
        folder, scratch_path("policy"), scratch_path("log.csv"));
    fail_each_allocation(run, settings);
    uint64_t answer;
    assert_ok(run(settings, &answer));
    fail_each_allocation(report, folder);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tuned_sweep_from_a_file),
        cmocka_unit_test(a_calvera_file),
        cmocka_unit_test(a_summary),
        cmocka_unit_test(a_folder_with_a_table_of_rewards_to_save_from),
        cmocka_unit_test(a_result_folder_and_its_report),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
