/* Baselines share one game, and one dataset, across threads. */
#include "llm/results.h"
#include "support/testing.h"

static char *json_of(const char *game, int jobs, bool through_a_tree) {
    pullarm_llm_results *results = NULL;
    pullarm_value *description = NULL;
    char *json = NULL;
    assert_ok(
        pullarm_llm(parsed("{game: %s, jobs: %d, seed: 0, env_args: {max_turns: 20}}", game, jobs),
                    NULL, &results));
    pa_remove(results->summary, "seconds");
    for (size_t i = 0; i < results->card_count; i++)
        pa_remove(pa_member(results->summary, "agents")->items[i], "seconds_per_turn");
    assert_ok(pullarm_llm_results_describe(results, &description));
    assert_ok(through_a_tree ? pullarm_value_format(description, &json)
                             : pullarm_llm_results_json(results, &json));
    pullarm_value_destroy(description);
    pullarm_llm_results_destroy(results);
    return json;
}

TEST(the_description_is_the_json_on_any_number_of_threads) {
    static const char *const games[] = {"multi-armed-bandit", "wheel"};
    for (size_t i = 0; i < PA_COUNT(games); i++) {
        char *written = json_of(games[i], 1, false);
        char *described = json_of(games[i], 3, true);
        assert_string_equal(written, described);
        PA_FREE_ALL(written, described);
    }
}

int main(void) {
    uses_threads();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_description_is_the_json_on_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
