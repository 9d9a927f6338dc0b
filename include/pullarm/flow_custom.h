/* GFlowNet environments, constraints and rewards of your own; examples/flow_custom.c has one of
 * each. The built-in leaves use this same interface.
 *
 *     pullarm_flow_env_register(&(pullarm_flow_env_type){
 *         sizeof(pullarm_flow_env_type), "Mine", "my idea", options,
 *         .init = init, .mask = mask, .step = step});
 *
 * The struct is copied, but its strings, its options and `user` must last as long as the process.
 * Registering a name again replaces it for later calls; a built-in name is refused. A function that
 * fails returns pullarm_fail(status, message). */
#ifndef PULLARM_FLOW_CUSTOM_H
#define PULLARM_FLOW_CUSTOM_H

#include "pullarm/flow.h"

typedef struct pullarm_flow_text pullarm_flow_text;
PULLARM_API void pullarm_flow_text_add(pullarm_flow_text *text, const char *string);

/* Any environment also takes these two as its options `write` and `read`, in place of its own. */
typedef pullarm_status (*pullarm_flow_writer)(void *data, const double *state,
                                              pullarm_flow_text *text);
typedef pullarm_status (*pullarm_flow_reader)(void *data, const char *text, double *state);

typedef struct pullarm_flow_move {
    bool backward;
    size_t index;         /* of the action in the action space, or of its representative */
    const double *action; /* [action_dim] */
    const bool *mask;     /* of the state that it starts from; for continuous leaves only */
} pullarm_flow_move;

/* A leaf. Its states here are its own numbers: the library keeps the done flag, and takes EOS. */
typedef struct pullarm_flow_env_type {
    size_t size;
    const char *name, *summary;
    const pullarm_option *options; /* may be NULL */
    size_t data_size; /* the library allocates this much, zeroed, for each environment */

    /* Sets the shape's sizes, calls pullarm_flow_shape_allocate, then fills in the source and the
     * action space, EOS last. The options and the shape outlive `data`. */
    pullarm_status (*init)(void *data, const pullarm_value *options, pullarm_flow_shape *shape);
    /* The mask arrives all true: clear the valid actions. Backward, those lead to this state. */
    pullarm_status (*mask)(void *data, const double *state, bool backward, bool *mask);
    /* The move may be masked. To refuse it, leave the state alone and set *valid to false. */
    pullarm_status (*step)(void *data, double *state, const pullarm_flow_move *move, bool *valid);

    /* The rest is optional. `release` also meets data whose `init` failed. */
    void (*release)(void *data);
    /* Refuses finite numbers that are no state. The other functions may rely on it. */
    pullarm_status (*validate)(void *data, const double *state);
    /* Both arrive zeroed. Without them, the state itself is copied. */
    pullarm_status (*policy_input)(void *data, const double *state, double *input);
    pullarm_status (*proxy)(void *data, const double *state, double *proxy);
    /* Without them, the text is the numbers in brackets. */
    pullarm_flow_writer write;
    pullarm_flow_reader read;
    /* Lists at most action_count parents. Without it, each backward action is undone in turn. */
    pullarm_status (*parents)(void *data, const double *state, double *parents, size_t *indices,
                              size_t *count);
    /* Where several states are one object, turns each into the same one. */
    void (*canonicalize)(void *data, double *state);
    /* Reads `key: value` in the `then` of a declared constraint, and sets what it excludes. */
    pullarm_status (*exclude)(void *data, const char *key, const pullarm_value *value,
                              bool *excluded);

    /* A continuous leaf has these five in place of `mask`. Its action space holds representatives,
     * and its masks and policy outputs mean what it likes. */
    void (*continuous_mask)(void *data, const double *state, bool done, bool backward,
                            const bool *excluded, bool *mask);
    size_t (*valid_actions)(void *data, const bool *mask, bool backward, size_t *indices);
    /* False for numbers that are no action. */
    bool (*representative)(void *data, const double *action, size_t *index);
    /* The mask allows something, and `seed` is the only randomness to use. */
    void (*sample)(void *data, const double *outputs, const double *state, const bool *mask,
                   bool backward, uint64_t seed, double *action);
    /* The mask allows the move. `gradient` is NULL, or zeroed and as long as the outputs. */
    double (*log_prob)(void *data, const double *outputs, const double *state,
                       const pullarm_flow_move *move, double *gradient);
} pullarm_flow_env_type;

