/* Training a GFlowNet: a sampler that draws each object in proportion to its reward.
 *
 *     pullarm_value_parse("{env: {type: Grid, length: 8}, reward: hypergrid, train: {loss: db}}",
 *                         &spec);
 *     pullarm_flow_sampler_create(spec, &sampler);
 *     pullarm_flow_sampler_train(sampler, NULL, NULL);
 *     pullarm_flow_sampler_describe(sampler, NULL, &results);
 *
 * `pullarm list train` shows the training options. */
#ifndef PULLARM_FLOW_SAMPLER_H
#define PULLARM_FLOW_SAMPLER_H

#include "pullarm/flow.h"

typedef struct pullarm_flow_sampler pullarm_flow_sampler;

/* `spec` is a map of env, reward and, optionally, train. */
PULLARM_API pullarm_status pullarm_flow_sampler_create(const pullarm_value *spec,
                                                       pullarm_flow_sampler **sampler);
PULLARM_API void pullarm_flow_sampler_destroy(pullarm_flow_sampler *sampler);

/* It belongs to the sampler. */
PULLARM_API pullarm_flow_env *pullarm_flow_sampler_env(const pullarm_flow_sampler *sampler);

/* Trains until the option `trajectories` is reached. With a `checkpoint` path it saves there every
 * few seconds, at the end, and when it is cancelled or a reward fails. However often it is stopped,
 * saved and loaded on the way, it ends with the same sampler. */
PULLARM_API pullarm_status pullarm_flow_sampler_train(pullarm_flow_sampler *sampler,
                                                      const char *checkpoint,
                                                      const pullarm_observer *observer);

/* Makes the map that results.json holds: how far training got, and how good the sampler is. */
PULLARM_API pullarm_status pullarm_flow_sampler_describe(pullarm_flow_sampler *sampler,
                                                         const pullarm_observer *observer,
                                                         pullarm_value **results);

/* Where samples are written, and how they are drawn. All is optional. */
typedef struct pullarm_flow_samples {
    size_t size;
    double *states; /* [count][state_dim] */
    double
        *log_rewards;  /* [count]; under max_queries none is asked for, and an unknown one is NaN */
    double *log_probs; /* [count]: of drawing the object by any trajectory; it may be a density */
    bool *exact;       /* whether those are exact, or estimated from backward trajectories */
    uint64_t *steps;   /* the actions taken in all */
    /* The texts of a Stack's first stages, as a list or one alone; the rest is drawn. Without it, a
     * sampler with conditions takes each value of them as often. Chances are for the stages drawn.
     */
    const pullarm_value *given;
    double temperature; /* divides the logits of discrete stages; 0 is taken for 1 */
} pullarm_flow_samples;

/* Objects numbered from `first`; each depends on the seed and its number alone. */
PULLARM_API pullarm_status pullarm_flow_sampler_sample(pullarm_flow_sampler *sampler, uint64_t seed,
                                                       uint64_t first, size_t count,
                                                       const pullarm_flow_samples *samples);

/* The log of the chance, or density, of drawing each of these finished states: -inf where the rules
 * do not lead. It is exact where a sample's is, and otherwise estimated with this seed. */
PULLARM_API pullarm_status pullarm_flow_sampler_log_probs(pullarm_flow_sampler *sampler,
                                                          uint64_t seed, size_t count,
                                                          const double *states, double *log_probs);

PULLARM_API pullarm_status pullarm_flow_sampler_save(pullarm_flow_sampler *sampler,
                                                     const char *path);

/* A file holds its spec, but no functions, so `spec` may be NULL unless it had any. Otherwise it
 * must agree with the file's, except in how long to train and how to report; one whose `train` is
 * absent, or holds only a `policy`, takes the file's. Functions of yours are tried on a few stored
 * objects and trajectories, and refused if they answer otherwise than in training. */
PULLARM_API pullarm_status pullarm_flow_sampler_load(const char *path, const pullarm_value *spec,
                                                     pullarm_flow_sampler **sampler);

#endif
