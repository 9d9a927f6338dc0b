/* What the Python package needs of the engine, and C programs do not. This header is not installed,
 * the libraries do not export its functions, and it may change at any time. */
#ifndef PULLARM_PRIVATE_H
#define PULLARM_PRIVATE_H

#include "pullarm/pullarm.h"

/* Policies and Calvera's classes */

/* Writes out what "a model for each arm" stands for: out[count][arms][arms * width], in which arm
 * a's row holds the features in block a and zeros elsewhere. Policies never need this form. */
pullarm_status pullarm_contextualize(const float *features, size_t count, size_t width, size_t arms,
                                     float *out);

/* The way back. True if contexts[count][arms][arms * width] have that form, and then
 * features[count][width] holds what they were made from. */
bool pullarm_decontextualize(const float *contexts, size_t count, size_t width, size_t arms,
                             float *features);
/* The same for single arms' rows[count][arms * width]. blocks[count] receives whose each is; a row
 * of zeros counts as arm 0's. */
bool pullarm_decontextualize_rows(const float *rows, size_t count, size_t width, size_t arms,
                                  float *features, uint32_t *blocks);

/* What a neural policy counts, to know when to train. It is stored as it is. */
typedef struct pullarm_schedule {
    uint64_t samples, fresh_samples; /* contexts learned from: ever, and since the last pass */
    uint64_t observations, updates, passes, steps;
    uint64_t ill_steps; /* in a row, that showed signs of divergence */
    double weight;      /* of all observations */
    double fair_loss;   /* the first loss, or the largest squared reward if that is more */
} pullarm_schedule;

typedef struct pullarm_minibatch {
    const uint32_t *picks; /* [rows]: which entries */
    size_t rows;
    double rate; /* the same throughout a pass */
    /* What the step found: */
    double loss;
    bool dead; /* the inputs made no difference */
} pullarm_minibatch;

typedef pullarm_status (*pullarm_training_step)(void *user, pullarm_minibatch *batch);

/* One pass over `count` entries by a neural policy's options, for a network that the caller trains
 * itself. order[count] holds 0, 1, 2 and so on. */
pullarm_status pullarm_schedule_pass(const pullarm_policy *policy, pullarm_schedule *schedule,
                                     uint32_t *order, size_t count, pullarm_training_step step);

/* Has a policy forget what it has learned. Its draws go on. */
pullarm_status pullarm_policy_forget(pullarm_policy *policy);

/* Turns scores into choices. */
typedef struct pullarm_selector pullarm_selector;

/* The options are those that every policy has: selector, k, epsilon and seed. */
pullarm_status pullarm_selector_create(const pullarm_value *options, pullarm_selector **selector);
void pullarm_selector_destroy(pullarm_selector *selector);

/* From scores[count][arms], marks the choice in chosen[count][arms]. Optional probabilities[count]
 * receives the chance of each row's choice. Ties go to the lowest arm. `stream` names the draws, so
 * a caller who numbers its calls can resume from that number alone. */
pullarm_status pullarm_selector_choose(pullarm_selector *selector, uint64_t stream,
                                       const double *scores, size_t count, size_t arms,
                                       uint8_t *chosen, double *probabilities);

/* Checks a batch whose contexts are [context_count][context_arms][...] and whose rewards are
 * [count][arms]: the counts agree, and there is a context for each arm or one for all. */
pullarm_status pullarm_environment_check(size_t context_count, size_t context_arms, size_t count,
                                         size_t arms);

/* What a choice earned. Each array is optional; room for [count][arms] is always enough. */
typedef struct pullarm_outcome {
    size_t size;
    uint32_t *arms;  /* [count][k], ascending */
    double *rewards; /* [count][k] */
    double *regrets; /* [count]: the k largest rewards minus those earned */
} pullarm_outcome;

/* Plays chosen[count][arms], which holds 0 and 1 with the same number of ones, *k, in each row,
 * against every arm's rewards[count][arms]. */
pullarm_status pullarm_environment_play(const double *rewards, const double *chosen, size_t count,
                                        size_t arms, size_t *k, const pullarm_outcome *outcome);

/* Datasets */

/* Supplies pretrained encoders to runs. The type's name and options are
 * ignored: it is opened with `dataset`, that one's `options`, `model` and `device`, and gives the
 * same rows with their embeddings as the shared vector. */
pullarm_status pullarm_encoders_install(const pullarm_dataset_type *type);

/* Supplies them to tables: writes out[count][*length], the embeddings of `count` texts. Without
 * texts it sets *length instead. `device` may be NULL. Install it before any thread needs it. */
