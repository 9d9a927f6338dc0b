/* Conditions: leading stages whose value the user chooses, and not the sampler. Each value is a
 * target of its own, with a log Z of its own. A sampler without them has one, from the source. */
#ifndef PA_FLOW_TRAIN_CONDITIONS_H
#define PA_FLOW_TRAIN_CONDITIONS_H

#include "flow/env.h"

enum { PA_MOST_CONDITIONS = 10000 };

/* What training has found out about one value. */
typedef struct pa_flow_target {
    /* Added to every log-flow, and learned at a rate of its own: log Z, for trajectory balance.
     * NaN until a loss has made a first guess. */
    double log_scale;
    double gradient, m, v, steps; /* Adam's */
    double log_z;                 /* as the model has it */
    double best;                  /* the highest log-reward drawn */
    double slope;    /* of log Z by the reward's exponent: the recent mean log-reward */
    double log_seen; /* the sum of the rewards seen, as it was when some were last forgotten */
} pa_flow_target;

typedef struct pa_conditions {
    pullarm_flow_env *env;
    size_t stages, count;
    pa_set values;  /* the stages' numbers */
    double *starts; /* [count][state_dim] */
    pa_flow_target *targets;
} pa_conditions;

/* `option` is null, a stage's index or a list of them. pa_conditions_free follows a failure too. */
pullarm_status pa_conditions_init(pa_conditions *conditions, pullarm_flow_env *env,
                                  const pullarm_value *option);
void pa_conditions_free(pa_conditions *conditions);

static inline const double *pa_conditions_start(const pa_conditions *conditions, size_t index) {
    return conditions->starts + index * conditions->env->shape.state_dim;
}

/* The value that a canonical state has, or PA_NO_ROW. */
size_t pa_conditions_find(const pa_conditions *conditions, const double *state);
/* Appends the text of each of a value's stages to a list. */
pullarm_status pa_conditions_describe(const pa_conditions *conditions, size_t index,
                                      pullarm_value *list);

#endif
