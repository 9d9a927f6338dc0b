/* GFlowNet environments: objects built step by step, in stages.
 *
 *     pullarm_value *spec = NULL;
 *     pullarm_value_parse("{type: Stack, subenvs: [{type: Choice}, {type: Grid}]}", &spec);
 *     pullarm_flow_env *env = NULL;
 *     pullarm_flow_env_create(spec, &env);
 *
 *     const pullarm_flow_shape *shape = pullarm_flow_env_shape(env);
 *     memcpy(state, shape->source, shape->state_dim * sizeof *state);
 *     pullarm_flow_step(env, 1, state, shape->action_space, false, false, &valid);
 *
 * An environment holds rules and no position: the caller owns the states. A state is `state_dim`
 * doubles: 1 if done and 0 if not, then the environment's own numbers. Those of a Stack are the
 * index of its active stage, then each stage's numbers in turn. A Set's are its active element or
 * -1, its toggle flag, and whether each slot is done; a SetFix's elements follow. A SetFlex goes on
 * with each slot's kind or -1, and then for each kind room for max_elements, which its elements
 * fill in order. A batch is its rows, end to end.
 *
 * A mask is true where an action is invalid. A Stack's mask is a one-hot of the relevant stage,
 * then that stage's mask, then false. A Stack's action is the stage's kind, its action, then zeros.
 * A Set's are alike; its own actions have the kind -1, and their mask marks no stage.
 *
 * An environment is used by one thread at a time. docs/limits.md gives the greatest sizes. */
#ifndef PULLARM_FLOW_H
#define PULLARM_FLOW_H

#include "pullarm/value.h"

typedef struct pullarm_flow_env pullarm_flow_env;

/* The library allocates this, and may append fields. */
typedef struct pullarm_flow_shape {
    size_t state_dim, action_dim, action_count;
    size_t policy_input_dim, proxy_dim;
    size_t max_traj_length; /* a bound on a trajectory's actions, EOS included */
    /* A discrete leaf has one of each per action, and leaves these to pullarm_flow_shape_allocate.
     * Exclusions are what a constraint can switch off: actions, or a Cube's dimensions. */
    size_t mask_dim, policy_output_dim, exclusion_count;
    size_t eos; /* a position in the action space: a leaf's last */
    bool continuous;

    double *source;               /* [state_dim] */
    double *action_space;         /* [action_count][action_dim] */
    double *fixed_policy_output;  /* [policy_output_dim] */
    double *random_policy_output; /* [policy_output_dim] */
    bool *excluded;               /* [exclusion_count]: off before any constraint */
    bool *redundant; /* a leaf's [action_count]: does what an earlier action does, so it is no way
                        back and training leaves it out */
    /* [policy_output_dim]: a policy that reaches everywhere. Training starts from it, and
     * it is the "uniform" backward policy. */
    double *broad_policy_output;
} pullarm_flow_shape;

/* `spec` is a map of `type` and that type's options; `pullarm list Stack` shows a Stack's. */
PULLARM_API pullarm_status pullarm_flow_env_create(const pullarm_value *spec,
                                                   pullarm_flow_env **env);
PULLARM_API void pullarm_flow_env_destroy(pullarm_flow_env *env);
PULLARM_API const pullarm_flow_shape *pullarm_flow_env_shape(const pullarm_flow_env *env);

/* Makes a map: spec, with every default, and unique_indices, the kind of each stage of a Stack. */
PULLARM_API pullarm_status pullarm_flow_env_describe(const pullarm_flow_env *env,
                                                     pullarm_value **description);

/* Refuses a malformed state, naming the stage. So does every call below that takes states. */
PULLARM_API pullarm_status pullarm_flow_validate(pullarm_flow_env *env, size_t count,
                                                 const double *states);

/* Ignores the done flag. */
PULLARM_API pullarm_status pullarm_flow_is_source(pullarm_flow_env *env, const double *state,
                                                  bool *is_source);

PULLARM_API pullarm_status pullarm_flow_masks(pullarm_flow_env *env, size_t count,
                                              const double *states, bool backward, bool *masks);

/* The positions in the action space of what a mask allows; `indices` holds action_count. */
PULLARM_API pullarm_status pullarm_flow_valid_actions(pullarm_flow_env *env, const bool *mask,
                                                      bool backward, size_t *indices,
                                                      size_t *count);

/* The same in a state, which a SetFlex of several kinds needs in order to read its mask. */
PULLARM_API pullarm_status pullarm_flow_valid_actions_in(pullarm_flow_env *env, const double *state,
                                                         const bool *mask, bool backward,
                                                         size_t *indices, size_t *count);

/* Narrows `mask` to what `other`, a more restricted environment with the same stages, allows in
 * `other_state`. Discrete actions are matched by value; a continuous stage takes other's mask. */
PULLARM_API pullarm_status pullarm_flow_condition(pullarm_flow_env *env, bool *mask,
                                                  pullarm_flow_env *other,
                                                  const double *other_state, bool backward);

/* The preceding states and, as positions in the action space, the action from each. A continuous
 * stage's cannot be listed, which is an error. pullarm_free both arrays. */
