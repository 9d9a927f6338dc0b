#include "llm/chat/transfers.h"

#include "base/memory.h"
#include "base/pool.h"

#include <math.h>

static int watch_socket(CURL *handle, curl_socket_t fd, int what, void *user, void *unused) {
    (void)handle, (void)unused;
    pa_transfers *self = user;
    if (PA_RESERVE(self->sockets, self->capacity, (size_t)fd + 1)) {
        self->out_of_memory = true;
        return 0;
    }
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

pullarm_status pa_transfers_init(pa_transfers *transfers, size_t connections,
                                 pa_transfer_ended *ended, void *user) {
    *transfers =
        (pa_transfers){.ended = ended, .user = user, .multi = curl_multi_init(), .due = INFINITY};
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

static pullarm_status status_of(CURLMcode code) {
    return code ? PA_FAIL(PULLARM_FAILED, "libcurl: %s", curl_multi_strerror(code)) : PULLARM_OK;
}

pullarm_status pa_transfers_start(pa_transfers *transfers, CURL *handle, void *owner) {
    curl_easy_setopt(handle, CURLOPT_PRIVATE, owner);
    return status_of(curl_multi_add_handle(transfers->multi, handle));
}

void pa_transfers_abandon(pa_transfers *transfers, CURL *handle) {
    curl_multi_remove_handle(transfers->multi, handle);
}

static pullarm_status report_ended(pa_transfers *self) {
    int left;
    if (self->out_of_memory)
        return PULLARM_NO_MEMORY;
    for (const CURLMsg *message; (message = curl_multi_info_read(self->multi, &left));) {
        const CURLcode code = message->data.result;
        char *owner = NULL;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &owner);
        curl_multi_remove_handle(self->multi, message->easy_handle);
        PA_TRY(self->ended(self->user, owner, code));
    }
    return PULLARM_OK;
}

static pullarm_status act(pa_transfers *self, curl_socket_t fd, int events) {
    int running;
    PA_TRY(status_of(curl_multi_socket_action(self->multi, fd, events, &running)));
    return report_ended(self);
}

/* `due` stays until libcurl moves it, so a call that comes a moment early is made again. */
static pullarm_status act_if_due(pa_transfers *self) {
    return pa_seconds() < self->due ? PULLARM_OK : act(self, CURL_SOCKET_TIMEOUT, 0);
}

/* What one socket's response sets off is sent before the next socket is read. Sent in batches, the
 * requests would come back in batches too, and queue up again on every turn. */
pullarm_status pa_transfers_advance(pa_transfers *transfers, double seconds) {
    PA_TRY(report_ended(transfers)); /* a failure may have left some unheard */
    const double wait = fmax(fmin(seconds, transfers->due - pa_seconds()), 0);
    /* A signal may end the wait early, which does no harm. */
    const int ready = poll(transfers->sockets, (nfds_t)transfers->count, (int)ceil(1000 * wait));
    for (size_t i = 0; ready > 0 && i < transfers->count; i++) {
        const int seen = transfers->sockets[i].revents;
        if (!seen)
            continue;
        PA_TRY(
            act(transfers, transfers->sockets[i].fd,
                (seen & ~POLLOUT ? CURL_CSELECT_IN : 0) | (seen & POLLOUT ? CURL_CSELECT_OUT : 0)));
        PA_TRY(act_if_due(transfers));
    }
    return act_if_due(transfers);
}
