/* A list of models of the reward, blended by how well each has predicted. The policies auto, glm,
 * forest and kernel differ only in that list.
 *
 * The committee remembers a bounded history. Whenever that has grown severalfold or been cut, or
 * the rewards have changed in kind, the lens and the models are fitted to it again. So neither
 * memory nor the average cost of an observation grows without end. */
#ifndef PA_BANDIT_COMMITTEE_COMMITTEE_H
#define PA_BANDIT_COMMITTEE_COMMITTEE_H

#include "bandit/context.h"
#include "base/stats.h"
#include "models/blend.h"

typedef struct pa_member_setup {
    const pa_model_type *type;
    size_t size;      /* as in pa_model_setup */
    bool featureless; /* it is to ignore the features */
    double shares[2]; /* of the blend at first, for each reading */
} pa_member_setup;

/* The first member is the anchor: it has a forecast for any arm, follows drift by itself, and
 * stands in wherever the others have too little to go on. Those are local, and go by the nearby
 * rows. */
typedef struct pa_committee_setup {
    pa_shape shape;
    size_t memory; /* rows of history */
    uint64_t seed;
    size_t count;
    pa_member_setup members[PA_BLEND_SIZE];
} pa_committee_setup;

typedef struct pa_committee_member {
    const pa_model_type *type;
    void *state;
    size_t first; /* its first reading's place in the blend */
} pa_committee_member;

typedef struct pa_committee {
    pa_committee_setup setup; /* the models are laid out for its number of arms */
    pa_shape shape;           /* with the arms added since */
    pa_committee_member members[PA_BLEND_SIZE];
    size_t count, readings;

    pa_joiner joiner; /* of the shared vector and the row, never their product */
    pa_lens lens;
    pa_features features; /* of the row in view */
    double *gains;        /* for pa_training */
    pa_history history;
    pa_rewards rewards;
    pa_blend blend;
    double *remembered; /* the history's weight by arm; empty with per-arm rows */
    size_t remembered_capacity;
    struct {
        uint64_t count;
        uint64_t rows;   /* in the history then; 0 while the models are not fit to be asked */
        uint64_t graded; /* whether the rewards took more than two values */
        double least, most;
        double lucky_rows; /* an arm's rows that local models need, to be half believed */
    } fit;
    struct {
        double weight;                    /* of the history */
        double at_least, at_most, strays; /* the same, by whether its rewards are those two */
        double shortfall;                 /* evidence that the history is out of date */
    } since;
} pa_committee;

pullarm_status pa_committee_init(pa_committee *committee, const pa_committee_setup *setup);
void pa_committee_free(pa_committee *committee);
void pa_committee_transfer(pa_committee *committee, pa_store *store);

/* The forecast for each arm on offer; zeros for those that are not eligible. Deviations
 * `in_full` also allow for what the models miss. That is nearer to their true error, but
 * mostly of a kind that a few more pulls do not mend, and so no reason to explore. */
pullarm_status pa_committee_predict(pa_committee *committee, const pa_context *context,
                                    bool in_full, double *means, double *deviations);
/* For one arm, whose `x` is the shared vector followed by its row. The models must be fitted. If
 * `readings` is not NULL every member is asked, whatever its weight, and is left ready to learn. */
pullarm_status pa_committee_consult(pa_committee *committee, pa_vector x, size_t arm,
                                    pa_forecast readings[PA_BLEND_SIZE], pa_forecast *mix);
double pa_committee_weight(const pa_committee *committee, const pa_committee_member *member);

static inline pa_training pa_committee_training(pa_committee *committee) {
    return (pa_training){&committee->history, &committee->lens, &committee->rewards,
                         .gains = committee->gains};
}

/* committee_learning.c */

pullarm_status pa_committee_learn(pa_committee *committee, const pa_observation *seen);
/* Follows the last observation of an update. */
pullarm_status pa_committee_settle(pa_committee *committee);
/* Fits the lens and the models to the history, which must have rows. */
pullarm_status pa_committee_refit(pa_committee *committee);
/* Sets `remembered` and the weights in `since` from the history, and adds up its rewards. */
pullarm_status pa_committee_recount(pa_committee *committee, pa_moments *rewards);

#endif
