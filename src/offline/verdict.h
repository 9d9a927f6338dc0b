/* Whether a target beats the logger, or why the log cannot tell. */
#ifndef PA_OFFLINE_VERDICT_H
#define PA_OFFLINE_VERDICT_H

#include "offline/estimators.h"

/* What is known of the log as a whole. */
typedef struct pa_evidence {
    pa_bounds bounds;
    bool one_reward;    /* every row paid the same */
    bool one_arm;       /* there was no other to take */
    bool deterministic; /* every propensity is 1, or is estimated to be nearly so */
    bool timid;         /* they are nearly all nearly 1 */
    bool estimated;     /* the log has no propensities */
    const char *leaked; /* "action" or "reward", if this column gives that away */
    const char *leaking;
    bool paged;
    bool unnamed_pages;  /* its rows seem to be the slots of pages */
    bool page_rewards;   /* they are, with one reward for all, which no estimator here can take */
    bool own_rows;       /* the target has learned some of them */
    bool familiar;       /* or has met their contexts, which may be the rows of one table */
    size_t unheard;      /* rows without a reward, if those may well have earned 0 */
    size_t rare_rewards; /* rows on the emptier side of the mean reward */
    bool trained;        /* the target was cross-fitted on the log */
    size_t arms;
    double implied_arms; /* by the propensities, if the user has not said which there are; or 0 */
    bool scarce;         /* arms have so few rows each that some may have none */
} pa_evidence;

typedef struct pa_verdict {
    const char *verdict; /* "better", "worse" or "cannot tell" */
    const char *cause;   /* the reason as one word, for programs */
    char reason[400];
} pa_verdict;

/* Rests on the ledger's doubly robust difference, once its weights have been found fit to carry it.
 */
pa_verdict pa_judge(const pa_ledger *ledger, const pa_evidence *evidence);

#endif
