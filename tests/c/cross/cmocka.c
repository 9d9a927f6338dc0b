#include "cmocka.h"

#include <stdlib.h>

void check_that(int holds, const char *condition, const char *file, int line) {
    if (holds)
        return;
    fprintf(stderr, "%s:%d: %s\n", file, line, condition);
    exit(1);
}

int run_group(const struct CMUnitTest *tests, size_t count, fixture *setup, fixture *teardown) {
    void *shared = NULL;
    assert_true(!setup || setup(&shared) == 0);
    for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
        void *state = shared ? shared : test->initial_state;
        fprintf(stderr, "%s\n", test->name);
        test->test_func(&state);
    }
    return teardown ? teardown(&shared) : 0;
}
