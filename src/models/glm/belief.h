/* Gaussian beliefs about several vectors of weights that have one prior: one vector for each arm,
 * or a single one that all arms share.
 *
 * The prior is N(0, D), with D diagonal and learned by maximising the evidence (MacKay 1992). The
 * weights fall into groups, and log D is the sum of a group's scale and the weight's own relevance.
 *
 * Weights drift as an Ornstein–Uhlenbeck process: over a time t they keep ρ = exp(−rate · t) of
 * themselves, so μ becomes ρμ, and Σ becomes ρ²Σ + (1 − ρ²)D. */
#ifndef PA_MODELS_GLM_BELIEF_H
#define PA_MODELS_GLM_BELIEF_H

#include "kernels/covariance.h"
#include "kernels/vector.h"

enum { PA_MOST_GROUPS = 4 };

/* How weights are laid out. Group g has those from starts[g] up to starts[g + 1]. */
typedef struct pa_groups {
    size_t count;
    size_t starts[PA_MOST_GROUPS + 1];
} pa_groups;

static inline size_t pa_groups_width(const pa_groups *groups) {
    return groups->starts[groups->count];
}

/* One row of the design matrix, in two forms. */
typedef struct pa_regressors {
    size_t count;
    uint32_t *columns; /* of those that are not zero, in any order */
    double *values;    /* [width], padded; zero at every other column */
} pa_regressors;

/* A belief about one number. */
typedef struct pa_gaussian {
    double mean, variance;
} pa_gaussian;

/* What an observation of xᵀw does: μ gains slope · Σx, and Σ loses curvature · ΣxxᵀΣ. */
typedef struct pa_message {
    double slope, curvature;
} pa_message;

typedef struct pa_belief {
    double *numbers; /* μ, padded, and then Σ or its diagonal; NULL while it is the prior */
    double time;     /* to which it has drifted */
} pa_belief;

typedef struct pa_beliefs {
    const pa_covariance_kernels *kernels;
    pa_groups groups;
    bool full;   /* false keeps only Σ's diagonal */
    double rate; /* of drift */

    double scales[PA_MOST_GROUPS]; /* as logarithms of multiples of `usual` */
    double usual[PA_MOST_GROUPS];
    double overlap;             /* the weights that recent rows have touched at once */
    double *relevances, *prior; /* [width]: a logarithm, and D */
    pa_belief *list;
    size_t capacity;
    double *room; /* [2][width], padded */
} pa_beliefs;

pullarm_status pa_beliefs_init(pa_beliefs *beliefs, const pa_groups *groups, bool full,
                               double rate);
void pa_beliefs_free(pa_beliefs *beliefs);
void pa_beliefs_transfer(pa_beliefs *beliefs, pa_store *store);

/* Comes first. Returns every belief to the prior, whose scales now best suit what had been learned.
 * Until the data says otherwise, a weight is expected to have its group's `usual` variance. */
void pa_beliefs_restart(pa_beliefs *beliefs, const double usual[PA_MOST_GROUPS]);
/* Sets the scales likewise, and changes the beliefs to what they would be had those always held. */
void pa_beliefs_rescale(pa_beliefs *beliefs);
/* What that costs, in observations. */
size_t pa_beliefs_rescaling_cost(const pa_beliefs *beliefs);

/* The belief about xᵀw. */
pa_gaussian pa_beliefs_predict(const pa_beliefs *beliefs, size_t index, const pa_regressors *x,
                               double time);
pullarm_status pa_beliefs_learn(pa_beliefs *beliefs, size_t index, const pa_regressors *x,
                                double time, pa_message message);

/* The next two are rough and quick: they ignore correlations, and drift that is still due. */
pa_gaussian pa_beliefs_weight(const pa_beliefs *beliefs, size_t index, size_t column);
/* Adds the beliefs about slope · xᵀw for `count` arms, whose ids are 0, 1, … if `arms` is NULL.
 * The first regressor must be the constant 1. */
void pa_beliefs_add_arms(const pa_beliefs *beliefs, const pa_regressors *x, double slope,
                         const uint32_t *arms, size_t count, bool have_rows, float *means,
                         float *variances);

double pa_beliefs_mean(const pa_beliefs *beliefs, size_t index, size_t column, double time);

#endif
