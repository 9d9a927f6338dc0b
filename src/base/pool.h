/* Independent tasks spread over threads. The threads last for one call, so fork stays safe. */
#ifndef PA_BASE_POOL_H
#define PA_BASE_POOL_H

#include "base/error.h"

typedef struct pa_pool pa_pool;

typedef struct pa_work {
    size_t count; /* tasks, started in order */
    size_t jobs;  /* threads; 0 is one for each processor that the process may use */
    pullarm_status (*task)(void *user, size_t index, pa_pool *pool);
    void *user;

    const pullarm_observer *observer; /* may be NULL */
    const char *name;                 /* of the work, for the observer */
    uint64_t units;                   /* what the tasks' pa_pool_advance calls add up to */
} pa_work;

/* Runs the tasks while the calling thread reports their progress. After a failure no further task
 * starts, and the failure with the lowest index is returned, message included. */
pullarm_status pa_pool_run(const pa_work *work);

/* For tasks to call now and then: counts work done, and fails once the task should give up.
 * Accepts a NULL pool. */
pullarm_status pa_pool_advance(pa_pool *pool, uint64_t units);

/* Those that the process may use. */
size_t pa_processors(void);

/* A monotonic clock. */
double pa_seconds(void);

#endif
