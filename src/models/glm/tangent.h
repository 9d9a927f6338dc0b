/* The model to first order, for one shared vector: a score that is linear in an arm's row, in no
 * particular unit. It ranks many arms at a dot product each, however many products there are. */
#ifndef PA_MODELS_GLM_TANGENT_H
#define PA_MODELS_GLM_TANGENT_H

#include "models/glm/regression.h"

typedef struct pa_tangent {
    const pa_design *design; /* whose present row gives the shared vector */
    size_t count;
    struct {
        const pa_filter *filter;
        double slope;
    } parts[2];
} pa_tangent;

/* Adds the score of the regression's leading filter, times `slope`. */
void pa_tangent_add(pa_tangent *tangent, const pa_regression *regression, double slope);

/* Adds to the weights of a row's columns, so that the sieve's sums are what the row adds to the
 * score, and its squares what it adds to the score's variance. */
void pa_tangent_weigh(const pa_tangent *tangent, pa_sieve_column *columns);
/* Adds what the arms' own weights do to both. Their ids are 0, 1, … if `arms` is NULL. */
void pa_tangent_add_arms(const pa_tangent *tangent, const uint32_t *arms, size_t count,
                         float *means, float *variances);

#endif
