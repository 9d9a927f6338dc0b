/* Several models of the reward, blended by how well each has predicted: the policies auto, forest
 * and kernel differ only in which of them sit on the committee. */
#ifndef PA_BANDIT_COMMITTEE_H
#define PA_BANDIT_COMMITTEE_H

#include "bandit/trend.h"
#include "models/blend.h"
#include "models/learners.h"

/* Weighted running mean and spread (West 1979). */
typedef struct pa_earnings {
    double weight, mean, squares;
} pa_earnings;

/* What the rewards so far have been like. */
typedef struct pa_payouts {
    pa_earnings all;
    double within; /* the part of all.squares that lies within arms */
    double least, most;
    pa_reward_scale scale;
} pa_payouts;

/* Each arm's average always has a seat, so a committee may have no other. */
typedef struct pa_committee_setup {
    pa_shape shape;
    size_t trees, budget, memory; /* as in pa_learners_setup */
    bool linear;
    uint64_t seed;
} pa_committee_setup;

typedef struct pa_committee {
    pa_joiner joiner;      /* of the shared vector and the row, never their product */
    pa_learners *learners; /* NULL if there are none */
    pa_trend *trend;       /* likewise */
    pa_blend blend;
    pa_payouts payouts;
    pa_earnings *earnings; /* for each arm; with per-arm rows, one for all */
    size_t models, capacity;
} pa_committee;

pullarm_status pa_committee_init(pa_committee *committee, const pa_committee_setup *setup);
void pa_committee_free(pa_committee *committee);
pullarm_status pa_committee_add_arms(pa_committee *committee, size_t arms);
void pa_committee_transfer(pa_committee *committee, pa_store *store);

/* The blend's opinion of each arm on offer; zeros for those that are not eligible. */
pullarm_status pa_committee_predict(pa_committee *committee, const pa_context *context,
                                    double *means, double *deviations);
pullarm_status pa_committee_learn(pa_committee *committee, const pa_observation *seen);

static inline bool pa_committee_has_rows(const pa_committee *committee) {
    return committee->joiner.shape.per_arm_width > 0;
}

static inline size_t pa_committee_model(const pa_committee *committee, size_t arm) {
    return pa_committee_has_rows(committee) ? 0 : arm;
}

/* The deviation of a reward that no model will explain, as far as is known. */
double pa_committee_noise(const pa_committee *committee);

#endif
