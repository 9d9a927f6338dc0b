/* One evaluation under way.
 *
 * The log's first rows are held in memory and cross-fitted: each is scored by models that learned
 * from other folds. The rest of a longer log streams past in blocks, scored by the last fold's
 * models, whose policies first learn that fold too. Either way an event's layers are filled first,
 * and entered in the ledgers after. */
#ifndef PA_OFFLINE_STUDY_H
#define PA_OFFLINE_STUDY_H

#include "offline/estimators.h"
#include "offline/log.h"
#include "offline/predictor.h"
#include "offline/verdict.h"

/* One target's part in it. Its probabilities are layer 1 + its index, with NaN in the first place
 * where it may not be scored. */
typedef struct pa_trial {
    const pa_target *target;
    size_t always; /* the arm of always:ARM */

    /* A saved policy's. */
    size_t *places;    /* its arm for each of the log's, or PA_UNKNOWN */
    bool aligned;      /* they are the same, in the same order */
    double *chances;   /* by its own arms */
    uint8_t *eligible; /* likewise */
    size_t known;      /* the log's first rows, which it has learned from */
    pa_tread tread;    /* follows the log, to find that out */

    bool learns;              /* it is trained on the log */
    pullarm_policy *frozen;   /* learned from all the held rows */
    pullarm_policy *replayed; /* learns as replay goes */
    double training_gains;    /* pa_bounds' training_gain, summed over the rows */

    pa_ledger ledger, replay;
    pa_range predictions; /* of the reward model, on the rows that scored it */
    pa_moments passed;    /* the rewards of the rows that replay did not keep */
} pa_trial;

typedef struct pa_study {
    const pa_request *request;
    pa_log *log;
    pa_trial *trials;  /* one for each target */
    pa_rng rng, coins; /* for fitting, and for replay */

    pa_events events;
    uint32_t *order;   /* of the held rows, by time */
    uint32_t *lessons; /* the order in which policies learn them; NULL where that is `order` */
    size_t held, folds;
    bool forward;                              /* models learn from earlier rows only */
    pa_predictor *reward_model, *action_model; /* for the rows that stream past */
    pullarm_policy *kept;                      /* learns from every row, to be saved */

    double least_propensity, mean_reward; /* of the held rows */
    pa_moments logged;                    /* the rewards */
    pa_range rewards;
    double propensity_sum;
    double latest; /* time */
    bool unsorted;
} pa_study;

/* Reads an open log to its end, or until it is outgrown. pa_study_free must follow, whatever the
 * status. */
pullarm_status pa_study_run(pa_log *log, pa_study *study);
void pa_study_free(pa_study *study);

/* Each arm's chance of being the one that the policy chooses. */
static inline pullarm_status pa_chances_of(pullarm_policy *policy, const pa_context *context,
                                           double *chances) {
    /* Choosing moves the policy's draws on, so that sampled chances err independently by row. */
    uint32_t arm;
    return pa_policy_choose(policy, context,
                            &(pullarm_choices){.arms = &arm, .k = 1, .probabilities = chances});
}

/* fixed.c: the targets that need no training. */
pullarm_status pa_trial_prepare(pa_study *study, size_t index);
/* Fills their layers of the event just read. */
pullarm_status pa_fill_fixed(pa_study *study, const pa_decision *decision);
/* Shows a saved policy's trial the next event, which has `rank` before it. If that reveals that the
 * policy has learned from the log, returns from how many of its first rows, and otherwise 0. */
size_t pa_rows_known(pa_trial *trial, const pa_event *event, size_t rank);
/* Makes a learner of each saved policy that has learned from the whole log. */
void pa_replace_informed(pa_study *study);

/* folds.c: the models that learn. Both fill the remaining layers, and missing propensities. */
pullarm_status pa_cross_fit(pa_study *study);
pullarm_status pa_fill_learned(pa_study *study, pa_selection block);

/* findings.c */
void pa_study_describe(const pa_study *study, pullarm_value *map);

#endif
