/* Threads that share steps too short for a pool: a few microseconds each, many times a second.
 *
 * The caller offers each helper a part, does its own, and takes back those that are still
 * unclaimed. So a helper that is asleep, or has no processor, holds nothing up. */
#ifndef PA_BASE_TEAM_H
#define PA_BASE_TEAM_H

#include <stddef.h>

typedef struct pa_team pa_team;

/* A step's items from `first` up to `end`. */
typedef void (*pa_part)(const void *user, size_t first, size_t end);

/* `jobs` counts the caller. NULL, which the rest accept, if there is to be or can be no helper.
 * Stop it before the public call returns, so that fork stays safe. */
pa_team *pa_team_start(size_t jobs);
void pa_team_stop(pa_team *team);

/* Returns once all `count` items are done. Each part starts at a multiple of `grain`. */
void pa_team_share(pa_team *team, size_t count, size_t grain, pa_part part, const void *user);

#endif
