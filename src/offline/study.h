/* One evaluation under way.
 *
 * The log's first rows are held in memory and cross-fitted: each is scored by models that learned
 * from other folds. They are then read once more, for the targets that are fixed. The rest of a
 * longer log streams past in blocks, scored by the last fold's models, whose policies first learn
 * that fold too. Either way an event is assessed first, and entered in the ledgers after. */
#ifndef PA_OFFLINE_STUDY_H
#define PA_OFFLINE_STUDY_H

#include "offline/dependence/units.h"
#include "offline/leaks.h"
#include "offline/logs/log.h"
#include "offline/predictor.h"
#include "offline/verdict.h"

/* What one target makes of one event. */
typedef struct pa_assessment {
    double chance, top; /* of the action in its slot, or NaN if it may not be scored; and of any */
    double predicted, expected; /* as in pa_scored */
    float least, most;          /* of the predictions for the arms that it may take */
    double cluster_chance;      /* the mean chance of the arms in the action's cluster */
    double overlap; /* its part of the arms that the page is expected to share with the target's */
    uint32_t drawn; /* one choice of the target's, or UINT32_MAX for an arm that the log lacks */
} pa_assessment;

typedef enum pa_book {
    PA_BOOK_ROWS,
    PA_BOOK_REPLAY,
    PA_BOOK_CLUSTERS,
    PA_BOOK_PAGES,
    PA_BOOKS
} pa_book;

/* One target's part in it. */
typedef struct pa_trial {
    const pa_target *target;
    size_t always; /* the arm of always:ARM */

    /* A saved policy's. */
    size_t *places;        /* its arm for each of the log's, or PA_UNKNOWN */
    bool aligned;          /* they are the same, in the same order */
    double *chances;       /* by slot and its own arms */
    uint8_t *eligible;     /* by those */
    size_t known;          /* the log's first rows, which it has learned from */
    pa_tread tread;        /* follows the log, to find that out */
    pa_likeness *likeness; /* finds rows that it has learned in another order */

    bool learns;              /* it is trained on the log */
    pullarm_policy *frozen;   /* learned from all the held rows */
    pullarm_policy *replayed; /* learns as replay goes */
    pullarm_policy *kept;     /* learns from every row, to be saved */
    double training_gains;    /* pa_bounds' training_gain, summed over the rows */
    double fold_covariance;   /* and its namesake, among the held rows */

    pa_ledger ledgers[PA_BOOKS];
    pa_range predictions; /* of the reward model, on the rows that scored it */
    struct {
        size_t slots;
        double weight; /* the product of theirs */
        double matches, overlap, rewards;
    } page;                  /* as far as it has been entered */
    pullarm_value *insights; /* its segments and choices */
} pa_trial;

typedef struct pa_study {
    const pa_request *request;
    pa_log *log;
    pa_trial *trials;  /* one for each target */
    pa_rng rng, coins; /* for fitting, and for replay */

    pa_events events;
    pa_assessment *assessments; /* [event][target] */
    uint32_t *order;            /* of the held rows, by time */
    uint32_t *lessons; /* the order in which policies learn them; NULL where that is `order` */
    size_t held, folds;
    bool streaming; /* the events are no longer the held ones */
    bool forward;   /* models learn from earlier rows only */
    uint8_t *fold_of;
    uint8_t *eligible;            /* room for an event's */
    pa_predictor **reward_models; /* by fold; NULL if the log has its own predictions */
    size_t model_count;
    pa_predictor *action_model; /* for the rows that stream past */

    /* What the held rows show. */
    pa_units units;
    pa_facet *facets;
    size_t facet_count;
    pa_leak leak;
    uint8_t *shown;      /* the arms that they have, if others are taken not to be on offer */
    size_t shown_count;  /* or else all */
    double implied_arms; /* the mean inverse propensity */
    uint32_t *clusters;  /* of the items, if some share one */
    size_t cluster_count;
    bool page_rewards; /* a page's slots all have its one reward */
    double least_propensity, mean_reward;
    double usual_weight; /* the sampling weight that policies take for one row */

    pa_ledger logged;
    size_t decisions;
    pa_range rewards, heft;
    size_t above_mean; /* rows whose reward is above `mean_reward` */
    bool uniform;      /* every propensity is one over the eligible arms */
    double propensity_sum;
    double latest; /* time */
    bool unsorted;
} pa_study;

static inline pa_assessment *pa_assessment_at(const pa_study *study, size_t event, size_t target) {
    return &study->assessments[event * study->request->target_count + target];
}

static inline size_t pa_eligible_count(const pa_study *study, const pa_event *event) {
    return event->listed ? event->listed : study->shown ? study->shown_count : event->arms;
}

/* Reads an open log to its end, or until it is outgrown. pa_study_free must follow, whatever the
 * status. */
pullarm_status pa_study_run(pa_log *log, pa_study *study);
void pa_study_free(pa_study *study);

/* survey.c: fills in what the held rows show, and refuses pages that cannot be right. */
pullarm_status pa_survey(pa_study *study);

/* folds.c: cross-fits the models, and has the learners assess the held rows. */
pullarm_status pa_cross_fit(pa_study *study);

/* entries.c: from assessments to ledgers. */
pullarm_status pa_open_ledgers(pa_study *study);
/* Policies that learn are shown the event `lesson` in its place. */
pullarm_status pa_enter(pa_study *study, size_t index, size_t lesson);
/* The event as the main ledger takes it. A page's slots must come in turn. */
pa_scored pa_score(const pa_study *study, pa_trial *trial, const pa_event *event,
                   const pa_assessment *seen);

/* memory.c: the rows that saved policies have learned. */
/* Takes the event just read. */
pullarm_status pa_compare_sketches(pa_study *study, const pa_event *event);
/* Follows the next event, which has `rank` before it. True if that reveals that the policy has
 * learned from more of the log's first rows than was `known`. */
bool pa_follow_trail(pa_trial *trial, const pa_event *event, size_t rank);
/* True if it has learned some of the log's rows, and there is no telling which. */
bool pa_is_informed(const pa_trial *trial);
/* The share of the log whose contexts it met under other actions, if that may flatter it; or 0. */
double pa_familiar_share(const pa_trial *trial);
/* Makes a learner of each saved policy for which the held rows leave nothing to score. */
pullarm_status pa_recognise_held(pa_study *study);

/* insights.c: where each target gains or loses on the held rows, and what it would choose. */
pullarm_status pa_gather_insights(pa_study *study);

/* findings.c */
pa_bounds pa_study_bounds(const pa_study *study);
/* Also gives the learner to go by, or NULL if there is none. */
void pa_study_describe(const pa_study *study, pullarm_value *map, pa_trial **best);

/* caveats.c: what a reader must know to take the figures rightly. */
void pa_study_caveats(const pa_study *study, pullarm_value *notes);

#endif
