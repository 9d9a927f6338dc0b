/* The best single arm in hindsight: the one that would have lost least, had it been played in every
 * round of a run. Where a round does not offer it, a uniform choice stands in, as for always:ARM.
 * With k arms a round, it is the k that are best alone. */
#ifndef PA_EXPERIMENT_HINDSIGHT_H
#define PA_EXPERIMENT_HINDSIGHT_H

#include "datasets/dataset.h"

typedef struct pa_best_arm {
    size_t arm;            /* the best of the k */
    double reward, regret; /* totals; NaN where the rows are not known */
} pa_best_arm;

/* The rows of a run, in the order of pa_row_order. */
typedef struct pa_played_rows {
    const pullarm_dataset *dataset;
    const uint32_t *order;
    size_t count, k;
} pa_played_rows;

/* Follows a run as it is played. Start from {0}, and free it even after a failure. */
typedef struct pa_hindsight {
    pa_played_rows rows;
    double *worth, *rewards; /* [arms]: totals of what regret is measured in, and of what is paid */
    double possible;         /* the worth of each round's best choice */
    bool masked;             /* some round did not offer every arm */
    uint32_t *best;          /* [k] */
} pa_hindsight;

pullarm_status pa_hindsight_begin(pa_hindsight *self, pa_played_rows rows);
/* `possible` is the worth of the row's best k arms. */
void pa_hindsight_add(pa_hindsight *self, const pa_row *row, double possible);
pullarm_status pa_hindsight_finish(pa_hindsight *self, pa_best_arm *best);
void pa_hindsight_free(pa_hindsight *self);

/* All of that for a run that is not being played. */
pullarm_status pa_find_best_arm(pa_played_rows rows, pa_best_arm *best);

#endif
