/* A curl multi handle that attends only to the sockets that are ready. curl_multi_perform visits
 * every transfer on each call, which with hundreds in flight is most of a client's work. */
#ifndef PA_LLM_CHAT_TRANSFERS_H
#define PA_LLM_CHAT_TRANSFERS_H

#include "io/http.h"

#include <poll.h>

/* Hears of a transfer that has ended, by the `owner` that it was started with. It may start others.
 */
typedef pullarm_status pa_transfer_ended(void *user, void *owner, CURLcode code);

typedef struct pa_transfers {
    pa_transfer_ended *ended;
    void *user;
    CURLM *multi;
    struct pollfd *sockets; /* by descriptor; `fd` is -1 where there is nothing to wait for */
    size_t count, capacity;
    bool out_of_memory; /* for those */
    double due;         /* when libcurl wants to be called in any case */
} pa_transfers;

/* The struct must not move afterwards. Free it whether or not this succeeded, once every transfer
 * has ended or been abandoned. */
pullarm_status pa_transfers_init(pa_transfers *transfers, size_t connections,
                                 pa_transfer_ended *ended, void *user);
void pa_transfers_free(pa_transfers *transfers);

pullarm_status pa_transfers_start(pa_transfers *transfers, CURL *handle, void *owner);
void pa_transfers_abandon(pa_transfers *transfers, CURL *handle);

/* Waits for the network, for at most `seconds`, and moves the transfers on. */
pullarm_status pa_transfers_advance(pa_transfers *transfers, double seconds);

#endif
