/* The option scale=standard: a policy's scalers, and the warm-up during which they still move.
 *
 * A model cannot mix rows scaled in different ways. So its first observations are kept, and each
 * time their number has quadrupled the scalers are refitted and the model learns them all again.
 * After PA_WARM_UP observations the scaling is final and they are dropped. */
#ifndef PA_BANDIT_SCALING_H
#define PA_BANDIT_SCALING_H

#include "bandit/context.h"
#include "bandit/scaler.h"

enum { PA_WARM_UP = 1024 };

typedef struct pa_kept_observation {
    uint64_t arm;
    double reward, weight, propensity;
    uint64_t update_contexts; /* if it was the last of an update; otherwise 0 */
} pa_kept_observation;

typedef struct pa_scaling {
    pa_scaler shared, per_arm;
    bool centres_rewards;
    double reward_centre; /* 0 unless it does */
    size_t seen;
    size_t next_refit; /* in observations; 0 once the scaling is final */
    pa_kept_observation *kept;
    size_t kept_count, kept_capacity;
    pa_rows kept_shared, kept_rows;
    /* Anticipations are skipped during the warm-up, since a refit would undo them. As many later
     * observations are then learned in full. */
    size_t skipped;
} pa_scaling;

pullarm_status pa_scaling_create(const pa_shape *shape, bool centres_rewards, pa_scaling **scaling);
void pa_scaling_destroy(pa_scaling *scaling);
void pa_scaling_transfer(pa_scaling *scaling, size_t arms, pa_store *store);

pullarm_status pa_scale_context(pa_scaling *scaling, pa_context *context);
pullarm_status pa_scale_observation(pa_scaling *scaling, pa_observation *observation);

/* Makes the coefficients of a model on scaled features those of the raw ones. */
void pa_scaling_restore(const pa_scaling *scaling, pa_coefficients *coefficients);

/* Takes in an update's raw observations. If that refitted the scalers, the model must learn the
 * kept observations again before these. */
pullarm_status pa_scaling_observe(pa_scaling *scaling, const pa_observation *observations,
                                  size_t count, bool *refitted);
pa_observation pa_scaling_recall(const pa_scaling *scaling, size_t index);
/* Keeps a raw observation that the model has learned, unless the warm-up is over. */
pullarm_status pa_scaling_keep(pa_scaling *scaling, const pa_observation *seen);
void pa_scaling_end_update(pa_scaling *scaling, size_t contexts);

#endif
