/* A batch of trajectories, and the network's view of the states in it.
 *
 * Each distinct unfinished state is one row of the network's tape, however many trajectories pass
 * through it. A row goes forward once, during the rollout, and its activations serve the backward
 * pass. Finished states need no row, and nothing is padded. */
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
    float *errors; /* NULL if this direction is not learned */
} pa_view;

typedef struct pa_transition {
    size_t trajectory;
    size_t from, to; /* rows; `to` is PA_NO_ROW after the last EOS */
    const pa_stage *leaf;
    size_t index;   /* of the action */
    size_t numbers; /* where a continuous action, and then its two gradients, are kept */
    double delta;   /* log P_F - log P_B, once scored */
} pa_transition;

typedef struct pa_trajectory {
    pa_rng rng;
    size_t last; /* its latest transition, during the rollout */
    bool ended;
    double log_reward; /* for the caller to fill */
    double delta;      /* the sum of its transitions', once scored */
} pa_trajectory;

typedef struct pa_exploration {
    double random_action_prob, temperature;
} pa_exploration;
#define PA_ON_POLICY ((pa_exploration){.temperature = 1})

typedef struct pa_batch {
    pa_flow_model *model;
    pullarm_flow_env *env;
    pa_tape tape;
    pa_set rows;

    size_t count;
    pa_trajectory *trajectories;
    double *objects; /* [count][state_dim] */
    pa_transition *transitions;
    size_t transition_count;

    struct pa_view_head {
        pa_site site; /* with no leaf until it is looked at */
        double log_total;
    } * heads; /* [rows][2] */
    bool *masks;
    double *outputs, *numbers, *states;
    size_t *places;
    size_t mask_width, output_width, number_count;
    size_t trajectory_capacity, object_capacity, transition_capacity, head_capacity, mask_capacity,
        output_capacity, number_capacity, state_capacity, place_capacity;
} pa_batch;

void pa_batch_init(pa_batch *batch, pa_flow_model *model);
void pa_batch_free(pa_batch *batch);
/* Needed whenever the network has changed. */
void pa_batch_clear(pa_batch *batch);

/* The row of an unfinished state. A new one has no outputs until pa_batch_forward. */
pullarm_status pa_batch_row(pa_batch *batch, const double *state, size_t *row);
void pa_batch_forward(pa_batch *batch);
/* The view is good until the next row is added. */
pullarm_status pa_batch_view(pa_batch *batch, size_t row, bool backward, pa_view *view);

/* Both add `count` trajectories, the i-th drawn from child `first + i` of the stream. The second
 * works back from objects, by the backward policy. */
pullarm_status pa_batch_roll(pa_batch *batch, size_t count, pa_rng stream, uint64_t first,
                             pa_exploration exploration);
pullarm_status pa_batch_retrace(pa_batch *batch, size_t count, const double *objects, pa_rng stream,
                                uint64_t first);

/* Sets every `delta`. */
pullarm_status pa_batch_score(pa_batch *batch);
/* Adds weight times the gradient of a scored transition's delta to the tape's errors. */
void pa_batch_push(pa_batch *batch, const pa_transition *transition, double weight);

/* log Σ exp(log R - delta) / count over trajectories from `first` on: an estimate of log Z. */
double pa_batch_log_mean_weight(const pa_batch *batch, size_t first, size_t count);

#endif
