/* From scores to a choice. Every selector is one rule: with probability epsilon a uniform set of k
 * eligible arms, and otherwise the k best. */
#ifndef PA_BANDIT_SELECTOR_H
#define PA_BANDIT_SELECTOR_H

#include "base/options.h"
#include "base/random.h"

typedef struct pa_selector {
    size_t k;
    double epsilon;
    bool fair_ties; /* arms that tie for the last places have equal chances; else the lowest win */
    pa_rng round;   /* names the draw among them, whatever the model has drawn */
} pa_selector;

#define PA_SELECTOR_OPTIONS                                                                        \
    {"selector", PULLARM_STRING | PULLARM_NULL, "null", "argmax|top_k|epsilon_greedy|random",      \
     "how scores become a choice; null follows from k and epsilon, and draws among ties"},         \
        {"k", PULLARM_INTEGER, "1", "[1, 16777216]", "arms chosen in each round"},                 \
        {"epsilon", PULLARM_REAL | PULLARM_NULL, "null", "[0, 1]",                                 \
         "chance of a uniform choice; null is 0.1 for epsilon_greedy and otherwise 0"},            \
    {                                                                                              \
        "seed", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, inf)",                                \
            "names all random draws; a run sets it, and with null the choices' differ each time"   \
    }

/* Reads resolved options, and refuses those that contradict each other. */
pullarm_status pa_selector_read(const pullarm_value *options, pa_selector *selector);

/* The arms of one round. At least k of them are eligible. */
typedef struct pa_offer {
    size_t arms;
    const uint8_t *eligible; /* NULL when all are */
    size_t eligible_count;
} pa_offer;

static inline bool pa_is_offered(const pa_offer *offer, size_t arm) {
    return !offer->eligible || offer->eligible[arm];
}

/* Writes the k best arms, best first; ties go to the lowest. */
void pa_top_k(const double *scores, const uint8_t *eligible, size_t arms, size_t k, uint32_t *best);

/* Adds `share` to the chance of each of the k `best`, and with fair ties spreads that of the last
 * places over all the arms that tie for them. The slots' chances lie `stride` apart, so 0 adds them
 * up. */
void pa_add_top_chances(const pa_selector *selector, const double *scores, const pa_offer *offer,
                        const uint32_t *best, double share, double *chances, size_t stride);

/* Writes the eligible arms in random order as far as `count`. `room` holds offer->arms entries. */
void pa_offer_shuffle(const pa_offer *offer, size_t count, pa_rng *rng, uint32_t *room);

/* Writes the choice to the first k of `chosen`, which has room for offer->arms. */
void pa_select(const pa_selector *selector, const double *scores, const pa_offer *offer,
               pa_rng *rng, uint32_t *chosen);

/* The chance that pa_select makes this choice, as a set, where the lowest win ties. */
double pa_selector_chance(const pa_selector *selector, const double *scores, const pa_offer *offer,
                          const uint32_t *chosen);

#endif
