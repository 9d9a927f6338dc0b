/* Allocations that fail on purpose. The linker sends the library's through here; where it cannot,
 * as on macOS, none fails. */
#ifndef TESTS_SUPPORT_STARVING_H
#define TESTS_SUPPORT_STARVING_H

#include "support/testing.h"

/* Does a whole job and frees all that it made, however far it got. On success it sets *answer to
 * something that depends on all of its results. It should not call parsed() or scratch_path(), and
 * with several threads it must make the same number of allocations each time. */
typedef pullarm_status starved_job(const void *input, uint64_t *answer);

/* Runs the job once for each allocation that it makes, with that one failing. It must then either
 * report PULLARM_NO_MEMORY, or get by and give the same answer. The sanitizers look for leaks. */
#define fail_each_allocation(job, input) starve(job, input, __FILE__, __LINE__)
void starve(starved_job *job, const void *input, const char *file, int line);

/* From now on, refuses every larger allocation. */
void fail_allocations_above(size_t bytes);

#endif
