/* A batch of trajectories, and the network's view of the states in it.
 *
 * Each distinct unfinished state is one row, however many trajectories pass through it. A row goes
 * through the network at most once, and not at all if it offers no choice. Its activations serve
 * the backward pass. Finished states need no row, and nothing is padded. */
#ifndef PA_FLOW_TRAIN_BATCH_H
#define PA_FLOW_TRAIN_BATCH_H

#include "flow/train/model.h"

/* One direction of the policy at one row. The arrays are the leaf's own stretch. */
typedef struct pa_view {
    pa_site site;
    bool *mask;
    double *outputs;
    double *probabilities; /* these two for a discrete leaf */
    double log_total;
    float *errors; /* NULL if the network has no say here */
} pa_view;

typedef struct pa_transition {
    size_t next;     /* in the trajectory; PA_NO_ROW after the last */
    size_t from, to; /* rows; `to` is PA_NO_ROW after the last EOS */
    const pa_stage *leaf;
    size_t index;   /* of the action */
    size_t numbers; /* where a continuous action, and then its two gradients, are kept */
    double delta, log_backward; /* once scored: log P_F - log P_B, and the latter */
} pa_transition;

typedef struct pa_trajectory {
    pa_rng rng;
    size_t first, last, length; /* of its transitions */
    size_t row;                 /* where it is, during a rollout */
    bool going_back, ended;
    bool branches; /* it was drawn backward where there was more than one way */
    double delta;  /* the sum of its transitions', once scored */

    /* For training. */
    size_t condition;
    size_t place; /* of its object, in the oracle's cache */
    enum { PA_DRAWN, PA_SEARCHED, PA_REPLAYED } origin;
    double log_reward;
    double aim;   /* the log-reward that it is trained towards */
    double error; /* by how much the loss finds it too likely, in nats */
} pa_trajectory;

typedef struct pa_exploration {
    double random_action_prob, temperature;
} pa_exploration;
#define PA_ON_POLICY ((pa_exploration){.temperature = 1})

typedef struct pa_batch {
    pa_flow_model *model;
    pullarm_flow_env *env;
    size_t given;       /* the leading stages of the root, which trajectories start after */
    double temperature; /* of the discrete forward policy itself, and so of its scores too */
    pa_set rows;
    pa_tape tape;
    uint32_t *leaves; /* [tape's rows] */

    size_t count;
    pa_trajectory *trajectories;
    double *objects; /* [count][state_dim] */
    pa_transition *transitions;
    size_t transition_count;

    struct pa_batch_row {
        size_t on_tape; /* or PA_NO_ROW */
        struct pa_view_head {
            pa_site site;  /* with no leaf until it is prepared */
            size_t column; /* of its outputs on the tape, or PA_NO_ROW */
            size_t only;   /* the action, if it is discrete and there is no other; or PA_NO_ROW */
            bool viewed;
            double log_total;
        } heads[2];
    } * notes; /* [rows] */
    bool *masks;
    double *outputs, *numbers, *states;
    size_t mask_width, output_width, number_count;
    size_t trajectory_capacity, object_capacity, transition_capacity, note_capacity, mask_capacity,
        output_capacity, number_capacity, state_capacity, leaf_capacity;
} pa_batch;

void pa_batch_init(pa_batch *batch, pa_flow_model *model);
void pa_batch_free(pa_batch *batch);
/* Needed whenever the network has changed. */
void pa_batch_clear(pa_batch *batch, size_t given, double temperature);

/* The row of an unfinished state. If the model reads every state, it is the tape's row too. */
pullarm_status pa_batch_row(pa_batch *batch, const double *state, size_t *row);
/* A direction is prepared, then the batch goes forward, and then it may be viewed. The view is good
 * until the next row is added. */
pullarm_status pa_batch_prepare(pa_batch *batch, size_t row, bool backward);
pullarm_status pa_batch_forward(pa_batch *batch);
pullarm_status pa_batch_view(pa_batch *batch, size_t row, bool backward, pa_view *view);

/* rollout.c. A trajectory is drawn through a given state: back from there by the backward policy,
 * and on by the forward one. From a start that is an ordinary rollout, and from an object a replay.
 * Add every trajectory, and then draw them all at once. */
pullarm_status pa_batch_add(pa_batch *batch, const double *through, pa_rng rng);
pullarm_status pa_batch_draw(pa_batch *batch, pa_exploration exploration);

static inline double *pa_batch_object(const pa_batch *batch, size_t trajectory) {
    return batch->objects + trajectory * batch->rows.width;
}

/* A trajectory's transitions in order, and then NULL. */
static inline pa_transition *pa_batch_first(const pa_batch *batch,
                                            const pa_trajectory *trajectory) {
    return &batch->transitions[trajectory->first];
}
static inline pa_transition *pa_batch_next(const pa_batch *batch, const pa_transition *transition) {
    return transition->next == PA_NO_ROW ? NULL : &batch->transitions[transition->next];
}

/* Sets every `delta`. */
pullarm_status pa_batch_score(pa_batch *batch);
/* Adds to the tape's errors the gradients of a scored transition's two log-probabilities, each
 * times its weight; or that of its delta. */
void pa_batch_push_apart(pa_batch *batch, const pa_transition *transition, double forward,
                         double backward);
static inline void pa_batch_push(pa_batch *batch, const pa_transition *transition, double weight) {
    pa_batch_push_apart(batch, transition, weight, -weight);
}

#endif
