/* Stacked regression (Breiman 1996), online: the weights, non-negative and summing to 1, whose mix
 * of several experts would have predicted best so far. Recent errors count for more, since experts
 * improve at different rates. */
#ifndef PA_MODELS_BLEND_H
#define PA_MODELS_BLEND_H

#include "models/opinion.h"

#include <stddef.h>

enum { PA_BLEND_EXPERTS = 6 };

/* Numbers only, so it can be stored as it is. */
typedef struct pa_blend {
    double weights[PA_BLEND_EXPERTS];
    double prior[PA_BLEND_EXPERTS];                      /* 0 for an expert that is absent */
    double products[PA_BLEND_EXPERTS][PA_BLEND_EXPERTS]; /* means of the products of errors */
    double seen;                                         /* in weight */
} pa_blend;

/* Adds `weight` to *seen, and returns the newcomer's share of a mean in which each observation
 * counts as the square of its rank in time. */
static inline double pa_fading_share(double *seen, double weight) {
    *seen += weight;
    return 3 * weight / (*seen + 2 * weight);
}

/* Starts from weights in proportion to `prior`. */
void pa_blend_init(pa_blend *blend, const double prior[PA_BLEND_EXPERTS]);

/* Multiplies an expert's share of the prior. */
void pa_blend_favour(pa_blend *blend, size_t expert, double factor);

pa_opinion pa_blend_mix(const pa_blend *blend, const pa_opinion opinions[PA_BLEND_EXPERTS]);

/* The opinions must date from before the experts learned this reward. */
void pa_blend_learn(pa_blend *blend, const pa_opinion opinions[PA_BLEND_EXPERTS], double reward,
                    double weight);

/* The root mean square error of the present mix. */
double pa_blend_error(const pa_blend *blend);

#endif
