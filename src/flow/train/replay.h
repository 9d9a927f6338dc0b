/* The replay buffer: the distinct objects of positive reward that training has drawn or was given.
 * They live in the oracle's cache, and are known here by their places in it. */
#ifndef PA_FLOW_TRAIN_REPLAY_H
#define PA_FLOW_TRAIN_REPLAY_H

#include "flow/train/conditions.h"
#include "flow/train/oracle.h"

typedef struct pa_flow_replay {
    pa_oracle *oracle;
    pa_conditions *conditions;
    uint32_t *places;   /* in the order in which they came */
    float *log_volumes; /* likewise: of the part of a density that each stands for; NaN if it was
                           given */
    size_t count, capacity, volume_capacity;
    float *errors; /* by place: the size of its last error, which is 0 only if it is not here */
    size_t error_capacity;

    /* For each condition its best objects, best first and the earlier of equals first. */
    size_t room;
    uint32_t *ranks; /* [conditions][room] */
    size_t *ranked;  /* [conditions] */
} pa_flow_replay;

pullarm_status pa_flow_replay_init(pa_flow_replay *replay, pa_oracle *oracle,
                                   pa_conditions *conditions, size_t room);
void pa_flow_replay_free(pa_flow_replay *replay);

static inline const uint32_t *pa_flow_replay_ranks(const pa_flow_replay *replay, size_t condition) {
    return replay->ranks + condition * replay->room;
}

static inline bool pa_flow_replay_has(const pa_flow_replay *replay, size_t place) {
    return place < replay->error_capacity && replay->errors[place] > 0;
}

/* Makes room for `count` more of the cache's objects, so that noting them cannot fail. */
pullarm_status pa_flow_replay_reserve(pa_flow_replay *replay, size_t count);
/* Notes an object's latest error. Returns whether it is new here. */
bool pa_flow_replay_note(pa_flow_replay *replay, size_t place, double error, double log_volume);

/* The place of one of a condition's `count` best, each as likely; of one of all its best, each rank
 * as likely as all those above its half; and of one whose reward, to the exponent, and error are
 * large. PA_NO_ROW for none. */
size_t pa_flow_replay_by_reward(const pa_flow_replay *replay, size_t condition, size_t count,
                                pa_rng *rng);
size_t pa_flow_replay_by_rank(const pa_flow_replay *replay, size_t condition, pa_rng *rng);
size_t pa_flow_replay_by_error(const pa_flow_replay *replay, double exponent, pa_rng *rng);

/* Sets each condition's log of the sum of the rewards: of the objects here, or of all in the cache.
 */
void pa_flow_replay_sum(const pa_flow_replay *replay, bool all, double *log_sums);
/* Ranks them again, once the rewards have moved. */
void pa_flow_replay_rerank(pa_flow_replay *replay);
/* Once the cache is full, forgets its worse half. */
pullarm_status pa_flow_replay_trim(pa_flow_replay *replay);

/* With the cache. */
void pa_flow_replay_transfer(pa_flow_replay *replay, pa_store *store);

#endif
