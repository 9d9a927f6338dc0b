/* The settings of pullarm_run, and the files that may hold them. */
#ifndef PA_EXPERIMENT_SETTINGS_H
#define PA_EXPERIMENT_SETTINGS_H

#include "base/options.h"

/* Its `family` are the rules of play, which `set` and `sweep` can reach. */
extern const pa_component pa_run_settings;

static inline pa_schema pa_run_schema(void) {
    return (pa_schema){"run", {pa_run_settings.options, pa_run_settings.family}};
}

/* The experiment file that the settings name, or NULL. */
const char *pa_settings_file(const pullarm_value *settings);

/* Reads that file, if any, and lays the settings over it. Makes a list of resolved settings: one,
 * or for a Calvera file one for each compared value. */
pullarm_status pa_settings_read(const pullarm_value *settings, const pullarm_observer *observer,
                                pullarm_value **blocks);

#endif
