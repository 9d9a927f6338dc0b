/* From targets' chances to their assessments of events.
 *
 * A scorer takes a block of events, so that the reward model is asked about many at once, and no
 * number is kept for every arm of every held row. Each thread has its own. */
#ifndef PA_OFFLINE_SCORER_H
#define PA_OFFLINE_SCORER_H

#include "offline/study.h"

/* A target's chances on the page at hand. */
typedef struct pa_seat {
    double *chances; /* [slots][arms] */
    size_t filled;
    struct {
        uint32_t slot, action;
    } logged[PA_MAX_SLOTS];
} pa_seat;

typedef struct pa_scorer {
    const pa_study *study;
    size_t first, targets; /* the ones that it serves */
    pa_seat *seats;
    pa_context context; /* of the event at hand */

    size_t count, capacity;
    pa_reward_query *queries; /* [event] */
    pa_reward_query *sorted;
    double *chances; /* [event][target][arm] */
    uint8_t *asked;  /* [event][target] */
    double *rewards; /* [event][arm] */
    uint8_t *wanted; /* likewise */
    uint8_t *eligible;
    pa_predictor_room *room;
} pa_scorer;

/* pa_scorer_free must follow, whatever the status. */
pullarm_status pa_scorer_init(pa_scorer *scorer, const pa_study *study, size_t first,
                              size_t targets);
void pa_scorer_free(pa_scorer *scorer);

/* Moves on to an event, after finishing the block if that is full. */
pullarm_status pa_scorer_begin(pa_scorer *scorer, size_t index);
/* Has a policy that was trained on the log assess it, or if `policy` is NULL, the fixed target. For
 * that the event must be the one that the log has just read. */
pullarm_status pa_scorer_ask(pa_scorer *scorer, size_t target, pullarm_policy *policy);
/* Completes the assessments so far. */
pullarm_status pa_scorer_finish(pa_scorer *scorer);

/* The slots that a policy fills at once for this event. */
static inline size_t pa_slots_filled(const pa_study *study, const pa_event *event) {
    return study->log->paging == PA_RANKED
               ? PA_MIN(study->log->slots, pa_eligible_count(study, event))
               : 1;
}

/* Each arm's chance in each of k slots. Choosing moves the policy's draws on, so that the few
 * behind a sampled chance err independently by row. */
static inline pullarm_status pa_chances_of(pullarm_policy *policy, const pa_context *context,
                                           size_t k, double *chances) {
    uint32_t arms[PA_MAX_SLOTS];
    pullarm_choices out = {.arms = arms, .k = k, .draws = 32};
    out.slot_probabilities = chances;
    return pa_policy_choose(policy, context, &out);
}

/* fixed.c: the targets that need no training. */
pullarm_status pa_trial_prepare(pa_study *study, size_t index);
/* Writes [k][arms] for a page that starts here. */
pullarm_status pa_fixed_chances(const pa_study *study, size_t target, const pa_event *event,
                                const pa_context *context, size_t k, double *chances);

#endif
