#include "base/team.h"

#include "base/memory.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <time.h>

enum { PATIENCE = 4000, NAP_NANOSECONDS = 500000 }; /* a helper's idle turns before it naps */

typedef enum helper_state { IDLE, OFFERED, CLAIMED, DISMISSED } helper_state;

/* Each has a cache line to itself. */
typedef struct helper {
    _Alignas(64) _Atomic helper_state state;
    pa_part part;
    const void *user;
    size_t first, end;
    pthread_t thread;
} helper;

struct pa_team {
    size_t count;
    helper helpers[];
};

static void take_if_offered(helper *h) {
    helper_state expected = OFFERED;
    if (!atomic_compare_exchange_strong(&h->state, &expected, CLAIMED))
        return;
    h->part(h->user, h->first, h->end);
    atomic_store_explicit(&h->state, IDLE, memory_order_release);
}

static void *help(void *argument) {
    helper *h = argument;
    size_t idle = 0;
    for (helper_state state; (state = h->state) != DISMISSED;)
        if (state != IDLE) {
            take_if_offered(h);
            idle = 0;
        } else if (idle++ < PATIENCE) {
            sched_yield();
        } else {
            nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
        }
    return NULL;
}

pa_team *pa_team_start(size_t jobs) {
    pa_team *team = jobs > 1 ? pa_allocate(1, sizeof *team + (jobs - 1) * sizeof(helper)) : NULL;
    for (; team && team->count < jobs - 1; team->count++) {
        helper *h = &team->helpers[team->count];
        if (pthread_create(&h->thread, NULL, help, h) != 0)
            break;
    }
    return team;
}

void pa_team_stop(pa_team *team) {
    for (size_t i = 0; team && i < team->count; i++) {
        team->helpers[i].state = DISMISSED;
        pthread_join(team->helpers[i].thread, NULL);
    }
    free(team);
}

void pa_team_share(pa_team *team, size_t count, size_t grain, pa_part part, const void *user) {
    const size_t size =
        team ? pa_round_up((count + team->count) / (team->count + 1), grain) : count;
    size_t offered = 0;
    for (size_t first = size; first < count; first += size) {
        helper *h = &team->helpers[offered++];
        h->part = part;
        h->user = user;
        h->first = first;
        h->end = PA_MIN(first + size, count);
        atomic_store_explicit(&h->state, OFFERED, memory_order_release);
    }
    part(user, 0, PA_MIN(size, count));
    for (size_t i = 0; i < offered; i++)
        take_if_offered(&team->helpers[i]);
    for (size_t i = 0; i < offered; i++)
        while (team->helpers[i].state != IDLE)
            sched_yield();
}
