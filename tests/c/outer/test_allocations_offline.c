/* Evaluations of each kind of log, with each allocation failing in turn, and on several threads. */
#include "base/file.h"
#include "base/random.h"
#include "pullarm/evaluate.h"
#include "support/starving.h"

static pullarm_status evaluate(const pullarm_value *settings, const pullarm_decisions *decisions,
                               uint64_t *answer) {
    pullarm_value *found;
    char *table = NULL;
    PA_TRY(pullarm_evaluate(settings, decisions, NULL, &found));
    const pullarm_status status = pullarm_evaluation_table(found, &table);
    *answer = table ? pa_hash(table, strlen(table), 0) : 0;
    pullarm_free(table);
    pullarm_value_destroy(found);
    return status;
}

static pullarm_status evaluate_file(const void *settings, uint64_t *answer) {
    return evaluate(settings, NULL, answer);
}

/* A policy that is trained and saved, one that was saved before, and a fixed one. */
static void starve_on(const char *text, const char *fixed) {
    const char *log = scratch_path("log");
    const char *earlier = scratch_path("earlier.policy");
    uint64_t answer;
    assert_ok(pa_file_write(log, text, strlen(text)));
    assert_ok(evaluate_file(
        parsed("{log: \"%s\", policies: [lin_ucb, \"%s\"], save: \"%s\"}", log, fixed, earlier),
        &answer));
    fail_each_allocation(
        evaluate_file,
        parsed("{log: \"%s\", policies: [ucb1, \"%s\", \"%s\"], save: \"%s\", folds: 2, jobs: 1}",
               log, earlier, fixed, scratch_path("new.policy")));
}

TEST(a_table) {
    starve_on("x,action,reward,eligible_arms,pi_a,pi_b\n1,a,1,a|b,1,0\n2,b,0,,0,1\n3,a,0,a,1,0\n",
              "columns:pi_");
}

TEST(vowpal_wabbit_blocks) {
    starve_on("shared | s\n0:1:0.5 | a\n| b\n\nshared | t\n| a\n0:0:0.5 | b\n", "random");
}

enum { ROWS = 1200 }; /* more than train_rows, so that some stream past */

static pullarm_status evaluate_arrays(const void *settings, uint64_t *answer) {
    float features[ROWS];
    uint32_t actions[ROWS];
    double rewards[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        features[i] = (float)(i % 7);
        actions[i] = (uint32_t)(i % 3);
        rewards[i] = i % 7 > i % 3;
    }
    const pullarm_contexts contexts = {sizeof contexts, ROWS, 3,
                                       .shared = {.width = 1, .values = features}};
    return evaluate(
        settings,
        &(pullarm_decisions){sizeof(pullarm_decisions), &contexts, actions, .rewards = rewards},
        answer);
}

TEST(arrays_on_any_number_of_threads) {
    uint64_t answers[2];
    for (int i = 0; i < 2; i++)
        assert_ok(evaluate_arrays(
            parsed("{policies: [lin_ucb, lin_ts], train_rows: 1000, jobs: %d}", 1 + 3 * i),
            &answers[i]));
    assert_int_equal(answers[0], answers[1]);
}

int main(void) {
    uses_threads();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table),
        cmocka_unit_test(vowpal_wabbit_blocks),
        cmocka_unit_test(arrays_on_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
