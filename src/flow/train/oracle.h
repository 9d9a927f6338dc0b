/* A reward as training sees it: in logarithms, finite, and asked once per object if it is costly.
 */
#ifndef PA_FLOW_TRAIN_ORACLE_H
#define PA_FLOW_TRAIN_ORACLE_H

#include "flow/rewards/reward.h"

typedef struct pa_oracle {
    pa_reward reward;
    double log_floor; /* stands for a reward of 0 */
    bool met_zero;

    size_t limit; /* of the cache, which starts afresh when full; 0 for no cache */
    pa_set known;
    double *logs; /* of the first `answered` known states */
    size_t answered, capacity;
    double *state;
    size_t *places;
    size_t place_capacity;
} pa_oracle;

/* Reads reward_min and cache_size among the training options. pa_oracle_free follows a failure too.
 */
pullarm_status pa_oracle_init(pa_oracle *oracle, pullarm_flow_env *env, const pullarm_value *spec,
                              const pullarm_value *train);
void pa_oracle_free(pa_oracle *oracle);

/* An unfinished state with a reward of 0 gets 0: there a reward is only a hint. */
pullarm_status pa_oracle_ask(pa_oracle *oracle, size_t count, const double *states, double *logs);

#endif
