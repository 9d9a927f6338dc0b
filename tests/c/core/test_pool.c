#include "base/pool.h"
#include "support/testing.h"

#include <sched.h>

static pullarm_status count_visit(void *user, size_t index, pa_pool *pool) {
    ((int *)user)[index]++;
    return pa_pool_advance(pool, 1);
}

TEST(every_task_runs_once) {
    int visits[1000] = {0};
    assert_ok(
        pa_pool_run(&(pa_work){.count = 1000, .jobs = 5, .task = count_visit, .user = visits}));
    for (size_t i = 0; i < 1000; i++)
        assert_int_equal(visits[i], 1);
}

static pullarm_status work_until_stopped(void *user, size_t index, pa_pool *pool) {
    if (user && index == 2)
        return PA_INVALID("task %zu broke", index);
    for (;; sched_yield())
        PA_TRY(pa_pool_advance(pool, 1));
}

TEST(a_failure_stops_the_rest_and_keeps_its_message) {
    assert_invalid(
        pa_pool_run(&(pa_work){.count = 9, .jobs = 3, .task = work_until_stopped, .user = "fail"}),
        "task 2 broke");
}

static bool stop_once_started(void *user, const char *task, uint64_t done, uint64_t total) {
    (void)user, (void)task, (void)total;
    return done == 0;
}

TEST(an_observer_cancels) {
    const pullarm_observer observer = {.size = sizeof observer, .progress = stop_once_started};
    assert_fails(pa_pool_run(&(pa_work){
                     .count = 9, .jobs = 2, .task = work_until_stopped, .observer = &observer}),
                 PULLARM_CANCELLED, "interrupted");
}

int main(void) {
    uses_threads();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_task_runs_once),
        cmocka_unit_test(a_failure_stops_the_rest_and_keeps_its_message),
        cmocka_unit_test(an_observer_cancels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
