/* What `pullarm flow` does: specs from presets and files, and training and sampling in a folder.
 *
 *     pullarm_flow_spec_read("hypergrid", &spec);
 *     pullarm_flow_spec_set(spec, overrides);
 *     pullarm_flow_train(spec, "out", NULL, &results, NULL);
 *     pullarm_flow_results_table(results, &text); */
#ifndef PULLARM_FLOW_JOBS_H
#define PULLARM_FLOW_JOBS_H

#include "pullarm/flow_sampler.h"
#include "pullarm/table.h"

/* `name` is a preset or a YAML file. Makes a map of env and, if it has them, reward and train. */
PULLARM_API pullarm_status pullarm_flow_spec_read(const char *name, pullarm_value **spec);

/* Applies a map of keys as `--set` takes them. A bare key reaches everything that has the option;
 * a scope is env, reward, train, a type's name, or a path such as subenvs.1 or terms.0. */
PULLARM_API pullarm_status pullarm_flow_spec_set(pullarm_value *spec,
                                                 const pullarm_value *overrides);

/* Puts into a spec what its files hold: the `data`, a vocabulary and a table, so that a checkpoint
 * needs no other file. The two jobs below do so themselves. */
PULLARM_API pullarm_status pullarm_flow_read_files(pullarm_value *spec,
                                                   const pullarm_observer *observer);
/* Gives a reward of the type `table` the objects and values of `source` or, if that is NULL, its
 * path. */
PULLARM_API pullarm_status pullarm_flow_read_table(const pullarm_table *source,
                                                   pullarm_value *reward,
                                                   const pullarm_observer *observer);

/* With a folder `out`, resumes from its checkpoint if it has one, and leaves checkpoint.bin,
 * results.json and report.html there. It refuses a folder in which another job is at work. `out`,
 * `observer` and `sampler` may each be NULL. */
PULLARM_API pullarm_status pullarm_flow_train(const pullarm_value *spec, const char *out,
                                              const pullarm_observer *observer,
                                              pullarm_value **results,
                                              pullarm_flow_sampler **sampler);

/* Draws from a checkpoint or, without one, from the random policy of the spec's environment. Either
 * may be NULL. Settings: trajectories, seed, and out, a folder for samples.csv; and for a
 * checkpoint given, temperature, rewards (true), and best with its min_distance. Makes a map of
 * trajectories, steps, seconds, notes, the first objects, and whether their log_prob is exact. */
PULLARM_API pullarm_status pullarm_flow_sample(const pullarm_value *spec, const char *checkpoint,
                                               const pullarm_value *settings,
                                               const pullarm_observer *observer,
                                               pullarm_value **results);

/* The results of training, sampling or pullarm_flow_check as plain text. pullarm_free it. */
PULLARM_API pullarm_status pullarm_flow_results_table(const pullarm_value *results, char **text);

#endif
