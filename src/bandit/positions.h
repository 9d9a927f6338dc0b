/* What a slot on a page does to the reward, and taking that out before a model learns.
 *
 * Lower slots hold worse arms, so their plain means would confound the two. Neighbouring slots are
 * compared only within strata of one arm and one forecast (Mantel and Haenszel 1959), and with rows
 * weighted by their inverse propensities where those are known. Arms that never change places
 * therefore show no effect.
 *
 * Where most rewards are nothing, as with clicks, a slot has a chance of being looked at, and a
 * failure counts as far as it was (Craswell et al. 2008). Other rewards are shifted. Either way the
 * model learns what an arm earns in the best slot. */
#ifndef PA_BANDIT_POSITIONS_H
#define PA_BANDIT_POSITIONS_H

#include "bandit/context.h"
#include "base/stats.h"

/* Later slots are taken to be like the last of these. */
enum { PA_MODELLED_SLOTS = 32 };

/* Start from {0}. */
typedef struct pa_positions {
    size_t slots, capacity;
    struct pa_slot_tally *tallies;
    struct {
        pa_moments rewards;
        double least, most;
        double at_least;         /* the weight of the rewards that were the least */
        double weights, squares; /* the sums of the rows' weights in the comparisons */
    } seen;
} pa_positions;

void pa_positions_free(pa_positions *positions);
void pa_positions_transfer(pa_positions *positions, pa_store *store);

/* Both take an observation that has a slot, and what the model expected of it. */
pullarm_status pa_positions_add(pa_positions *positions, const pa_observation *seen,
                                double forecast);
/* `effects` are as below. */
void pa_positions_discount(const pa_positions *positions, const double *effects,
                           pa_observation *seen, double forecast);

/* Writes each slot's effect: a factor of at most 1 for rewards like clicks, and otherwise a shift
 * of at most 0. */
void pa_positions_effects(const pa_positions *positions, double effects[PA_MODELLED_SLOTS]);

#endif
