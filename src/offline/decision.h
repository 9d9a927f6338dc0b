/* The decision record, into which every format of log is read.
 *
 * A decision fills one slot, or the several slots of a page. It is read a slot at a time, and each
 * slot comes with all that the decision's slots have in common. */
#ifndef PA_OFFLINE_DECISION_H
#define PA_OFFLINE_DECISION_H

#include "bandit/context.h"

enum { PA_MAX_SLOTS = 100 };

/* How a page was filled, and so what a slot's propensity is the chance of. */
typedef enum pa_paging {
    PA_RANKED,     /* with different arms: of that arm in that slot */
    PA_SEQUENTIAL, /* a slot at a time: of that arm, given the slots before it */
    PA_FACTORED    /* each slot by itself, from arms of its own, for one reward that they share */
} pa_paging;

typedef struct pa_slot {
    size_t position;   /* on the page, from 0 */
    size_t action;     /* the arm in it, as a position in the context */
    double propensity; /* 0 if the log has none */
    double reward;
} pa_slot;

typedef struct pa_decision {
    uint64_t id;        /* a hash, or 0 if the log has none */
    uint64_t unit;      /* likewise, of whoever it was made for */
    double time;        /* 0 if the log has none */
    double weight;      /* the decisions that it was sampled to stand for */
    pa_context context; /* its eligible arms are the candidates */
    pa_slot slot;
    bool continues;            /* this is a further slot of the decision last read */
    const double *predictions; /* [arms]: a reward model's, if the log has them; they last */
} pa_decision;

#endif
