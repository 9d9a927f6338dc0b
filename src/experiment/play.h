/* One run: a policy plays through a dataset. */
#ifndef PA_EXPERIMENT_PLAY_H
#define PA_EXPERIMENT_PLAY_H

#include "bandit/policy.h"
#include "base/pool.h"
#include "experiment/hindsight.h"

/* The rules of a run. */
typedef struct pa_protocol {
    size_t rounds;
    size_t feedback_delay;     /* rounds between updates */
    size_t forward_batch_size; /* rounds scored against the same uncertainty, when anticipating */
    bool anticipate;
    bool sorted;   /* play the drawn rows in order of their best arm */
    size_t points; /* on the curve; at most `rounds` */
} pa_protocol;

/* Totals up to a round. */
typedef struct pa_point {
    double round, reward, regret;
} pa_point;

/* A training step's loss, as the policies that train report it. */
typedef struct pa_step_loss {
    double step, update, loss;
} pa_step_loss;

typedef struct pa_record {
    pa_point *curve; /* its last point has the run's totals */
    size_t points;
    uint64_t *pulls; /* [arms] */
    size_t arms;
    pa_step_loss *losses;
    size_t loss_count;
    double random_regret; /* what uniform choices would be expected to lose on the same rows */
    pa_best_arm best_arm;
    double seconds;
} pa_record;

/* Is shown each decision, with its propensities. */
typedef struct pa_witness {
    pullarm_status (*see)(void *user, size_t row_index, const pa_row *row,
                          const pullarm_choices *choice);
    void *user;
} pa_witness;

typedef struct pa_game {
    const pullarm_dataset *dataset;
    pullarm_policy *policy; /* bound to the dataset's shape */
    pa_protocol protocol;
    uint64_t seed;
    pa_pool *pool;      /* optional: is told of the rounds played */
    pa_witness witness; /* optional */
} pa_game;

pullarm_status pa_play(const pa_game *game, pa_record *record);
void pa_record_free(pa_record *record);

#endif
