/* Rewards. A reward is a tree, whose inner nodes are sums and products; each node's value passes
 * through its own transform. */
#ifndef PA_FLOW_REWARD_H
#define PA_FLOW_REWARD_H

#include "flow/env.h"
#include "pullarm/flow_sampler.h"

typedef struct pa_reward pa_reward;

typedef struct pa_reward_type {
    pa_component component;
    /* The types of leaf that it reads. It gets every such leaf of its stage, and needs one. */
    const pa_env_type *reads[2];
    pullarm_status (*init)(pa_reward *reward); /* optional */
    /* One of these two. Both take whole states. */
    double (*value)(const pa_reward *reward, const double *state);
    pullarm_status (*values)(pa_reward *reward, size_t count, const double *states, double *values);
    /* Optional: whether an object lies on a mode, and a hash that tells the modes apart. */
    bool (*mode)(const pa_reward *reward, const double *state, uint64_t *which);
    pullarm_flow_reward function; /* a registered type's */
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

    /* For the type to use; `numbers` and `words` are freed for it. */
    double parameters[4];
    double *numbers;
    size_t capacity;
    pa_set words;
    double mode_count; /* 0 if unknown */
};

extern pa_registry pa_flow_rewards;
extern const pa_reward_type pa_hypergrid_reward, pa_corners_reward, pa_scrabble_reward,
    pa_tetris_reward, pa_uniform_reward, pa_weights_reward, pa_sum_reward, pa_product_reward,
    pa_function_reward;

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
/* log R, which is -inf for 0. Refuses a negative or undefined reward, naming the object. */
pullarm_status pa_reward_logs(pa_reward *reward, size_t count, const double *states, double *logs);

#endif
