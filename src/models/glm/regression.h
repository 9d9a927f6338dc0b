/* Online Bayesian regression of one outcome on a design: logistic for a success, or linear for an
 * amount. A score is an offset, plus the shared weights' part, plus the arm's own.
 *
 * It is a mixture of filters that differ in how fast they take the weights to drift, each weighted
 * by its recent likelihood (fixed share: Herbster and Warmuth 1998). A filter keeps Gaussian
 * beliefs by assumed density filtering (Opper 1998), and learns its own prior scales and noise. */
#ifndef PA_MODELS_GLM_REGRESSION_H
#define PA_MODELS_GLM_REGRESSION_H

#include "models/glm/design.h"

enum { PA_FILTERS = 3 };

typedef struct pa_filter {
    pa_beliefs shared, own;
    struct {
        double weight;      /* in the mixture */
        double noise, seen; /* an amount's variance about its score, and the weight behind that */
    } fit;
    bool looked; /* `common` is the shared weights' part for the design's present row */
    pa_gaussian common;
} pa_filter;

/* A score of 0 stands for `offset`, and one of 1 for `unit` more. */
typedef struct pa_link {
    double offset, unit;
    double effect; /* the variance that a group of weights is expected to add, in those units */
} pa_link;

typedef struct pa_regression {
    const pa_design *design;
    bool logistic;
    pa_filter filters[PA_FILTERS];
    struct {
        pa_link link;
        double first_time, time;
        uint64_t rows, last_rescaling, next_rescaling;
    } fit;
} pa_regression;

pullarm_status pa_regression_init(pa_regression *regression, const pa_design *design, size_t arms,
                                  bool logistic);
void pa_regression_free(pa_regression *regression);
void pa_regression_transfer(pa_regression *regression, pa_store *store);

/* Comes first, and forgets all but the scales. `rows` are about to be learned under those. */
void pa_regression_restart(pa_regression *regression, pa_link link, size_t rows);

/* Follows each change of the design's row. */
void pa_regression_look(pa_regression *regression);
/* The chance of a success, or the expected amount. */
pa_forecast pa_regression_predict(pa_regression *regression, size_t arm);
/* The example's reward is the outcome: 0 or 1, or the amount. */
pullarm_status pa_regression_learn(pa_regression *regression, const pa_example *example);

/* The mixture's mean of one shared weight, or of one of an arm's own, in the outcome's units. */
double pa_regression_shared_weight(const pa_regression *regression, size_t column);
double pa_regression_own_weight(const pa_regression *regression, size_t arm, size_t column);

#endif