typedef pullarm_status (*pullarm_embedder)(const char *model, const char *device,
                                           const char *const *texts, const size_t *sizes,
                                           size_t count, size_t *length, double *out);
void pullarm_embedder_install(pullarm_embedder embedder);

/* Likewise for the files that the engine does not read itself, whose `format` is "Parquet",
 * "Feather", "JSON Lines" or "a workbook". `options` are the table's; `observer` may be NULL. */
typedef pullarm_status (*pullarm_reader)(const char *path, const char *format,
                                         const pullarm_value *options,
                                         const pullarm_observer *observer,
                                         struct ArrowArrayStream *stream);
void pullarm_reader_install(pullarm_reader reader);

/* For features that came in a data frame: makes scale=standard the default of a dataset's policies,
 * or sets it for a policy that has not met a context yet. */
pullarm_status pullarm_dataset_standardize(pullarm_dataset *dataset);
pullarm_status pullarm_policy_standardize(pullarm_policy *policy);
/* Their names, a map of the lists `shared` and `per_arm`, are kept with a policy. */
pullarm_status pullarm_dataset_name_features(pullarm_dataset *dataset, const pullarm_value *names);
pullarm_status pullarm_policy_name_features(pullarm_policy *policy, const pullarm_value *names);
/* A list of strings, for results and for the policy `always`. */
pullarm_status pullarm_dataset_name_arms(pullarm_dataset *dataset, const pullarm_value *names);

/* The hidden weights of the synthetic datasets with this seed: that of 1, then for each feature
 * those of the terms that start with it. */
void pullarm_synthetic_weights(uint64_t seed, size_t count, double *weights);

/* Token ids as features, since they are names and not quantities. Each row of ids[count][length] is
 * hashed, where its mask is not 0, into a row of length 1 of features[count][width]. */
pullarm_status pullarm_hash_tokens(const int64_t *ids, const int64_t *mask, size_t count,
                                   size_t length, size_t width, float *features);

/* The text behind a row of imdb: as written, or `cleaned` as it is before it is tokenised.
 * pullarm_free it. */
pullarm_status pullarm_dataset_text(const pullarm_dataset *dataset, size_t index, bool cleaned,
                                    char **text);

/* Makes a map of a table's row: each feature column's name and its value as text, in the table's
 * notation, or null where that is missing. The label, the rewards and columns that were left out
 * are not in it. */
pullarm_status pullarm_dataset_record(const pullarm_dataset *dataset, size_t index,
                                      pullarm_value **record);

/* The live loop */

/* Refuses a reward that the policy's options rule out. */
pullarm_status pullarm_policy_check_reward(const pullarm_policy *policy, double reward);

/* Writes out[count] for records of one column of numbers, booleans, dates or durations, as the
 * policy reads them: dates in days since 1970, durations in seconds, and NaN where it is missing.
 */
pullarm_status pullarm_policy_measure(const pullarm_policy *policy, const pullarm_records *records,
                                      double *out);

/* Which of a row's columns a policy takes for the one called `name`; `count` if there is none. */
size_t pullarm_find_column(const char *const *names, size_t count, const char *name);

/* The role that a log's column of this name is taken to have, such as "unit", or "". */
const char *pullarm_column_role(const char *name);

/* Half the width of a confidence sequence after so many rows, in standard errors that have so many
 * degrees of freedom. `tails` is the chance that it ever misses. */
double pullarm_sequence_critical(size_t rows, size_t freedom, double tails);

/* Stores a loop's figures in a folder, and draws them. */
pullarm_status pullarm_live_report(const pullarm_value *figures, const char *folder);

/* Runs */

/* pullarm_run, on any number of open datasets. The setting `dataset` lists each as {open: I}, among
 * any names. */
pullarm_status pullarm_run_on(const pullarm_value *settings, const pullarm_dataset *const *open,
                              size_t open_count, const pullarm_observer *observer,
                              pullarm_results **results);

/* The comparison as a fragment of HTML, for a notebook. */
pullarm_status pullarm_results_html(const pullarm_results *results, char **html);

/* As pullarm_encode_records, for one decision's actions and a policy from a Vowpal Wabbit log. The
 * contexts have the per-arm rows and the arms' ids alone. */
pullarm_status pullarm_encode_actions(pullarm_encoder *encoder, const pullarm_policy *policy,
                                      const pullarm_records *actions,
                                      const pullarm_contexts **contexts);

/* For executors. An experiment is checked settings with their datasets loaded. Several threads may
 * run parts of one at once, and the parts' results travel as bytes, to be merged. */
typedef struct pullarm_experiment pullarm_experiment;

pullarm_status pullarm_experiment_create(const pullarm_value *settings,
                                         const pullarm_dataset *const *open, size_t open_count,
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
