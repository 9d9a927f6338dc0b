/* A user's policy, dressed as one of ours. */
#include "pullarm/custom.h"

#include "bandit/policies/forecaster.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

typedef struct custom_type {
    pa_policy_type type;
    pullarm_policy_type theirs;
} custom_type;

typedef struct custom {
    const pullarm_policy_type *type;
    void *state;
    bool created;
    pa_shape shape;
    float *shared, *rows; /* dense copies of what came sparse */
    size_t row_capacity;
    pa_forecaster forecaster;
} custom;

static bool forecasts(const pullarm_policy_type *type) {
    return type->scores == PULLARM_SCORES_FORECASTS;
}

static pullarm_status init(void *state, const pa_policy_setup *setup) {
    custom *self = state;
    const pa_shape *own = &setup->shape;
    self->type = &((const custom_type *)setup->component)->theirs;
    self->shape = *own;
    pa_forecaster_init(&self->forecaster, setup);
    PA_TRY(PA_ALLOC(self->shared, own->shared_width));
    PA_TRY(PA_RESERVE(self->rows, self->row_capacity, own->per_arm_width + 1));
    if (!self->type->create)
        return PULLARM_OK;
    const pullarm_shape shape = {own->arms, own->shared_width, own->per_arm_width, own->product};
    PA_TRY(self->type->create(self->type->user, setup->options, &shape, &self->state));
    self->created = true;
    return PULLARM_OK;
}

static void release(void *state) {
    custom *self = state;
    if (self->created && self->type->destroy)
        self->type->destroy(self->state);
    pa_forecaster_free(&self->forecaster);
    free(self->shared);
    free(self->rows);
}

static const float *dense(pa_vector x, size_t width, float *room) {
    if (!x.columns && x.count == width)
        return x.values;
    pa_vector_to_dense(x, width, room);
    return room;
}

static pullarm_status dense_rows(custom *self, const pa_context *context, const float **rows) {
    const size_t width = self->shape.per_arm_width;
    *rows = context->per_arm.values;
    if (!width || !context->per_arm.starts)
        return PULLARM_OK;
    PA_TRY(PA_RESERVE(self->rows, self->row_capacity, context->arms * width));
    for (size_t arm = 0; arm < context->arms; arm++)
        pa_vector_to_dense(pa_matrix_row(&context->per_arm, arm), width, self->rows + arm * width);
    *rows = self->rows;
    return PULLARM_OK;
}

static pullarm_status check_not_negative(const custom *self, const pa_context *context,
                                         const double *numbers, const char *what) {
    for (size_t arm = 0; arm < context->arms; arm++)
        if (!(numbers[arm] >= 0) && pa_is_eligible(context, arm))
            return PA_FAIL(PULLARM_FAILED, "%s gave arm %zu the %s %g; it must be 0 or more",
                           self->type->name, arm, what, numbers[arm]);
    return PULLARM_OK;
}

static pullarm_status ask(custom *self, const pa_context *context, const pullarm_scores *out) {
    const pa_shape *shape = &self->shape;
    pullarm_contexts shown = {
        .size = sizeof shown,
        .count = 1,
        .arms = context->arms,
        .shared = {.width = shape->shared_width,
                   .values = dense(context->shared, shape->shared_width, self->shared)},
        .per_arm = {.width = shape->per_arm_width},
        .product = shape->product,
        .eligible = context->eligible,
        .arm_ids = context->arm_ids,
    };
    PA_TRY(dense_rows(self, context, &shown.per_arm.values));
    memset(out->values, 0, context->arms * sizeof *out->values);
    memset(out->deviations, 0, context->arms * sizeof *out->deviations);
    return self->type->score(self->state, &shown, out);
}

static pullarm_status predict(void *state, const pa_context *context, double *means,
                              double *deviations) {
    custom *self = state;
    PA_TRY(ask(self, context, &(pullarm_scores){.values = means, .deviations = deviations}));
    for (size_t arm = 0; arm < context->arms; arm++)
        if (!isfinite(means[arm] + deviations[arm]) && pa_is_eligible(context, arm))
            return PA_FAIL(PULLARM_FAILED, "%s forecast %g ± %g for arm %zu; both must be finite",
                           self->type->name, means[arm], deviations[arm], arm);
    pa_forecaster_doubt(&self->forecaster, context, deviations);
    return check_not_negative(self, context, deviations, "deviation");
}

