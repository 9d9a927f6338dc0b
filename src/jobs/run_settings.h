/* The settings of pullarm_run, and the files that may hold them. */
#ifndef PA_JOBS_RUN_SETTINGS_H
#define PA_JOBS_RUN_SETTINGS_H

#include "base/options.h"

/* Its `family` are the rules of play, which `set` and `sweep` can reach. */
extern const pa_component pa_run_settings;

/* The experiment file that the settings name, or NULL. */
const char *pa_settings_file(const pullarm_value *settings);

/* Reads that file, if any, and lays the settings over it. Makes a list of resolved settings: one,
 * or for a Calvera file one for each compared value. */
pullarm_status pa_settings_read(const pullarm_value *settings, const pullarm_observer *observer,
                                pullarm_value **blocks);

#endif
