/* What the Python package needs of the engine, and C programs do not. This header is not installed,
 * the libraries do not export its functions, and it may change at any time. */
#ifndef PULLARM_PRIVATE_H
#define PULLARM_PRIVATE_H

#include "pullarm/pullarm.h"

/* Policies and Calvera's classes */

/* Datasets */

/* Flows */

/* Runs */

/* The comparison as a fragment of HTML, for a notebook. */
pullarm_status pullarm_results_html(const pullarm_results *results, char **html);

/* For executors. An experiment is checked settings with their datasets loaded. Several threads may
 * run parts of one at once, and the parts' results travel as bytes, to be merged. */
typedef struct pullarm_experiment pullarm_experiment;

pullarm_status pullarm_experiment_create(const pullarm_value *settings,
                                         const pullarm_dataset *dataset,
                                         const pullarm_observer *observer,
                                         pullarm_experiment **experiment);
void pullarm_experiment_destroy(pullarm_experiment *experiment);
/* `part` counts from 0. */
pullarm_status pullarm_experiment_run(const pullarm_experiment *experiment, size_t part,
                                      size_t parts, const pullarm_observer *observer,
                                      pullarm_results **results);
pullarm_status pullarm_results_serialize(const pullarm_results *results, char **bytes,
                                         size_t *length);
pullarm_status pullarm_results_merge(const char *const *bytes, const size_t *lengths, size_t count,
                                     const pullarm_observer *observer, pullarm_results **results);

#endif
