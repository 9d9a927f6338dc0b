/* One context, as a policy's code sees it: checked, and in the form that the policy was made for.
 */
#ifndef PA_BANDIT_CONTEXT_H
#define PA_BANDIT_CONTEXT_H

#include "kernels/vector.h"
#include "models/coefficients.h"

enum { PA_MAX_ARMS = 1 << 24 };

/* The form of a policy's contexts. */
typedef struct pa_shape {
    size_t shared_width, per_arm_width; /* 0 for a part that is absent */
    bool product;
    size_t arms; /* without per-arm rows, every arm's id is below this */
} pa_shape;

typedef struct pa_context {
    size_t arms; /* on offer */
    pa_vector shared;
    pullarm_matrix per_arm;  /* `arms` rows */
    const uint8_t *eligible; /* NULL when all are */
    const uint32_t *arm_ids; /* NULL when an arm's id is its position */
} pa_context;

/* One arm that was played, and what it paid. */
typedef struct pa_observation {
    pa_vector shared, row; /* `row` is the played arm's own */
    size_t arm;            /* its id */
    size_t slot;           /* its place on a page, from 1; 0 if that has no bearing on the reward */
    double reward;
    double weight;     /* positive */
    double propensity; /* 0 when unknown */
    /* To the handle, what orders a batch. To a model, the observations so far, of which those
     * that had one time count as having come at once. */
    double time;
    bool anticipated, defer_training;
} pa_observation;

/* What a model sees in place of a context without features. */
extern const pa_vector pa_constant_feature;

static inline size_t pa_arm_id(const pa_context *context, size_t position) {
    return context->arm_ids ? context->arm_ids[position] : position;
}

static inline bool pa_is_eligible(const pa_context *context, size_t position) {
    return !context->eligible || context->eligible[position];
}

static inline pa_context pa_context_at(const pullarm_contexts *contexts, size_t index) {
    const size_t first = index * contexts->arms;
    return (pa_context){contexts->arms, pa_matrix_row(&contexts->shared, index),
                        pa_matrix_from(contexts->per_arm, first),
                        contexts->eligible ? contexts->eligible + first : NULL, contexts->arm_ids};
}

static inline pa_observation pa_observe(const pa_context *context, size_t position, double reward) {
    return (pa_observation){.shared = context->shared,
                            .row = pa_matrix_row(&context->per_arm, position),
                            .arm = pa_arm_id(context, position),
                            .reward = reward,
                            .weight = 1};
}

static inline pa_shape pa_shape_of(const pullarm_contexts *contexts) {
    return (pa_shape){contexts->shared.width, contexts->per_arm.width, contexts->product,
                      contexts->arms};
}

/* Refuses malformed matrices, features that are not finite and sizes beyond the limits. */
pullarm_status pa_contexts_check(const pullarm_contexts *contexts);
pullarm_status pa_shape_check(const pa_shape *shape);

/* Puts arms, shared_width, per_arm_width and product into a map. */
void pa_shape_describe(const pa_shape *shape, pullarm_value *map);

/* The width of one arm's whole feature vector: either part, the two in turn, or their product. */
size_t pa_shape_width(const pa_shape *shape);

/* Where the coefficient of that vector's `index`-th feature lies. A part that is wider than the
 * coefficients say ends in a constant. */
size_t pa_coefficient_of(const pa_coefficients *coefficients, const pa_shape *shape, size_t index);

/* Builds that vector, for models that cannot use the structure. */
typedef struct pa_joiner {
    pa_shape shape;
    float *values;
    uint32_t *columns;
} pa_joiner;

pullarm_status pa_joiner_init(pa_joiner *joiner, const pa_shape *shape);
void pa_joiner_free(pa_joiner *joiner);
/* The result is valid until the next call. A lone part is returned as it is. */
pa_vector pa_join(pa_joiner *joiner, pa_vector shared, pa_vector row);

#endif
