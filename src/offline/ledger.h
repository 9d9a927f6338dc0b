/* What the estimators need of a log, gathered in one pass and bounded memory.
 *
 * Each estimator is a ratio of two sums of terms. A ledger keeps those sums for each of a few
 * thousand groups of rows, which are independent of each other: a unit's rows are all in one. The
 * spread of the groups gives every interval (Mahalanobis 1946). */
#ifndef PA_OFFLINE_LEDGER_H
#define PA_OFFLINE_LEDGER_H

#include "base/memory.h"

#include <stdbool.h>

enum { PA_MAX_GROUPS = 4096 };

/* One row, as one target policy π sees it. q is the reward model. */
typedef struct pa_scored {
    double reward;
    double weight;          /* π(a|x) / p, for the logged action a and its propensity p */
    double possible_weight; /* the same, had a been π's favourite */
    double predicted;       /* q(x, a) */
    double expected;        /* Σ π(b|x) q(x, b), over all actions */
} pa_scored;

/* Each is multiplied by the row's mass, and all but the two denominators count from an origin. */
typedef enum pa_term {
    PA_TERM_MASS,
    PA_TERM_WEIGHT,
    PA_TERM_REWARD,
    PA_TERM_IPS,
    PA_TERM_SNIPS,
    PA_TERM_DM,
    PA_TERM_DR,
    PA_TERM_SWITCH,
    PA_TERMS
} pa_term;

typedef struct pa_terms {
    double of[PA_TERMS];
} pa_terms;

/* Start from {.origin, .threshold}. */
typedef struct pa_ledger {
    double origin;    /* a usual reward, which keeps the sums' digits */
    double threshold; /* `switch` trusts the model alone where a weight is above it */

    pa_terms *groups;
    size_t group_count, group_capacity;
    /* Over the rows, for the textbook's errors: of each term with itself, and with the mass. */
    pa_terms squares, with_mass;
    double snips_with_weight;

    size_t rows, matches, switched; /* all, those whose weight is not 0, and above the threshold */
    double kept_sum, kept_squares;  /* of the weights up to it */
    double cubes;                   /* of all weights */
    double largest_weight, possible_weight;
} pa_ledger;

static inline pa_terms pa_terms_of(const pa_ledger *ledger, const pa_scored *row) {
    const double correction = row->weight * (row->reward - row->predicted);
    const double reward = row->reward - ledger->origin;
    const double direct = row->expected - ledger->origin;
    return (pa_terms){{1, row->weight, reward, row->weight * row->reward - ledger->origin,
                       row->weight * reward, direct, direct + correction,
                       direct + (row->weight <= ledger->threshold ? correction : 0)}};
}

/* `mass` is what the row counts for, and `group` is below PA_MAX_GROUPS. */
pullarm_status pa_ledger_add(pa_ledger *ledger, const pa_scored *row, double mass, size_t group);
/* The same for a row of which only the mass and the reward count, at a fraction of the cost. */
pullarm_status pa_ledger_add_reward(pa_ledger *ledger, double reward, double mass, size_t group);
/* For a group that is about to get a row. */
__attribute__((always_inline)) static inline void pa_ledger_prefetch(const pa_ledger *ledger,
                                                                     size_t group) {
    if (group < ledger->group_count)
        __builtin_prefetch(&ledger->groups[group], 1);
}
/* Forgets its rows, and frees their memory. */
void pa_ledger_clear(pa_ledger *ledger);

pa_terms pa_ledger_totals(const pa_ledger *ledger);

#endif
