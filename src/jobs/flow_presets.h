/* Flow specs that come with pullarm. */
#ifndef PA_JOBS_FLOW_PRESETS_H
#define PA_JOBS_FLOW_PRESETS_H

#include "base/registry.h"

typedef struct pa_flow_preset {
    pa_component component;
    const char *spec;
} pa_flow_preset;

extern pa_registry pa_flow_presets;

#endif
