/* A user's dataset, dressed as one of ours. */
#ifndef PA_DATASETS_CUSTOM_H
#define PA_DATASETS_CUSTOM_H

#include "base/registry.h"
#include "pullarm/custom.h"

/* pullarm_dataset_register, into any registry. */
pullarm_status pa_custom_dataset_register(pa_registry *registry, const pullarm_dataset_type *type);

#endif
