/* An environment is a tree of stages: composites above, leaves below. Every action belongs to one
 * leaf, so the work on a state is to find that leaf and hand it its own stretch of each array.
 * Where each stretch starts is worked out once, at creation.
 *
 * The functions here take whole states, done flag first, and trust them. */
#ifndef PA_FLOW_ENV_H
#define PA_FLOW_ENV_H

#include "flow/envs/leaf.h"
#include "flow/set.h"
#include "flow/softmax.h"
#include "flow/spec.h"

typedef struct pa_stage pa_stage;

/* That a leaf has ended in one of `endings`. */
typedef struct pa_condition {
    const pa_stage *leaf;
    size_t stage; /* that holds it, among the composite's */
    pa_set endings;
    double *ending; /* scratch */
} pa_condition;

/* When all the conditions hold, `then` is restricted. */
typedef struct pa_constraint {
    pa_condition *conditions;
    size_t condition_count;
    const pa_stage *then;
    size_t then_stage;
    bool *excluded;
    double *value; /* NULL unless `then` is a Constant */
} pa_constraint;

struct pa_stage {
    const pa_env_type *type;
    pullarm_value *options;
    pullarm_flow_shape shape;
    char name[128];                    /* "stage 1.0 (Grid)" */
    const pullarm_value *write, *read; /* callbacks in place of the type's, or NULL */

    const pa_stage *parent;
    size_t position;
    ptrdiff_t kind;    /* in the parent; -1 for a Set's toggles */
    size_t depth;      /* the composites above, and so the length of its actions' prefix */
    bool in_set;       /* at any depth */
    bool named;        /* by a constraint above, or holding a stage that is */
    bool exchangeable; /* with its twins in a Set */
    size_t first_leaf, leaf_count;
    size_t state_at, mask_at, input_at, proxy_at, output_at, space_at;

    void *data; /* its type's */

    /* A leaf */
    pa_set actions;   /* if discrete */
    bool constrained; /* by a composite above */
    bool restricted;  /* constrained, or with exclusions of its own */
    bool has_redundant;

    /* A composite */
    pa_stage *stages;
    size_t stage_count, kind_count;
    size_t flag_count; /* with which its mask begins, to say whose turn it is */
    pa_stage *toggles; /* a Set's own actions, as a leaf whose numbers are the Set's first */
    pa_constraint *constraints;
    size_t constraint_count;
    const pullarm_value *constrain; /* the user's callback, or NULL */
    const double **views;           /* scratch for that callback */
};

struct pullarm_flow_env {
    pa_stage root;
    pullarm_flow_shape shape;          /* the root's, with the done flag */
    const pa_stage **leaves;           /* those of the root, and then the Sets' toggles: */
    size_t actor_count;                /* all that have actions */
    bool permutes;                     /* some twins are exchangeable */
    bool settles;                      /* a constraint may write a Constant */
    size_t actions_held, numbers_held; /* by all the leaves, which have limits together */

    /* Scratch, each as long as the whole environment's. */
    bool *excluded, *mask;
    double *outputs, *weights, *value, *action;
    double *walker; /* two states */
    size_t *indices;
};

/* A leaf at which a state can move. */
typedef struct pa_site {
    const pa_stage *leaf;
    bool done, backward;
} pa_site;

static inline bool pa_stage_is_constant(const pa_stage *leaf) {
    return leaf->shape.action_count == 1;
}

static inline bool pa_stage_is_toggles(const pa_stage *leaf) { return leaf->kind < 0; }

static inline const double *pa_stage_action(const pa_stage *leaf, size_t index) {
    return leaf->shape.action_space + index * leaf->shape.action_dim;
}

/* A leaf's action, as the whole environment has it. */
static inline const double *pa_flow_action(const pullarm_flow_env *env, const pa_stage *leaf,
                                           size_t index) {
    return env->shape.action_space + (leaf->space_at + index) * env->shape.action_dim;
}

/* Whether a failure is the rules' or their input's, rather than the machine's or the user's wish.
 */
static inline bool pa_flow_is_fault(pullarm_status status) {
    return status == PULLARM_INVALID || status == PULLARM_FAILED;
}

