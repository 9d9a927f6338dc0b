/* Cross-fitting on several threads, which fill the layers of one store of events. */
#include "pullarm/evaluate.h"
#include "support/testing.h"

enum { ROWS = 1100 }; /* more than train_rows, so that some stream past */

/* Without propensities, so that every kind of model is fitted. */
static uint64_t estimates_on(int jobs) {
    static float features[ROWS];
    static uint32_t actions[ROWS];
    static double rewards[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        features[i] = (float)(i % 7);
        actions[i] = (uint32_t)(i % 3);
        rewards[i] = i % 7 > i % 3;
    }
    const pullarm_contexts contexts = {sizeof contexts, ROWS, 3,
                                       .shared = {.width = 1, .values = features}};
    const pullarm_decisions log = {sizeof log, &contexts, actions, .rewards = rewards};
    pullarm_value *found = NULL;
    assert_ok(pullarm_evaluate(parsed("{policies: [lin_ucb, ucb1], propensity: estimate, "
                                      "train_rows: 1000, folds: 3, jobs: %d}",
                                      jobs),
                               &log, NULL, &found));
    const uint64_t hash = pa_value_hash(pa_member(found, "estimates"), 0);
    pullarm_value_destroy(found);
    return hash;
}

TEST(the_number_of_threads_changes_nothing) { assert_int_equal(estimates_on(1), estimates_on(4)); }

int main(void) {
    uses_threads();
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_number_of_threads_changes_nothing)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
