/* How many requests a server is given at once, and when it is given none. Times are pa_seconds'. */
#ifndef PA_LLM_CHAT_THROTTLE_H
#define PA_LLM_CHAT_THROTTLE_H

#include <stdbool.h>
#include <stddef.h>

/* Start from {.most = n, .window = n}. A request that was sent before the latest change says
 * nothing of how that change has worked. */
typedef struct pa_throttle {
    size_t most, window; /* requests in flight: as asked, and as allowed now */
    size_t cuts;         /* of the window */
    size_t answers;      /* since it last changed */
    double cut_at;

    /* While a rate limit lasts: */
    size_t pauses;
    double paused_at, paused_until;
    double waited; /* in all of them */
} pa_throttle;

/* Under a rate limit, one request finds out whether it is over. */
static inline bool pa_throttle_admits(const pa_throttle *throttle, size_t in_flight, double now) {
    return now >= throttle->paused_until && in_flight < (throttle->pauses ? 1 : throttle->window);
}

/* These hear how a request that was `sent` ended, with `others` still in flight. */
void pa_throttle_answered(pa_throttle *throttle, double sent);
void pa_throttle_crowded(pa_throttle *throttle, double sent, size_t others);
void pa_throttle_limited(pa_throttle *throttle, double sent, size_t others, double wait);

#endif
