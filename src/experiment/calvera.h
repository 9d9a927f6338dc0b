/* Calvera's experiment files, and the logs that its users' scripts expect. */
#ifndef PA_EXPERIMENT_CALVERA_H
#define PA_EXPERIMENT_CALVERA_H

#include "experiment/play.h"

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

/* Writes the logs of a block's `number`-th seed. The record has a point for every round. */
pullarm_status pa_calvera_write(const pullarm_value *note, size_t number,
                                const pullarm_policy *policy, const pa_record *record);
/* Reads the env_metrics.csv of a compared value. */
pullarm_status pa_calvera_read(const pullarm_value *note, pa_record *record);

#endif
