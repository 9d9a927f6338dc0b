/* cmocka, and the assertions and fixtures that our tests share. */
#ifndef TESTS_SUPPORT_TESTING_H
#define TESTS_SUPPORT_TESTING_H

#include "base/memory.h"
#include "base/value.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(void **unused __attribute__((unused)))

/* Ends the test. Unlike cmocka's own, compilers and analysers know that it does not return. */
_Noreturn void fail_at(const char *file, int line, const char *format, ...) PA_PRINTF(3, 4);

/* The call succeeds; a failure shows the library's message. */
#define assert_ok(call)                                                                            \
    ((call) == PULLARM_OK ? (void)0                                                                \
                          : fail_at(__FILE__, __LINE__, "%s: %s", #call, pullarm_last_error()))

/* The call fails with this status, and its message holds these words. */
#define assert_fails(call, status, words) check_failure(call, status, words, __FILE__, __LINE__)
#define assert_invalid(call, words) assert_fails(call, PULLARM_INVALID, words)
void check_failure(pullarm_status got, pullarm_status status, const char *words, const char *file,
                   int line);

/* |actual - expected| ≤ tolerance * max(1, |expected|). NaN fails. */
#define assert_close(actual, expected, tolerance)                                                  \
    check_close(actual, expected, tolerance, #actual, __FILE__, __LINE__)
void check_close(double actual, double expected, double tolerance, const char *what,
                 const char *file, int line);

/* Call first in main: CTest then runs the program once per instruction set, and this exits with
 * the status that means "skipped" where the processor lacks it. */
void require_instruction_set(void);

/* Call first in main, to have the program run under ThreadSanitizer too. */
static inline void uses_threads(void) {}

/* Removes a folder, if it is there, with all that it holds. */
void remove_folder(const char *path);

/* What these return lives until the program ends. */
const pullarm_value *parsed(const char *format, ...) PA_PRINTF(1, 2);
const pullarm_value *seeded(const pullarm_value *options); /* with the seed 0 if they have none */
const pullarm_value *vector_file(const char *name);        /* "bandits/linucb.json" */
const char *source_path(const char *name);                 /* from the top of the repository */
const char *scratch_path(const char *name);                /* in a folder that is removed at exit */
double *doubles_of(const pullarm_value *lists);            /* nested lists of numbers, flattened */
float *floats_of(const pullarm_value *lists);
void *scratch(size_t count, size_t size); /* zeroed */

#endif
