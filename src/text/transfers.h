/* A curl multi handle that attends only to the sockets that are ready. curl_multi_perform visits
 * every transfer on each call, which with hundreds in flight is most of a client's work. */
#ifndef PA_TEXT_TRANSFERS_H
#define PA_TEXT_TRANSFERS_H

#include "io/http.h"

#include <poll.h>

typedef struct pa_transfers {
    CURLM *multi;
    struct pollfd *sockets; /* by descriptor; `fd` is -1 where there is nothing to wait for */
    size_t count, capacity;
    double due; /* when libcurl wants to be called in any case */
} pa_transfers;

/* The struct must not move afterwards. Free it whether or not this succeeded. */
pullarm_status pa_transfers_init(pa_transfers *transfers, size_t connections);
void pa_transfers_free(pa_transfers *transfers);

/* Waits for the network, for at most `seconds`, and does what has become possible. */
pullarm_status pa_transfers_advance(pa_transfers *transfers, double seconds);

#endif
