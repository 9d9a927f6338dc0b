/* The inside of a sampler. It is built in sampler.c, trained in train.c, saved in checkpoint.c,
 * drawn from in sample.c and described in assess.c. */
#ifndef PA_FLOW_TRAIN_SAMPLER_H
#define PA_FLOW_TRAIN_SAMPLER_H

#include "flow/inspect/probes.h"
#include "flow/losses/loss.h"
#include "flow/train/exact.h"
#include "flow/train/options.h"
#include "flow/train/replay.h"
#include "models/network/adam.h"
#include "pullarm/flow_sampler.h"

/* A point on the training curve. The means are over the iterations since the last point. */
typedef struct pa_flow_point {
    uint64_t trajectories, modes;
    double loss, log_z, mean_log_reward;
    double tv; /* NaN where it was not measured */
} pa_flow_point;

struct pullarm_flow_sampler {
    pullarm_value *spec;        /* with every default */
    const pullarm_value *train; /* within it */
    pullarm_flow_env *env;
    pa_flow_size size;
    const pa_loss_type *loss;
    pa_batch batch;
    pa_lesson lesson;
    pa_exact exact;
    size_t max_states;
    bool has_own_code;    /* of the user's, which may be slow and may change between runs */
    bool unchecked;       /* its cache is a file's, and the reward may have been edited since */
    bool may_be_stale;    /* and not all of that cache has been asked again */
    uint64_t measured_at; /* the iterations, plus one, for which `exact` holds */
    double *spare;        /* states or rewards in passing */
    size_t spare_capacity;

    /* All that a checkpoint holds. */
    pullarm_value *implied; /* options whose defaults an older version or `init` has set */
    pa_flow_model model;
    pa_adam adam;
    pa_conditions conditions;
    pa_annealing annealing;
    pa_oracle oracle;
    pa_flow_replay replay;
    struct pa_flow_tally {
        uint64_t iterations, trajectories;
        double seconds;
        double window, loss_sum, rewarded, log_reward_sum; /* since the curve's last point */
        double replays;
    } tally;
    pa_flow_point *curve;
    size_t point_count, point_capacity;
    pa_set modes; /* a hash of each */
    pa_probes probes;
};

/* The trajectories that go through the network together, outside training: at most, and as many as
 * keep a batch of long ones small. */
enum { PA_SAMPLER_CHUNK = 64 };
static inline size_t pa_sampler_chunk(const pullarm_flow_sampler *sampler) {
    const pullarm_flow_shape *shape = &sampler->env->shape;
    const size_t fitting = (1 << 21) / pa_times(shape->max_traj_length, shape->state_dim);
    return PA_MAX(PA_MIN(fitting, PA_SAMPLER_CHUNK), 4);
}

static inline pa_rng pa_sampler_stream(const pullarm_flow_sampler *sampler, const char *purpose) {
    return pa_rng_from(pa_get_size(sampler->train, "seed"), purpose);
}

/* Grows with all that it would cost something to lose. */
static inline uint64_t pa_sampler_work(const pullarm_flow_sampler *sampler) {
    const pa_oracle *oracle = &sampler->oracle;
    return sampler->tally.iterations + (oracle->counts ? oracle->queries + oracle->rechecks : 0);
}

/* sampler.c */

/* Builds an untrained sampler, whatever its `init` says. A failure leaves NULL. */
pullarm_status pa_sampler_build(const pullarm_value *spec, const pullarm_value *implied,
                                pullarm_flow_sampler **sampler);
/* Brings `exact` up to date, if the states can be listed. */
pullarm_status pa_sampler_measure(pullarm_flow_sampler *sampler, const pullarm_observer *observer);

/* checkpoint.c */

/* Opens a file with the environment of `spec` and no reward, for the sake of its weights. */
pullarm_status pa_sampler_load_weights(const char *path, const pullarm_value *spec,
                                       pullarm_flow_sampler **sampler);

/* gather.c */

/* Takes note of a reward, before anything is aimed at it. */
void pa_sampler_meet(pullarm_flow_sampler *sampler, size_t condition, double log_reward);
/* Fills the batch for the next iteration, with `count` new trajectories and the replayed ones.
 * Those whose reward is beyond the budget are left out. */
pullarm_status pa_sampler_gather(pullarm_flow_sampler *sampler, size_t count);
/* Passes what the batch has taught to the replay buffer, which has room for it. */
void pa_sampler_remember(pullarm_flow_sampler *sampler);

/* train.c */

/* Evaluates the loss on the batch, and adds its gradient to the network's. */
pullarm_status pa_sampler_study(pullarm_flow_sampler *sampler);

/* rechecks.c */

pullarm_status pa_sampler_check_noise(pullarm_flow_sampler *sampler);
pullarm_status pa_sampler_check_edits(pullarm_flow_sampler *sampler);

/* data.c */

bool pa_sampler_has_data(const pullarm_flow_sampler *sampler);
/* Asks for the rewards of the given objects, and enters those that are not held out for replay. */
pullarm_status pa_sampler_take_data(pullarm_flow_sampler *sampler,
                                    const pullarm_observer *observer);
/* Allocates the objects that are held out, if there are any. */
pullarm_status pa_sampler_held_out(pullarm_flow_sampler *sampler, double **objects, size_t *count);

/* chances.c */

/* How objects are drawn: from a start, or if that is NULL from their own condition's. */
typedef struct pa_drawing {
    const double *start;
    size_t given;
    double temperature;
} pa_drawing;

static inline pa_drawing pa_plain_drawing(const pullarm_flow_sampler *sampler) {
    return (pa_drawing){NULL, sampler->conditions.stages, 1};
}

/* The log of the chance of drawing each of up to a chunk of canonical objects, which the rules lead
 * to. The i-th is estimated with child `first + i` of the stream, where it is not exact. `enough`
 * is NULL, or for each a figure above which a rough one will do. Clears *exact, unless that is
 * NULL, if one is estimated. */
pullarm_status pa_sampler_chances(pullarm_flow_sampler *sampler, const pa_drawing *drawing,
                                  size_t count, const double *objects, pa_rng stream,
                                  uint64_t first, const double *enough, double *log_probs,
                                  bool *exact);

#endif
