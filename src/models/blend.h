/* Stacked regression (Breiman 1996), online: the weights, non-negative and summing to 1, whose mix
 * of several forecasts would have predicted best so far. Recent errors count for more, since models
 * improve at different rates. The first forecast keeps whatever weight the others have not clearly
 * earned. */
#ifndef PA_MODELS_BLEND_H
#define PA_MODELS_BLEND_H

#include "models/model.h"

enum { PA_BLEND_SIZE = 4 };

/* Numbers only, so it can be stored as it is. */
typedef struct pa_blend {
    double weights[PA_BLEND_SIZE];
    double prior[PA_BLEND_SIZE];                   /* 0 for a forecast that is absent */
    double products[PA_BLEND_SIZE][PA_BLEND_SIZE]; /* means of the products of errors */
    double seen;                                   /* in weight */
    double caution; /* the further share of evidence to ask for, as where errors have heavy tails */
} pa_blend;

/* Starts from weights in proportion to `prior`. */
void pa_blend_init(pa_blend *blend, const double prior[PA_BLEND_SIZE]);

/* The forecasts must date from before the models learned this reward. */
void pa_blend_learn(pa_blend *blend, const pa_forecast forecasts[PA_BLEND_SIZE], double reward,
                    double weight);

/* Forgets its errors for those of `sums`, whose products are totals rather than means. */
void pa_blend_replace(pa_blend *blend, const pa_blend *sums);

/* The root mean square error of the present mix. */
double pa_blend_error(const pa_blend *blend);
/* The mean squared difference between a forecast and the first. */
double pa_blend_apart(const pa_blend *blend, size_t i);

#endif