/* Checks the sizes against the limits and allocates the arrays, which the library frees. The fixed
 * and random policy outputs start as ones and the rest as zeros. */
PULLARM_API pullarm_status pullarm_flow_shape_allocate(pullarm_flow_shape *shape);

PULLARM_API pullarm_status pullarm_flow_env_register(const pullarm_flow_env_type *type);

/* A question to a Stack's constraint: given the finished stages, what may this leaf do? */
typedef struct pullarm_flow_restriction {
    const double *state;         /* the Stack's numbers */
    const double *const *stages; /* where each stage's are among them */
    size_t finished;             /* the answer may depend on this many stages, and nothing else */
    size_t leaf;                 /* counted depth first; the stage itself, if none is a Stack */
    bool *excluded;              /* [exclusion_count], starting as the leaf's own */
    double *value;               /* a Constant's, starting as its own; NULL for other leaves */
} pullarm_flow_restriction;

/* The signature of a Stack's option `constrain`. */
typedef pullarm_status (*pullarm_flow_constraint)(void *user,
                                                  const pullarm_flow_restriction *restriction);

/* The option `function` of the reward `function`. It gets `count` states, end to end: whole ones,
 * or that stage's own numbers if the reward names a `stage`. Equal states must earn equal rewards,
 * unless cache_size is 0. */
typedef pullarm_status (*pullarm_flow_reward)(void *user, size_t count, const double *states,
                                              double *rewards);

/* The same under a name, with options. `stage` and the transforms come with it. */
typedef struct pullarm_flow_reward_type {
    size_t size;
    const char *name, *summary;
    const pullarm_option *options; /* may be NULL */
    void *user;
    pullarm_status (*compute)(void *user, const pullarm_value *options, size_t count,
                              const double *states, double *rewards);
} pullarm_flow_reward_type;

PULLARM_API pullarm_status pullarm_flow_reward_register(const pullarm_flow_reward_type *type);

typedef enum pullarm_flow_task {
    PULLARM_FLOW_OUTPUTS, /* write the outputs for the inputs */
    PULLARM_FLOW_LEARN, /* `outputs` holds the loss's derivatives by those; take a step against them
                         */
    PULLARM_FLOW_SAVE,  /* point `bytes` at all that has been learned, until the next request */
    PULLARM_FLOW_LOAD   /* restore that */
} pullarm_flow_task;

/* What training asks of a policy of your own. A row of outputs is the forward policy's, then the
 * backward one's unless that is uniform, then the log-flow if the loss has flows. */
typedef struct pullarm_flow_request {
    pullarm_flow_task task;
    size_t count, input_dim, output_dim;
    const float *inputs; /* [count][input_dim]: policy inputs */
    float *outputs;      /* [count][output_dim] */
    double rate, clip;   /* by the schedule; and the gradient's greatest length, or 0 */
    const char *bytes;
    size_t length;
} pullarm_flow_request;

/* The training option `policy`. Equal inputs must give equal outputs between two steps. */
typedef pullarm_status (*pullarm_flow_policy)(void *user, pullarm_flow_request *request);

/* A batch of trajectories, whose rows have zeros after their last transition. */
typedef struct pullarm_flow_lesson {
    size_t count, steps;
    size_t *lengths;         /* [count] */
    double *log_pf, *log_pb; /* [count][steps] */
    double *log_flows;       /* likewise, of the state that each transition leaves; or NULL */
    double *log_z;           /* [count] */
    double *log_rewards;     /* [count]: as annealed and floored */
    double *loss;
} pullarm_flow_lesson;

/* The training option `loss_function`. It sets *loss, and replaces log_pf, log_pb, log_flows and
 * log_z by the loss's derivatives by them. */
typedef pullarm_status (*pullarm_flow_loss)(void *user, const pullarm_flow_lesson *lesson);

#endif
