#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for sched_getaffinity */
#include "base/pool.h"

#include "base/cgroup.h"
#include "base/memory.h"
#include "base/text.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

enum { REPORT_NANOSECONDS = 50000000, STACK_BYTES = 8 << 20 };

struct pa_pool {
    const pa_work *work;
    atomic_size_t next;
    atomic_uint_fast64_t done;
    atomic_bool stopping;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t idle;
    size_t running;
    size_t failed_index;
    pullarm_status status;
    char message[PA_MESSAGE_SIZE];
};

double pa_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

pullarm_status pa_pool_advance(pa_pool *pool, uint64_t units) {
    if (!pool)
        return PULLARM_OK;
    pool->done += units;
    return pool->stopping ? PA_FAIL(PULLARM_CANCELLED, "interrupted") : PULLARM_OK;
}

static void record_failure(pa_pool *pool, size_t index, pullarm_status status) {
    pthread_mutex_lock(&pool->lock);
    /* Tasks that were told to give up must not hide the reason why. */
    if (!pool->status || (status != PULLARM_CANCELLED && index < pool->failed_index)) {
        pool->status = status;
        pool->failed_index = index;
        pa_format(pool->message, sizeof pool->message, "%s", pullarm_last_error());
    }
    pool->stopping = true;
    pthread_mutex_unlock(&pool->lock);
}

static void *serve(void *argument) {
    pa_pool *pool = argument;
    for (size_t index; !pool->stopping && (index = pool->next++) < pool->work->count;) {
        const pullarm_status status = pool->work->task(pool->work->user, index, pool);
        if (status)
            record_failure(pool, index, status);
    }
    pthread_mutex_lock(&pool->lock);
    pool->running--;
    pthread_cond_signal(&pool->idle);
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* Waits for the next time to report. False once every thread has finished. */
static bool still_running(pa_pool *pool) {
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += REPORT_NANOSECONDS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    pthread_mutex_lock(&pool->lock);
    if (pool->running)
        pthread_cond_timedwait(&pool->idle, &pool->lock, &until);
    const bool running = pool->running > 0;
    pthread_mutex_unlock(&pool->lock);
    return running;
}

/* Starts as many of `wanted` threads as the system allows. */
static size_t start_threads(pa_pool *pool, pthread_t *threads, size_t wanted) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    pthread_mutex_lock(&pool->lock);
    size_t started = 0;
    while (started < wanted && pthread_create(&threads[started], &attributes, serve, pool) == 0)
        started++;
    pool->running = started;
    pthread_mutex_unlock(&pool->lock);
    pthread_attr_destroy(&attributes);
    return started;
}

/* A batch scheduler or `taskset` may allow fewer than the machine has. */
static size_t allowed_processors(void) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    const long online = sysconf(_SC_NPROCESSORS_ONLN);
    return (size_t)PA_MAX(online, 1);
}

/* A container's quota of time may be less than they could give. */
size_t pa_processors(void) {
    return (size_t)fmin((double)allowed_processors(), ceil(pa_cgroup_processors("")));
}

pullarm_status pa_pool_run(const pa_work *work) {
    const size_t jobs = work->jobs ? work->jobs : pa_processors();
    const size_t wanted = PA_MIN(jobs, work->count);
    pthread_t *threads;
    PA_TRY(PA_ALLOC(threads, wanted));
    pa_pool pool = {
        .work = work, .lock = PTHREAD_MUTEX_INITIALIZER, .idle = PTHREAD_COND_INITIALIZER};
    const size_t started = start_threads(&pool, threads, wanted);
    if (wanted && !started)
        record_failure(&pool, 0, PA_FAIL(PULLARM_FAILED, "cannot start a thread"));
    while (still_running(&pool))
        if (!pool.stopping && pa_progress(work->observer, work->name, pool.done, work->units))
            record_failure(&pool, 0, PULLARM_CANCELLED);
    for (size_t i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    pthread_cond_destroy(&pool.idle);
    pthread_mutex_destroy(&pool.lock);
    return pool.status ? PA_FAIL(pool.status, "%s", pool.message) : PULLARM_OK;
}
