/* Training in a folder, which holds the checkpoint and the results. */
#ifndef PA_EXPERIMENT_FLOW_TRAIN_H
#define PA_EXPERIMENT_FLOW_TRAIN_H

#include "pullarm/flow_jobs.h"

/* pullarm_flow_train without the report. What it made is the caller's, even after a failure. */
pullarm_status pa_flow_train_in(const pullarm_value *spec, const char *out,
                                const pullarm_observer *observer, pullarm_value **results,
                                pullarm_flow_sampler **sampler);

#endif
