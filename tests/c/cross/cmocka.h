/* The part of cmocka that the core's tests use, for the cross build. The real one would need a
 * second architecture added to the developer's package manager. The first failure ends the program.
 */
#ifndef TESTS_CROSS_CMOCKA_H
#define TESTS_CROSS_CMOCKA_H

#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef int fixture(void **state);

struct CMUnitTest {
    const char *name;
    void (*test_func)(void **state);
    fixture *setup_func, *teardown_func;
    void *initial_state;
};

#define cmocka_unit_test(test)                                                                     \
    { #test, test, NULL, NULL, NULL }
#define cmocka_run_group_tests(tests, setup, teardown)                                             \
    run_group(tests, sizeof(tests) / sizeof *(tests), setup, teardown)
int run_group(const struct CMUnitTest *tests, size_t count, fixture *setup, fixture *teardown);

void check_that(int holds, const char *condition, const char *file, int line);
#define _fail(file, line) check_that(0, "failed", file, line)
#define print_error(...) fprintf(stderr, __VA_ARGS__)
#define print_message(...) printf(__VA_ARGS__)

#define assert_true(condition) check_that(!!(condition), #condition, __FILE__, __LINE__)
#define assert_false(condition) assert_true(!(condition))
#define assert_null(pointer) assert_true((pointer) == NULL)
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#define assert_int_not_equal(a, b) assert_true((uintmax_t)(a) != (uintmax_t)(b))
#define assert_in_range(n, low, high)                                                              \
    assert_true((uintmax_t)(n) - (low) <= (uintmax_t)(high) - (low))
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)
#define assert_memory_equal(a, b, size) assert_true(memcmp(a, b, size) == 0)

#endif
