/* An evaluation from its settings to its stored results. */
#ifndef PA_OFFLINE_EVALUATE_H
#define PA_OFFLINE_EVALUATE_H

#include "pullarm/evaluate.h"

/* pullarm_evaluate without the report. What it made is the caller's, even after a failure. */
pullarm_status pa_evaluate(const pullarm_value *settings, const pullarm_decisions *decisions,
                           const pullarm_observer *observer, pullarm_value **evaluation);

#endif
