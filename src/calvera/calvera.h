/* Calvera's experiment files, and the logs that its users' scripts expect. */
#ifndef PA_CALVERA_CALVERA_H
#define PA_CALVERA_CALVERA_H

#include "experiment/plan.h"

bool pa_is_calvera(const pullarm_value *file);

/* Appends settings to `blocks` for each compared value, and takes the flags that it has used out of
 * `flags`. `path` may be NULL. Each block has a note under "calvera", a map of:
 *   log_dir            null if nothing is to be written
 *   value              the compared value, or null
 *   previous           true if the run is to be read from its logs rather than played
 *   log_every_n_steps */
pullarm_status pa_calvera_translate(const pullarm_value *config, const char *path,
                                    pullarm_value *flags, const pullarm_observer *observer,
                                    pullarm_value *blocks);

/* For such blocks. A run that is written has a point for every round. */
extern const pa_run_logs pa_calvera_logs;

/* Refuses a block whose logs would replace files that are not ours, such as Calvera's own. */
pullarm_status pa_calvera_check_logs(const pullarm_value *block);

#endif
