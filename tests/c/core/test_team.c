/* Short steps on several threads, and a network that is trained so. */
#include "base/team.h"
#include "flow/train/sampler.h"
#include "support/testing.h"

enum { ITEMS = 100, GRAIN = 4 };

static void count_visits(const void *user, size_t first, size_t end) {
    int *visits = *(int *const *)user;
    for (size_t i = first; i < end; i++)
        visits[i] += first % GRAIN == 0;
}

TEST(every_item_is_done_once_in_whole_grains) {
    for (size_t jobs = 1; jobs <= 5; jobs++) {
        pa_team *team = pa_team_start(jobs);
        int visits[ITEMS] = {0};
        for (size_t count = 0; count <= ITEMS; count++)
            pa_team_share(team, count, GRAIN, count_visits, &(int *){visits});
        pa_team_stop(team);
        for (size_t i = 0; i < ITEMS; i++)
            assert_int_equal(visits[i], ITEMS - i);
    }
}

static uint64_t weights_on(int jobs) {
    pullarm_flow_sampler *sampler = NULL;
    assert_ok(pullarm_flow_sampler_create(
        parsed("{env: {type: Grid, n_dim: 3, length: 8}, reward: {type: corners}, train: {hidden: "
               "[150, 130], trajectories: 96, batch_size: 32, max_states: 0, jobs: %d}}",
               jobs),
        &sampler));
    assert_ok(pullarm_flow_sampler_train(sampler, NULL, NULL));
    const pa_network *network = &sampler->model.network;
    const uint64_t hash = pa_hash(network->parameters, network->size * sizeof(float), 0);
    pullarm_flow_sampler_destroy(sampler);
    return hash;
}

TEST(a_sampler_learns_the_same_on_any_number_of_threads) {
    assert_int_equal(weights_on(1), weights_on(3));
}

int main(void) {
    uses_threads();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_item_is_done_once_in_whole_grains),
        cmocka_unit_test(a_sampler_learns_the_same_on_any_number_of_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
