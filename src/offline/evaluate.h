/* An evaluation, from its request to its results. */
#ifndef PA_OFFLINE_EVALUATE_H
#define PA_OFFLINE_EVALUATE_H

#include "offline/request.h"

/* Fills the map `results`, and sets *trained to the policy that the request would have saved, if
 * any. That is the caller's, even after a failure. */
pullarm_status pa_evaluate(const pa_request *request, pullarm_value *results,
                           pullarm_policy **trained);

#endif
