/* A replay buffer: the newest examples, up to a limit, with their zeros left out. */
#ifndef PA_MODELS_REPLAY_H
#define PA_MODELS_REPLAY_H

#include "kernels/vector.h"

typedef struct pa_outcome {
    uint64_t arm;
    double reward, weight;
} pa_outcome;

/* Start from {.limit = n}, which may be SIZE_MAX. Entries are numbered from the oldest. */
typedef struct pa_replay {
    size_t limit;
    size_t expired; /* entries at the front that have left, and wait to be overwritten */
    pa_rows features;
    pa_outcome *outcomes;
    size_t outcome_capacity;
} pa_replay;

static inline size_t pa_replay_count(const pa_replay *replay) {
    return replay->features.count - replay->expired;
}
static inline pa_vector pa_replay_features(const pa_replay *replay, size_t entry) {
    return pa_rows_at(&replay->features, replay->expired + entry);
}
static inline const pa_outcome *pa_replay_outcome(const pa_replay *replay, size_t entry) {
    return &replay->outcomes[replay->expired + entry];
}

/* The mean number of features that are not zero. */
double pa_replay_fill(const pa_replay *replay);

pullarm_status pa_replay_add(pa_replay *replay, pa_vector x, pa_outcome outcome);
/* A loaded file may hold no feature from `width` on, and no arm from `arms` on. */
void pa_replay_transfer(pa_replay *replay, size_t width, size_t arms, pa_store *store);
void pa_replay_free(pa_replay *replay);

#endif
