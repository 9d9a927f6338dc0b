#include "text/transfers.h"

#include "base/memory.h"
#include "base/pool.h"

#include <math.h>

static int watch_socket(CURL *handle, curl_socket_t fd, int what, void *user, void *unused) {
    (void)handle, (void)unused;
    pa_transfers *self = user;
    if (PA_RESERVE(self->sockets, self->capacity, (size_t)fd + 1))
        return -1;
    while (self->count <= (size_t)fd)
        self->sockets[self->count++].fd = -1;
    const int events = (what & CURL_POLL_IN ? POLLIN : 0) | (what & CURL_POLL_OUT ? POLLOUT : 0);
    self->sockets[fd] = (struct pollfd){events ? fd : -1, (short)events, 0};
    return 0;
}

static int set_timer(CURLM *multi, long milliseconds, void *user) {
    (void)multi;
    ((pa_transfers *)user)->due =
        milliseconds < 0 ? INFINITY : pa_seconds() + (double)milliseconds / 1000;
    return 0;
}

pullarm_status pa_transfers_init(pa_transfers *transfers, size_t connections) {
    *transfers = (pa_transfers){.multi = curl_multi_init(), .due = INFINITY};
    if (!transfers->multi)
        return PA_FAIL(PULLARM_NO_MEMORY, "libcurl did not start");
    curl_multi_setopt(transfers->multi, CURLMOPT_MAXCONNECTS, (long)connections);
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETDATA, transfers);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERDATA, transfers);
    return PULLARM_OK;
}

void pa_transfers_free(pa_transfers *transfers) {
    curl_multi_cleanup(transfers->multi);
    free(transfers->sockets);
}

static pullarm_status act(const pa_transfers *self, curl_socket_t fd, int events) {
    int running;
    const CURLMcode code = curl_multi_socket_action(self->multi, fd, events, &running);
    return code ? PA_FAIL(PULLARM_FAILED, "libcurl: %s", curl_multi_strerror(code)) : PULLARM_OK;
}

pullarm_status pa_transfers_advance(pa_transfers *transfers, double seconds) {
    const double wait = fmax(fmin(seconds, transfers->due - pa_seconds()), 0);
    /* A signal may end the wait early, which does no harm. */
    const int ready = poll(transfers->sockets, (nfds_t)transfers->count, (int)ceil(1000 * wait));
    for (size_t i = 0; ready > 0 && i < transfers->count; i++) {
        const int seen = transfers->sockets[i].revents;
        if (seen)
            PA_TRY(act(transfers, transfers->sockets[i].fd,
                       (seen & ~POLLOUT ? CURL_CSELECT_IN : 0) |
                           (seen & POLLOUT ? CURL_CSELECT_OUT : 0)));
    }
    /* `due` stays until libcurl moves it, so a call that comes a moment early is made again. */
    return pa_seconds() < transfers->due ? PULLARM_OK : act(transfers, CURL_SOCKET_TIMEOUT, 0);
}