PULLARM_API pullarm_status pullarm_flow_parents(pullarm_flow_env *env, const double *state,
                                                double **parents, size_t **indices, size_t *count);

/* Takes each action in its state, or undoes it when `backward`. One that is masked or foreign
 * leaves its state alone and gets valid = false. `skip_mask` admits masked actions, so long as
 * they lead to a well-formed state. */
PULLARM_API pullarm_status pullarm_flow_step(pullarm_flow_env *env, size_t count, double *states,
                                             const double *actions, bool backward, bool skip_mask,
                                             bool *valid);

/* Before undoing these actions: where one reopens an exchangeable twin of a Set, makes each
 * distinct one as likely to be it. pullarm_flow_log_probs counts that draw. */
PULLARM_API pullarm_status pullarm_flow_shuffle(pullarm_flow_env *env, size_t count, double *states,
                                                const double *actions, uint64_t seed);

/* Puts each state in the one form that all those of its object share. */
PULLARM_API pullarm_status pullarm_flow_canonicalize(pullarm_flow_env *env, size_t count,
                                                     double *states);

/* Lists every object, as finished and canonical states; or refuses, if the environment is
 * continuous or has over `max_states` states. pullarm_free the array. */
PULLARM_API pullarm_status pullarm_flow_objects(pullarm_flow_env *env, size_t max_states,
                                                double **objects, size_t *count);

/* The position in the action space of the action that stands for this one. */
PULLARM_API pullarm_status pullarm_flow_action_index(pullarm_flow_env *env, const double *action,
                                                     size_t *index);

/* What a policy network sees, and what a reward sees: each leaf's part in turn. */
PULLARM_API pullarm_status pullarm_flow_policy_inputs(pullarm_flow_env *env, size_t count,
                                                      const double *states, double *inputs);
PULLARM_API pullarm_status pullarm_flow_proxies(pullarm_flow_env *env, size_t count,
                                                const double *states, double *proxies);

/* Text holds no done flag, and reads as not done. pullarm_free the text. */
PULLARM_API pullarm_status pullarm_flow_write(pullarm_flow_env *env, const double *state,
                                              char **text);
PULLARM_API pullarm_status pullarm_flow_read(pullarm_flow_env *env, const char *text,
                                             double *state);

/* A policy's outputs in a batch of states. Without masks, they are worked out from the states.
 * Only continuous stages need the states otherwise. */
typedef struct pullarm_flow_outputs {
    size_t size;
    size_t count;
    const double *outputs; /* [count][policy_output_dim] */
    const bool *masks;     /* [count][mask_dim] */
    const double *states;  /* [count][state_dim] */
    bool backward;
} pullarm_flow_outputs;

/* Draws an action a row, from the outputs divided by `temperature` or, with probability
 * `random_action_prob`, from the random policy output. */
PULLARM_API pullarm_status pullarm_flow_sample_actions(pullarm_flow_env *env,
                                                       const pullarm_flow_outputs *batch,
                                                       double random_action_prob,
                                                       double temperature, uint64_t seed,
                                                       double *actions);

/* Each action's log-probability: a log-density for a continuous one, -infinity for a masked one.
 * `gradients`, if given, gets its derivative by each output: [count][policy_output_dim]. */
PULLARM_API pullarm_status pullarm_flow_log_probs(pullarm_flow_env *env,
                                                  const pullarm_flow_outputs *batch,
                                                  const double *actions, double *log_probs,
                                                  double *gradients);

/* Random trajectories from the source, numbered from `first`; each depends on its seed and number
 * alone. `states`, if given, gets the finished states, and `steps` the number of actions. */
PULLARM_API pullarm_status pullarm_flow_rollouts(pullarm_flow_env *env, uint64_t seed,
                                                 uint64_t first, size_t count, double *states,
                                                 uint64_t *steps);

/* Looks for faults in the rules: in every state if they can be listed, and along random
 * trajectories otherwise. Options: max_states, trajectories and seed. Makes a map of ok, states,
 * exhaustive and problems, each a fault with its message, count and shortest trajectory. */
PULLARM_API pullarm_status pullarm_flow_check(pullarm_flow_env *env, const pullarm_value *options,
                                              const pullarm_observer *observer,
                                              pullarm_value **results);

/* The best objects that differ enough. The distance between two is half the sum of the differences
 * of their policy inputs: the number of options, letters and Grid coordinates in which they differ,
 * plus the sum of the differences of their Cubes' coordinates. */
typedef struct pullarm_flow_selection {
    size_t size;
    size_t count;
    const double *states; /* [count][state_dim] */
    const double *scores; /* [count]; an object whose score is NaN or -inf is passed over */
    size_t best;          /* how many are wanted */
    double min_distance;  /* from each better one that was taken; 0 asks only that they differ */
    size_t *indices;      /* [best]: gets those that are taken, best first */
} pullarm_flow_selection;

PULLARM_API pullarm_status pullarm_flow_select(pullarm_flow_env *env,
                                               const pullarm_flow_selection *given, size_t *found);

#endif
