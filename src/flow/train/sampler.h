/* The inside of a sampler. It is built in sampler.c, trained in train.c, saved in checkpoint.c,
 * drawn from in sample.c and described in assess.c. */
#ifndef PA_FLOW_TRAIN_SAMPLER_H
#define PA_FLOW_TRAIN_SAMPLER_H

#include "flow/inspect/probes.h"
#include "flow/losses/loss.h"
#include "flow/train/elite.h"
#include "flow/train/exact.h"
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
    const pa_loss_type *loss;
    pa_oracle oracle;
    pa_flow_model model;
    pa_batch batch;
    pa_lesson lesson;
    pa_exact exact;
    size_t max_states;
    bool has_own_code;    /* of the user's, which may be slow and may change between runs */
    uint64_t measured_at; /* the iterations, plus one, for which `exact` holds */
    double *spare;        /* states or rewards in passing */
    size_t spare_capacity;

    /* With the model and lesson.log_z, all that a checkpoint holds. */
    pa_adam adam;
    struct pa_flow_tally {
        uint64_t iterations, trajectories;
        double seconds;
        double scale_m, scale_v; /* Adam's moments for the model's log_scale */
        double window, loss_sum, log_reward_sum;
    } tally;
    pa_flow_point *curve;
    size_t point_count, point_capacity;
    pa_elite elite;
    pa_set modes; /* a hash of each */
    pa_probes probes;
};

/* The trajectories that go through the network together, outside training. */
enum { PA_SAMPLER_CHUNK = 64 };

extern const pa_component pa_flow_train_settings;

/* Asks for the rewards of the batch's trajectories. */
pullarm_status pa_sampler_reward(pullarm_flow_sampler *sampler);
/* Brings `exact` up to date, if the states can be listed. */
pullarm_status pa_sampler_measure(pullarm_flow_sampler *sampler, const pullarm_observer *observer);
/* Fills the batch for the next iteration. */
pullarm_status pa_sampler_gather(pullarm_flow_sampler *sampler, size_t count);
/* Evaluates the loss on the batch, and adds its gradient to the network's. */
pullarm_status pa_sampler_study(pullarm_flow_sampler *sampler);

#endif
