/* Thompson's choice for many independent games at once, one in each lane. */
#ifndef PA_KERNELS_DRAWS_H
#define PA_KERNELS_DRAWS_H

#include "kernels/dispatch.h"

enum { PA_DRAW_LANES = 16 };

/* A xoshiro128++ generator (Blackman and Vigna 2021) for each lane. None may be all zeros. */
typedef struct pa_lane_rngs {
    uint32_t state[4][PA_DRAW_LANES];
} pa_lane_rngs;

/* A Gaussian belief about one arm, in every lane. */
typedef struct pa_lane_beliefs {
    float means[PA_DRAW_LANES], deviations[PA_DRAW_LANES];
} pa_lane_beliefs;

typedef struct pa_draws_kernels {
    /* Draws from the beliefs of 2 * `pairs` arms, and writes each lane's highest to `best`. To make
     * an odd number even, add an arm whose mean is -INFINITY. Every instruction set gives the same
     * answer. */
    void (*best_draws)(pa_lane_rngs *rngs, const pa_lane_beliefs *beliefs, size_t pairs,
                       uint32_t best[PA_DRAW_LANES]);
} pa_draws_kernels;

PA_KERNELS(draws)

#endif
