/* The distinct objects of highest reward seen so far, best first and the earlier of equals first.
 * It is both the list of best objects and the replay buffer. */
#ifndef PA_FLOW_TRAIN_ELITE_H
#define PA_FLOW_TRAIN_ELITE_H

#include "base/store.h"
#include "flow/env.h"

typedef struct pa_elite {
    pullarm_flow_env *env;
    size_t count, capacity;
    struct pa_elite_rank {
        double log_reward;
        uint64_t hash;
        size_t slot;
    } * ranks;
    double *states; /* by slot, with one to spare */
} pa_elite;

pullarm_status pa_elite_init(pa_elite *elite, pullarm_flow_env *env, size_t capacity);
void pa_elite_free(pa_elite *elite);

static inline double *pa_elite_object(const pa_elite *elite, size_t rank) {
    return elite->states + elite->ranks[rank].slot * elite->env->shape.state_dim;
}

void pa_elite_offer(pa_elite *elite, const double *object, double log_reward);
/* Objects are stored as text: the numbers of an environment in Python mean nothing to another
 * process. */
void pa_elite_transfer(pa_elite *elite, pa_store *store);

#endif