static inline pullarm_status pa_stage_blame(const pa_stage *stage, pullarm_status status) {
    return PA_WITHIN(status, "%s", stage->name);
}

/* env.c */

/* Puts a stage's spec, with every default, into a map. */
void pa_stage_spec(const pa_stage *stage, pullarm_value *map);

pullarm_status pa_stage_index_actions(pa_stage *leaf);

extern const pa_env_type pa_stack_env, pa_set_flex_env;

/* stages.c */

/* Sets the offsets of everything under a stage from its own, and lists the leaves. */
void pa_stage_place(pa_stage *stage, pullarm_flow_env *env);
/* The stage that an index or a list of indices names, from a composite down. */
pullarm_status pa_stage_find(const pa_stage *composite, const pullarm_value *path,
                             const pa_stage **found);
bool pa_stage_at_source(const pa_stage *stage, const double *state);
pa_site pa_flow_locate(const pullarm_flow_env *env, const double *state, bool backward);
/* Has the composites above a leaf take note of its move. */
void pa_stage_follow(const pa_stage *leaf, double *state, bool backward, bool eos);
/* Fills in what surrounds a leaf's mask, which is in place already. */
void pa_flow_wrap_mask(const pullarm_flow_env *env, const pa_stage *leaf, const double *state,
                       bool *mask);
/* Makes a whole action of a leaf's own. */
void pa_flow_wrap_action(const pullarm_flow_env *env, const pa_stage *leaf, const double *own,
                         double *action);
/* The leaf that a whole mask is about. Only some Sets need the state, which may be NULL. */
pullarm_status pa_flow_unwrap_mask(const pullarm_flow_env *env, const bool *mask,
                                   const double *state, const pa_stage **leaf);
/* Whether a whole action is one of this leaf's, and if so which. */
bool pa_flow_unwrap_action(const pullarm_flow_env *env, const pa_stage *leaf, const double *action,
                           size_t *index);

/* composites/set_order.c */

/* The parents that a backward action has, which is 1 unless it picks among exchangeable twins; and
 * putting the state in the order in which the action leads to one of them. */
size_t pa_flow_count_ways(pa_site site, const double *state, size_t index);
void pa_flow_choose_way(pa_site site, double *state, size_t index, size_t way);

/* composites/constraints.c */

extern const pullarm_option pa_constraint_options[];

pullarm_status pa_constraints_read(pa_stage *composite);
void pa_constraints_free(pa_stage *composite);
/* Leaves in env->excluded what a leaf may not do in this state. */
pullarm_status pa_flow_restrict(pullarm_flow_env *env, const pa_stage *leaf, const double *state);
/* Gives the Constants the values that the finished stages call for. */
pullarm_status pa_flow_settle(pullarm_flow_env *env, double *state);

/* moves.c. Masks, actions and indices are the leaf's own. */

pullarm_status pa_flow_mask(pullarm_flow_env *env, pa_site site, const double *state, bool *mask);
/* The same, with redundant actions closed. */
pullarm_status pa_flow_lean_mask(pullarm_flow_env *env, pa_site site, const double *state,
                                 bool *mask);
size_t pa_flow_open_actions(const pa_stage *leaf, const bool *mask, bool backward, size_t *indices);
bool pa_flow_allows(const pullarm_flow_env *env, const pa_stage *leaf,
                    const pullarm_flow_move *move);
/* Makes a move, whatever its mask says. */
pullarm_status pa_flow_move(pullarm_flow_env *env, pa_site site, double *state,
                            const pullarm_flow_move *move, bool *valid);
/* Makes a move that its mask allows, so that a refusal is an error, and sorts exchangeable twins.
 */
pullarm_status pa_flow_advance(pullarm_flow_env *env, pa_site site, double *state,
                               const pullarm_flow_move *move);
/* Before a move that is drawn: chooses among its ways, if it has several. Returns their number. */
size_t pa_flow_draw_way(const pullarm_flow_env *env, pa_site site, double *state, size_t index,
                        pa_rng *rng);
/* Takes a whole action, as pullarm_flow_step does. */
pullarm_status pa_flow_step(pullarm_flow_env *env, double *state, const double *action,
                            bool backward, bool skip_mask, bool *valid);

