/* A bounded sample of past observations, for the models that are rebuilt from their data. */
#ifndef PA_MODELS_HISTORY_H
#define PA_MODELS_HISTORY_H

#include "base/random.h"
#include "kernels/vector.h"

typedef struct pa_example {
    uint64_t arm;
    double reward, weight;
    double surprise; /* how far off the reward was predicted */
    double time;
} pa_example;

/* Start from {0}. */
typedef struct pa_history {
    pa_rows rows;
    pa_example *examples; /* one for each row, oldest first */
    size_t capacity;
    bool partial; /* some rows have been dropped */
} pa_history;

void pa_history_free(pa_history *history);
void pa_history_transfer(pa_history *history, size_t width, size_t arms, pa_store *store);

pullarm_status pa_history_add(pa_history *history, pa_vector x, pa_example example);

/* True at `limit` rows, or earlier if they are so long that they fill 64 MB. */
bool pa_history_is_full(const pa_history *history, size_t limit);

/* Drops half of the rows. Surprising ones are likelier to stay, since they hold the lessons that
 * were paid for, and the weights make up for that. The total weight halves, so the past fades. */
void pa_history_thin(pa_history *history, pa_rng rng);
/* The newest rows that came at once. */
size_t pa_history_last_batch(const pa_history *history);

void pa_history_drop_oldest(pa_history *history, size_t count);

#endif
