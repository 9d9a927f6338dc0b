/* The handle around a policy's model, and the unchecked calls that the engine's own loops use. */
#ifndef PA_BANDIT_POLICY_H
#define PA_BANDIT_POLICY_H

#include "bandit/draws.h"
#include "bandit/order.h"
#include "bandit/policy_type.h"
#include "bandit/positions.h"
#include "bandit/scaling.h"
#include "bandit/selector.h"
#include "bandit/sketch.h"
#include "bandit/trail.h"
#include "pullarm/policy.h"
#include "pullarm/record.h"
#include "table/catalogue.h"

/* Per-round arrays, each with room for `capacity` arms. */
typedef struct pa_workspace {
    size_t capacity;
    double *values, *deviations, *scores, *spare;
    uint32_t *chosen, *rivals;
    uint8_t *eligible;
    /* The eligible arms alone, where they are few among many: their positions, ids and rows. */
    uint32_t *places, *ids;
    pa_rows rows;
    double *slots; /* [k][arms] */
    size_t slot_capacity;
} pa_workspace;

struct pullarm_policy {
    const pa_policy_type *type;
    pullarm_value *options;
    pa_selector selector;
    pa_draws draws;
    uint64_t choices, observations;
    uint64_t served; /* of the observations, those that came through pullarm_policy_learn */
    pa_trail trail;
    pa_sketch *sketch; /* NULL unless it may be saved */
    pa_positions positions;

    pa_shape shape;      /* as callers see it; until it is bound only `arms`, which may be 0 */
    void *state;         /* NULL until it is bound */
    pa_scaling *scaling; /* NULL for raw features */
    uint8_t *retired;    /* by id; arms beyond its capacity are in service */
    size_t retired_capacity;
    pa_encoding *encoding;    /* NULL unless it was trained on a table */
    pa_catalogue *catalogue;  /* NULL unless its arms are the rows of a table of items */
    pullarm_encoder *encoder; /* pullarm_policy_encode's, once that has been called */
    /* {shared, per_arm}, if it was trained on frames of numbers or on Vowpal Wabbit's logs */
    pullarm_value *feature_names;
    pullarm_value *notes; /* NULL, or a list of what the job that saved it had to say */

    pa_workspace work;
    pa_observation *batch;
    size_t batch_capacity;
    pa_observation *discounted; /* the same, with the effects of their slots taken out */
    double *forecasts;
    size_t discounted_capacity, forecast_capacity;
    pa_order order;
};

/* Fixes the form of the contexts and builds the model. A failure changes nothing. */
pullarm_status pa_policy_bind(pullarm_policy *policy, const pa_shape *shape);
/* Checks contexts against the limits and the policy's form, without binding it. */
pullarm_status pa_policy_check(const pullarm_policy *policy, const pullarm_contexts *contexts);
/* Binds the policy to the form of checked contexts, unless it is bound already. */
pullarm_status pa_policy_meet(pullarm_policy *policy, const pullarm_contexts *contexts);
/* pullarm_policy_add_arms, leaving their names to the caller. */
pullarm_status pa_policy_add_arms(pullarm_policy *policy, size_t count);
/* Gives a policy its own copies. What is fixed of its form must suit their widths and arms. The
 * catalogue may be NULL. */
pullarm_status pa_policy_set_encoding(pullarm_policy *policy, const pa_encoding *encoding,
                                      const pa_catalogue *catalogue);
/* pullarm_policy_add_items, from a batch with these columns. */
pullarm_status pa_policy_add_items(pullarm_policy *policy, const char *const *columns, size_t width,
                                   const pa_record_batch *batch);
/* Has it sketch the rows that it learns from now on. */
static inline pullarm_status pa_policy_keep_sketch(pullarm_policy *policy) {
    return policy->sketch ? PULLARM_OK : PA_ALLOC(policy->sketch, 1);
}

/* The form of a table's contexts. With items, a model sees what a row and an item do together. */
static inline pa_shape pa_shape_of_table(const pa_encoding *encoding, const pa_catalogue *catalogue,
                                         size_t arms) {
    const size_t own = pa_catalogue_matrix(catalogue).width;
    return (pa_shape){encoding->width, own, encoding->width && own, arms};
}

/* One of a caller's checked contexts, with the policy's items if it has any. */
static inline pa_context pa_policy_context(const pullarm_policy *policy,
                                           const pullarm_contexts *contexts, size_t index) {
    pa_context context = pa_context_at(contexts, index);
    if (policy->catalogue && !context.per_arm.width)
        context.per_arm = pa_catalogue_matrix(policy->catalogue);
    return context;
}
/* Replaces the model with one that has learned nothing. */
pullarm_status pa_policy_restart(pullarm_policy *policy);

static inline bool pa_is_featureless(const pa_shape *shape) {
    return shape->shared_width == 0 && shape->per_arm_width == 0;
}

/* Refuses a policy that has no model of the rewards. */
pullarm_status pa_policy_check_predicts(const pullarm_policy *policy);

/* Takes the retired arms from the eligible ones, and makes sure that k arms remain. */
pullarm_status pa_policy_offer(pullarm_policy *policy, const pa_context *context, size_t k,
                               pa_offer *offer);

/* The rest need a bound policy, and trust their contexts. */

/* What the model's rewards are measured from. */
static inline double pa_reward_origin(const pullarm_policy *policy) {
    return policy->scaling ? policy->scaling->reward_centre : 0;
}

/* Turns a context into what the model sees. */
static inline pullarm_status pa_policy_view(pullarm_policy *policy, pa_context *context) {
    if (pa_is_featureless(&policy->shape))
        context->shared = pa_constant_feature;
    else if (policy->scaling)
        return pa_scale_context(policy->scaling, context);
    return PULLARM_OK;
}

/* One context's choice. `out` is read as in pullarm_policy_choose, but its k must be set. */
pullarm_status pa_policy_choose(pullarm_policy *policy, const pa_context *context,
                                const pullarm_choices *out);
/* The same for the policy's `number`-th choice, which it does not count. */
pullarm_status pa_policy_decide(pullarm_policy *policy, const pa_context *context, uint64_t number,
                                const pullarm_choices *out);
/* What the model expects of the arm that was played, or NaN if it has no model. */
pullarm_status pa_policy_forecast(pullarm_policy *policy, const pa_observation *seen, double *mean);
pullarm_status pa_policy_anticipate(pullarm_policy *policy, const pa_observation *observation);
/* One update, from `count` observations made in `contexts` contexts. All have slots, or none. */
pullarm_status pa_policy_learn(pullarm_policy *policy, const pa_observation *given, size_t count,
                               size_t contexts);

pullarm_status pa_workspace_reserve(pa_workspace *work, size_t arms);
void pa_workspace_free(pa_workspace *work);

#endif
