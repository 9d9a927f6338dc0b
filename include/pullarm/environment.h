/* The pieces of a benchmark loop, for callers who drive it themselves: turning scores into a
 * choice, and a choice into feedback and regret. pullarm_run does the whole loop. */
#ifndef PULLARM_ENVIRONMENT_H
#define PULLARM_ENVIRONMENT_H

#include "pullarm/value.h"

typedef struct pullarm_selector pullarm_selector;

/* The options are those that every policy has: selector, k, epsilon and seed. */
PULLARM_API pullarm_status pullarm_selector_create(const pullarm_value *options,
                                                   pullarm_selector **selector);
PULLARM_API void pullarm_selector_destroy(pullarm_selector *selector);
/* Moves to the start of one of the seed's independent random streams. A caller who numbers its
 * calls in this way can resume from that number alone. */
PULLARM_API pullarm_status pullarm_selector_seek(pullarm_selector *selector, uint64_t stream);

/* From scores[count][arms], marks the choice in chosen[count][arms]. Optional probabilities[count]
 * receives the chance of each row's choice. Ties go to the lowest arm. */
PULLARM_API pullarm_status pullarm_selector_choose(pullarm_selector *selector, const double *scores,
                                                   size_t count, size_t arms, uint8_t *chosen,
                                                   double *probabilities);

/* Checks a batch whose contexts are [context_count][context_arms][...] and whose rewards are
 * [count][arms]: the counts agree, and there is a context for each arm or one for all. */
PULLARM_API pullarm_status pullarm_environment_check(size_t context_count, size_t context_arms,
                                                     size_t count, size_t arms);

/* What a choice earned. Each array is optional; room for [count][arms] is always enough. */
typedef struct pullarm_outcome {
    size_t size;
    uint32_t *arms;  /* [count][k], ascending */
    double *rewards; /* [count][k] */
    double *regrets; /* [count]: the k largest rewards minus those earned */
} pullarm_outcome;

/* Plays chosen[count][arms], which holds 0 and 1 with the same number of ones, *k, in each row,
 * against every arm's rewards[count][arms]. */
PULLARM_API pullarm_status pullarm_environment_play(const double *rewards, const double *chosen,
                                                    size_t count, size_t arms, size_t *k,
                                                    const pullarm_outcome *outcome);

#endif
