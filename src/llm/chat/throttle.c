#include "llm/chat/throttle.h"

#include "base/memory.h"
#include "base/pool.h"

/* Each cut makes the window grow back more slowly, so it settles at what the server can take. */
void pa_throttle_answered(pa_throttle *throttle, double sent) {
    if (sent >= throttle->paused_at) {
        throttle->pauses = 0;
        throttle->waited = 0;
    }
    if (sent >= throttle->cut_at && throttle->window < throttle->most &&
        ++throttle->answers >= throttle->window * throttle->cuts) {
        throttle->window++;
        throttle->answers = 0;
    }
}

void pa_throttle_crowded(pa_throttle *throttle, double sent, size_t others) {
    if (sent < throttle->cut_at || throttle->window == 1)
        return;
    throttle->window = PA_MAX(PA_MIN(throttle->window, others + 1) / 2, 1);
    throttle->cuts++;
    throttle->answers = 0;
    throttle->cut_at = pa_seconds();
}

void pa_throttle_limited(pa_throttle *throttle, double sent, size_t others, double wait) {
    if (sent < throttle->paused_at)
        return;
    if (throttle->pauses++ == 0)
        pa_throttle_crowded(throttle, sent, others);
    throttle->paused_at = pa_seconds();
    throttle->paused_until = throttle->paused_at + wait;
    throttle->waited += wait;
}
