/* Rewards. A reward is a tree, whose inner nodes are sums and products; each node's value passes
 * through its own transform. */
#ifndef PA_FLOW_REWARDS_REWARD_H
#define PA_FLOW_REWARDS_REWARD_H

#include "flow/env.h"

typedef struct pa_reward pa_reward;

typedef struct pa_reward_type {
    pa_component component;
    /* The types of leaf that it reads. It gets every such leaf of its stage, and needs one. */
    const char *reads[2];
    bool costly;      /* so that its values are cached */
    size_t data_size; /* allocated for it, zeroed */
    /* Both optional. `release` also meets a reward whose `init` failed. */
    pullarm_status (*init)(pa_reward *reward);
    void (*release)(void *data);
    /* One of these two. Both take whole states. */
    double (*value)(const pa_reward *reward, const double *state);
    pullarm_status (*values)(pa_reward *reward, size_t count, const double *states, double *values);
    /* Optional: whether an object lies on a mode, and a hash that tells the modes apart. */
    bool (*mode)(const pa_reward *reward, const double *state, uint64_t *which);
    /* Optional: writes the index-th of `example_count` objects that it favours over its leaves'
     * numbers in a state. False if they cannot hold it. */
    bool (*example)(const pa_reward *reward, size_t index, double *state);
} pa_reward_type;

struct pa_reward {
    const pa_reward_type *type;
    pullarm_value *options;
    pullarm_flow_env *env;
    const pa_stage *stage; /* the root, unless the options name another */
    const pa_stage **leaves;
    size_t leaf_count;
    pa_reward *terms;
    size_t term_count;
    size_t transform;
    double alpha, beta;
    void *data;
    double mode_count;    /* for `init` to set; 0 if unknown */
    size_t example_count; /* likewise */
    double *numbers;      /* scratch, for the type to reserve */
    size_t capacity;
};

extern pa_registry pa_flow_rewards;

/* `spec` is a map with a type, or a type's name alone. pa_reward_free follows a failure too. */
pullarm_status pa_reward_init(pa_reward *reward, pullarm_flow_env *env, const pullarm_value *spec);
void pa_reward_free(pa_reward *reward);
/* Puts the reward's spec, with every default, into a map. */
void pa_reward_spec(const pa_reward *reward, pullarm_value *map);
/* Whether a function of the user's is part of it. */
bool pa_reward_is_costly(const pa_reward *reward);

/* For sums and products: builds the option `terms`. */
pullarm_status pa_reward_init_terms(pa_reward *reward);
pullarm_status pa_reward_values(pa_reward *reward, size_t count, const double *states,
                                double *values);
/* log R, which is -inf for 0. Refuses a negative or undefined reward, naming the object, and
 * leaves NaN for each that has no sound answer. */
pullarm_status pa_reward_logs(pa_reward *reward, size_t count, const double *states, double *logs);

#endif
