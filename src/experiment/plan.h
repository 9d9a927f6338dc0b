/* From a run's settings to the list of what will be played. All that can be checked is checked
 * here, before any run starts. */
#ifndef PA_EXPERIMENT_PLAN_H
#define PA_EXPERIMENT_PLAN_H

#include "experiment/play.h"

extern const pa_component pa_run_settings;

/* A policy with its options. */
typedef struct pa_entrant {
    const pa_policy_type *type;
    const char *label;
    pullarm_value *options;
} pa_entrant;

typedef struct pa_plan {
    pullarm_value *settings; /* resolved */
    const pullarm_dataset *dataset;
    pullarm_dataset *opened; /* the same, if the plan opened it */
    bool redraw;             /* each seed draws a dataset of its own */
    pa_protocol protocol;
    pa_entrant *entrants;
    size_t entrant_count;
    uint64_t first_seed;
    size_t seeds;
} pa_plan;

/* `dataset` may be NULL. Call pa_plan_free afterwards, whether or not this succeeded. */
pullarm_status pa_plan_make(const pullarm_value *settings, const pullarm_dataset *dataset,
                            const pullarm_observer *observer, pa_plan *plan);
void pa_plan_free(pa_plan *plan);

/* The entrant's policy for one seed, bound to the dataset. */
pullarm_status pa_entrant_create(const pa_entrant *entrant, const pullarm_dataset *dataset,
                                 uint64_t seed, pullarm_policy **policy);

#endif