static pullarm_status explore(void *state, const pa_context *context, pa_scores *scores) {
    PA_TRY(predict(state, context, scores->values, scores->deviations));
    pa_forecaster_explore(&((custom *)state)->forecaster, context, scores);
    return PULLARM_OK;
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    static const pa_score_kind kinds[] = {PA_SCORES_FIXED, PA_SCORES_GAUSSIAN, PA_SCORES_SAMPLED,
                                          PA_SCORES_WEIGHTS};
    custom *self = state;
    scores->kind = kinds[self->type->scores];
    const pa_draws *draws = scores->draws;
    const pullarm_scores out = {scores->values, scores->deviations, pa_rng_bits(scores->rng),
                                draws->stream == draws->former ? 0 : draws->stream};
    PA_TRY(ask(self, context, &out));
    for (size_t arm = 0; arm < context->arms; arm++) /* as an untried arm may well score */
        if (isinf(scores->values[arm]))
            scores->values[arm] = copysign(1e300, scores->values[arm]);
    if (scores->kind == PA_SCORES_WEIGHTS)
        return check_not_negative(self, context, scores->values, "weight");
    return check_not_negative(self, context, scores->deviations, "deviation");
}

static pullarm_status learn(void *state, const pa_observation *given) {
    custom *self = state;
    pa_observation seen = *given;
    if (forecasts(self->type))
        PA_TRY(pa_forecaster_learn(&self->forecaster, &seen));
    if (!self->type->learn)
        return PULLARM_OK;
    const pullarm_observation shown = {
        .shared = dense(seen.shared, self->shape.shared_width, self->shared),
        .row = dense(seen.row, self->shape.per_arm_width, self->rows),
        .arm = seen.arm,
        .reward = seen.reward,
        .weight = seen.weight,
        .propensity = seen.propensity,
    };
    return self->type->learn(self->state, &shown);
}

static pullarm_status update(void *state, size_t contexts) {
    custom *self = state;
    pa_forecaster_update(&self->forecaster, contexts);
    return self->type->update ? self->type->update(self->state) : PULLARM_OK;
}

static pullarm_status add_arms(void *state, size_t arms) {
    const custom *self = state;
    if (!self->type->add_arms)
        return PA_INVALID("%s cannot add arms: it has no add_arms", self->type->name);
    return self->type->add_arms(self->state, arms);
}

static void transfer(void *state, pa_store *store) {
    custom *self = state;
    const pullarm_policy_type *type = self->type;
    const char *bytes = NULL;
    size_t length = 0;
    if (forecasts(type))
        pa_forecaster_transfer(&self->forecaster, store);
    if (!type->save || !type->load) {
        pa_store_try(store, PA_INVALID("%s cannot be saved: it has no save and load", type->name));
    } else if (store->status) {
        return;
    } else if (store->loading) {
        PA_STORE(store, length);
        if (!pa_store_check(store, length <= (size_t)(store->end - store->at)))
            return;
        pa_store_try(store, type->load(self->state, store->at, length));
        store->at += length;
    } else if (pa_store_try(store, type->save(self->state, &bytes, &length))) {
        PA_STORE(store, length);
        pa_store_bytes(store, (char *)bytes, length, 1);
    }
}

pullarm_status pullarm_policy_register(const pullarm_policy_type *type) {
    pullarm_policy_type theirs;
    PA_TRY(PA_STRUCT_READ(theirs, type));
    PA_REQUIRE(theirs.score);
    if ((unsigned)theirs.scores > PULLARM_SCORES_FORECASTS)
        return PA_INVALID("scores is %u, which is no pullarm_score_kind", (unsigned)theirs.scores);
    const pullarm_option *rule = forecasts(&theirs) ? pa_forecaster_options : NULL;
    const custom_type dressed = {{.component = {theirs.name, theirs.summary, theirs.options, rule},
                                  .state_size = sizeof(custom),
                                  .custom = true,
                                  .check_options = rule ? pa_forecaster_check_options : NULL,
                                  .init = init,
                                  .release = release,
                                  .score = rule ? explore : score,
                                  .predict = rule ? predict : NULL,
                                  .learn = learn,
                                  .update = update,
                                  .add_arms = add_arms,
                                  .transfer = transfer},
                                 theirs};
    return pa_registry_add(&pa_policies, &dressed.type.component, sizeof dressed);
}
