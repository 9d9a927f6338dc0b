/* The main job: policies against a dataset, over seeds.
 *
 *     pullarm_value_parse("{dataset: wheel, policies: [lin_ucb, lin_ts], seeds: 20}", &settings);
 *     pullarm_run(settings, NULL, NULL, &results);
 *     pullarm_results_table(results, &table);
 *
 * For one seed every policy meets the same rows and the same luck, and results do not depend on the
 * number of threads. `pullarm list run` shows the settings. */
#ifndef PULLARM_EXPERIMENT_H
#define PULLARM_EXPERIMENT_H

#include "pullarm/dataset.h"

typedef struct pullarm_results pullarm_results;

/* An open `dataset` takes the place of the one that the settings name. The first three arguments
 * may each be NULL. */
PULLARM_API pullarm_status pullarm_run(const pullarm_value *settings,
                                       const pullarm_dataset *dataset,
                                       const pullarm_observer *observer, pullarm_results **results);
PULLARM_API void pullarm_results_destroy(pullarm_results *results);

/* Makes the map that `pullarm run --json` prints. */
PULLARM_API pullarm_status pullarm_results_describe(const pullarm_results *results,
                                                    pullarm_value **description);

/* The comparison as plain text. pullarm_free it. */
PULLARM_API pullarm_status pullarm_results_table(const pullarm_results *results, char **text);

/* The curve of the `run`-th entry of "runs": points[count][3], each the round and the total reward
 * and regret up to it. The numbers belong to the results. */
PULLARM_API pullarm_status pullarm_results_curve(const pullarm_results *results, size_t run,
                                                 const double **points, size_t *count);

/* Makes a list of every component, each a map: kind, name, summary and options. An option is a map
 * of name, accepts, help and, unless it is required, default. */
PULLARM_API pullarm_status pullarm_components(pullarm_value **list);

#endif
