/* The main job: policies against datasets, over seeds.
 *
 *     pullarm_value_parse("{dataset: wheel, policies: [lin_ucb, lin_ts], seeds: 20}", &settings);
 *     pullarm_run(settings, NULL, NULL, &results);
 *     pullarm_results_table(results, &table);
 *
 * For one seed every policy meets the same rows and the same luck. Results do not depend on
 * threads, shards or interruptions. `pullarm list run` shows the settings. Observers may be NULL.
 */
#ifndef PULLARM_EXPERIMENT_H
#define PULLARM_EXPERIMENT_H

#include "pullarm/dataset.h"

typedef struct pullarm_results pullarm_results;

/* Runs everything, and publishes the results if the settings name a folder. An open `dataset`, if
 * given, takes the place of the one that they name. A run that fails does not stop the others, and
 * this call fails only if they all do: see pullarm_results_status. Like every job, it refuses to
 * replace a file that pullarm did not write, unless that is `save` or `log` and `force` is set. */
PULLARM_API pullarm_status pullarm_run(const pullarm_value *settings,
                                       const pullarm_dataset *dataset,
                                       const pullarm_observer *observer, pullarm_results **results);
PULLARM_API void pullarm_results_destroy(pullarm_results *results);

/* Fails, saying why, if any run did. */
PULLARM_API pullarm_status pullarm_results_status(const pullarm_results *results);

/* Makes a map of all that the JSON has: headline, notes, standings, runs, tuning and failures, and
 * with several problems summary and ranking. */
PULLARM_API pullarm_status pullarm_results_describe(const pullarm_results *results,
                                                    pullarm_value **description);

/* What `pullarm run` prints, with and without --json. pullarm_free the text. */
PULLARM_API pullarm_status pullarm_results_json(const pullarm_results *results, char **json);
PULLARM_API pullarm_status pullarm_results_table(const pullarm_results *results, char **text);

/* A LaTeX document of the comparison's tables and figures. pullarm_free it. */
PULLARM_API pullarm_status pullarm_results_latex(const pullarm_results *results, char **latex);

/* The curve of the `run`-th entry of "runs": points[count][3], each the round and the total reward
 * and regret up to it. The numbers belong to the results. */
PULLARM_API pullarm_status pullarm_results_curve(const pullarm_results *results, size_t run,
                                                 const double **points, size_t *count);

/* Merges what result folders hold. */
PULLARM_API pullarm_status pullarm_results_load(const char *const *folders, size_t count,
                                                const pullarm_observer *observer,
                                                pullarm_results **results);

/* Makes `folder` a result folder: the runs, their JSON, CSV and LaTeX, the charts and report.html.
 */
PULLARM_API pullarm_status pullarm_results_publish(const pullarm_results *results,
                                                   const char *folder,
                                                   const pullarm_observer *observer);

/* Reads the results.json of a language model's games, a flow's training or a log's evaluation, and
 * draws report.html again. Leaves *results NULL for a folder that has none, or has runs. */
PULLARM_API pullarm_status pullarm_report_draw(const char *folder, const pullarm_observer *observer,
                                               pullarm_value **results);

/* Makes a list of every component, each a map: kind, name, summary and options. An option is a map
 * of name, accepts, help and, unless it is required, default. */
PULLARM_API pullarm_status pullarm_components(pullarm_value **list);

#endif
