/* Plays an experiment's runs over the thread pool: first those that tune, then those that score. */
#ifndef PA_EXPERIMENT_RUN_H
#define PA_EXPERIMENT_RUN_H

#include "experiment/plan.h"
#include "experiment/results.h"

typedef struct pa_played {
    pullarm_results *results;
    /* If the settings have `save`, and some policy finished: the best one, ready to be stored. */
    pullarm_policy *best;
    const char *best_label;
} pa_played;

/* Plays the `part`-th share, from 0, of the plan's shard. It resumes from the journals in the
 * folder `out` and adds its own, and writes the file `log`; the caller has claimed both. The
 * results keep their notes. What it made is the caller's, even after a failure. */
pullarm_status pa_plan_play(const pullarm_experiment *plan, size_t part, size_t parts,
                            const pullarm_observer *observer, pa_played *played);

/* Refuses a `log` that would replace a file that is not ours, unless the settings have `force`. */
pullarm_status pa_plan_check_log(const pullarm_experiment *plan);

#endif