/* Start from {0}, and reuse. */
typedef struct pa_parents {
    const pa_stage *leaf;
    size_t count;
    double *states;
    size_t *indices;
    double *substates; /* scratch */
    size_t state_capacity, index_capacity, substate_capacity;
} pa_parents;

pullarm_status pa_flow_parents(pullarm_flow_env *env, const double *state, pa_parents *parents);
void pa_parents_free(pa_parents *parents);

/* states.c */

pullarm_status pa_stage_validate(const pa_stage *stage, const double *numbers);
/* If it is `finished`, also refuses a composite with a stage that is not. */
pullarm_status pa_stage_validate_as(const pa_stage *stage, const double *numbers, bool finished);
pullarm_status pa_flow_validate_object(const pullarm_flow_env *env, const double *state);
/* Refuses a discrete leaf's numbers, with its name and the complaint, unless EOS is open there. */
pullarm_status pa_stage_check_ending(const pa_stage *leaf, const double *numbers,
                                     const char *complaint);
/* Zeroes its output first. */
pullarm_status pa_flow_policy_input(const pullarm_flow_env *env, const double *state,
                                    double *input);
void pa_stage_canonicalize(const pa_stage *stage, double *state);
void pa_flow_canonicalize(const pullarm_flow_env *env, double *state);

/* text.c. A stage's own numbers, rather than a whole state. */

/* What is left to read, in a copy that may be cut up. `at` is NULL after the last piece. */
typedef struct pa_text_cursor {
    char *at;
} pa_text_cursor;

pullarm_status pa_stage_write(const pa_stage *stage, const double *numbers,
                              pullarm_flow_text *text);
pullarm_status pa_stage_read(const pa_stage *stage, const char *text, double *numbers);
/* Reads a finished stage as a list or a table may give it: by its text, or by a composite's
 * parts with semicolons between; by a list of cells, which are those parts or a leaf's letters or
 * numbers; or by a word whose characters are those cells. */
pullarm_status pa_stage_read_object(const pa_stage *stage, const pullarm_value *given,
                                    double *numbers);
/* Puts "at '<the state's text>'" before a failure's message. */
pullarm_status pa_flow_blame(pullarm_flow_env *env, const double *state, pullarm_status status);
/* "(0, 1, 0)" */
enum { PA_ACTION_TEXT_SIZE = 128 };
const char *pa_action_text(char out[PA_ACTION_TEXT_SIZE], const double *action, size_t length);

/* policy.c. Outputs are the leaf's own too. */

/* Draws into move->index and move->action, which then points into `action` or the action space.
 * NULL outputs stand for the random policy. */
pullarm_status pa_flow_draw(pullarm_flow_env *env, const pa_stage *leaf, const double *outputs,
                            const double *state, pa_rng *rng, double *action,
                            pullarm_flow_move *move);
/* The move must be allowed. `gradient` is NULL or gets every output's derivative. */
double pa_flow_log_prob(pullarm_flow_env *env, const pa_stage *leaf, const double *outputs,
                        const double *state, const pullarm_flow_move *move, double *gradient);
/* Refuses a trajectory that has outrun the environment's bound. */
pullarm_status pa_flow_check_length(const pullarm_flow_env *env, size_t steps);

/* walks.c. `given` counts leading stages of the root; a start is a state just past them. */

bool pa_flow_at_start(const pullarm_flow_env *env, size_t given, const double *state);
/* Writes a random object, and adds its actions to *steps. */
pullarm_status pa_flow_walk(pullarm_flow_env *env, pa_rng rng, double *state, uint64_t *steps);

/* Rough counts, in which a continuous action is one. */
typedef struct pa_flow_size {
    double log_trajectories, log_objects;
} pa_flow_size;

pullarm_status pa_flow_measure_size(pullarm_flow_env *env, pa_flow_size *size);
/* Takes an object back to any one of the states on a random way to its start. */
pullarm_status pa_flow_walk_back(pullarm_flow_env *env, size_t given, pa_rng rng, double *state);
/* PULLARM_INVALID means that the rules do not lead to the state. */
pullarm_status pa_flow_check_reachable(pullarm_flow_env *env, const double *state);

#endif
