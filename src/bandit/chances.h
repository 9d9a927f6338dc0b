/* Each arm's chance of being chosen, in the cases that can be worked out exactly. Arms that are not
 * eligible get 0. */
#ifndef PA_BANDIT_CHANCES_H
#define PA_BANDIT_CHANCES_H

#include "bandit/selector.h"

/* The chance of having the highest of independent Gaussian scores, to about 1e-9. `room` holds
 * offer->arms entries. */
void pa_gaussian_chances(const double *means, const double *deviations, const pa_offer *offer,
                         double *chances, double *room);

/* Chances that sum to k, in proportion to the weights as far as none exceeds 1. */
void pa_weighted_chances(const double *weights, const pa_offer *offer, size_t k, double *chances);

/* Draws k arms with exactly those chances, and adds 2 to each of theirs, which makes them scores
 * that put the drawn arms first. `room` holds offer->arms entries. */
void pa_draw_from_chances(double *chances, const pa_offer *offer, size_t k, pa_rng *rng,
                          uint32_t *room);

#endif
