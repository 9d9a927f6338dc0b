/* The policies that tune themselves: auto, and each of its models on its own. A committee forecasts
 * what the arms will pay, and a rule of exploration turns that into a choice. */
#include "bandit/policies/auto.h"

#include "bandit/committee/importance.h"
#include "bandit/exploration.h"
#include "models/forest/forest.h"
#include "models/glm/glm.h"
#include "models/gp/gp.h"
#include "models/tuning.h"

#include <string.h>

/* Beyond this many features a forest costs more than the others together, and is seldom trusted. */
enum { FOREST_WIDTH = 512 };

typedef struct models {
    bool glm, forest, gp;
} models;

static size_t width_of(const pa_policy_setup *setup) {
    return setup->shape.shared_width + setup->shape.per_arm_width;
}

static size_t budget_of(const pa_policy_setup *setup) {
    if (pa_has(setup->options, "budget"))
        return pa_get_size(setup->options, "budget");
    return width_of(setup) > 256 ? 512 : 256;
}

/* The anchor is always a generalised linear model. Without features it knows each arm's average. */
static pullarm_status init(pa_auto *self, const pa_policy_setup *setup, models wanted) {
    if (setup->featureless)
        wanted = (models){0};
    self->linear = wanted.glm;
    self->first_time = setup->observations;
    self->exploration_rate = pa_get_real(setup->options, "exploration_rate");
    pa_payouts_init(&self->payouts, setup);
    pa_committee_setup list = {.shape = setup->shape,
                               .memory = pa_get_size(setup->options, "memory"),
                               .seed = setup->seed};
    list.members[list.count++] =
        (pa_member_setup){&pa_model_glm, .featureless = !wanted.glm,
                          .shares = {wanted.glm ? pa_tuned.glm_share : 0.01}};
    if (wanted.forest)
        list.members[list.count++] = (pa_member_setup){
            &pa_model_forest, pa_get_size(setup->options, "trees"),
            .shares = {pa_tuned.sharp_forest_share, pa_tuned.smooth_forest_share}};
    if (wanted.gp)
        list.members[list.count++] =
            (pa_member_setup){&pa_model_gp, budget_of(setup), .shares = {pa_tuned.gp_share}};
    return pa_committee_init(&self->committee, &list);
}

static pullarm_status init_auto(void *state, const pa_policy_setup *setup) {
    return init(
        state, setup,
        (models){pa_tuned.glm_share > 0, width_of(setup) <= FOREST_WIDTH, pa_tuned.gp_share > 0});
}

static pullarm_status init_glm(void *state, const pa_policy_setup *setup) {
    return init(state, setup, (models){.glm = true});
}

static pullarm_status init_forest(void *state, const pa_policy_setup *setup) {
    return init(state, setup, (models){.forest = true});
}

static pullarm_status init_kernel(void *state, const pa_policy_setup *setup) {
    return init(state, setup, (models){.gp = true});
}

static void release(void *state) {
    pa_auto *self = state;
    pa_committee_free(&self->committee);
    pa_shortlist_free(&self->shortlist);
    pa_payouts_free(&self->payouts);
}

static pullarm_status score_shortlist(pa_auto *self, const pa_outlook *outlook,
                                      const pa_context *context, pa_scores *scores) {
    pa_shortlist *list = &self->shortlist;
    PA_TRY(pa_shortlist_make(list, &self->committee, context,
                             pa_optimism(self->exploration_rate, &self->payouts)));
    const pa_context listed = {list->count, .arm_ids = list->ids};
    pa_scores own = {.values = list->means, .deviations = list->deviations};
    pa_explore(self->exploration_rate, outlook, &listed, &own);
    scores->kind = own.kind;
    pa_shortlist_spread(list, context->arms, outlook->error > 0 ? outlook->error : 1,
                        scores->values, scores->deviations);
    return PULLARM_OK;
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    pa_auto *self = state;
    pa_committee *committee = &self->committee;
    const pa_outlook outlook = {&committee->rewards,
                                &self->payouts,
                                committee->fit.graded,
                                pa_blend_error(&committee->blend),
                                1 - committee->blend.weights[0],
                                pa_even_share(&self->payouts, context),
                                pa_history_last_batch(&committee->history)};
    if (!scores->penalties && pa_shortlist_suits(committee, context)) /* it knows no costs */
        return score_shortlist(self, &outlook, context, scores);
    PA_TRY(pa_committee_predict(committee, context, false, scores->values, scores->deviations));
    pa_explore(self->exploration_rate, &outlook, context, scores);
    return PULLARM_OK;
}

/* A Gaussian process may overshoot, which still ranks the arms, but is no chance of success. */
static pullarm_status predict(void *state, const pa_context *context, double *means,
                              double *deviations) {
    pa_committee *committee = &((pa_auto *)state)->committee;
    PA_TRY(pa_committee_predict(committee, context, true, means, deviations));
    for (size_t arm = 0; arm < context->arms && !committee->fit.graded; arm++)
        means[arm] = pa_believed(&committee->rewards, means[arm]);
    return PULLARM_OK;
}

pullarm_status pa_auto_learn(void *state, const pa_observation *seen) {
    pa_auto *self = state;
    PA_TRY(pa_committee_learn(&self->committee, seen));
    return pa_payouts_add(&self->payouts, &self->committee.rewards, seen);
}

static pullarm_status update(void *state, size_t contexts) {
    (void)contexts;
    return pa_committee_settle(&((pa_auto *)state)->committee);
}

static pullarm_status add_arms(void *state, size_t arms) {
    ((pa_auto *)state)->committee.shape.arms = arms;
    return PULLARM_OK;
}

static void transfer(void *state, pa_store *store) {
    pa_auto *self = state;
    if (store->format == 1) {
        pa_auto_migrate(self, store);
        return;
    }
    pa_committee_transfer(&self->committee, store);
    pa_payouts_transfer(&self->payouts, store);
}

static void coefficients(void *state, pa_coefficients *out) {
    const pa_committee *committee = &((pa_auto *)state)->committee;
    if (committee->fit.rows)
        pa_glm_coefficients(committee->members[0].state, &committee->lens, out);
}

/* Every policy's weights take the same places, with 0 for a model that it lacks. */
static void write_blend(const pa_committee *committee, double *weights) {
    for (size_t m = 0; m < committee->count; m++) {
        const pa_committee_member *member = &committee->members[m];
        const size_t place = member->type == &pa_model_gp ? PA_BLEND_SIZE - 1 : member->first;
        memcpy(weights + place, committee->blend.weights + member->first,
               member->type->readings * sizeof *weights);
    }
}

static pullarm_status inspect(void *state, const char *part, double **numbers, size_t *count) {
    pa_committee *committee = &((pa_auto *)state)->committee;
    const bool blend = strcmp(part, "blend") == 0;
    if (!blend && strcmp(part, "importances") != 0)
        return PULLARM_OK;
    *count = blend ? PA_BLEND_SIZE : committee->lens.width;
    PA_TRY(PA_ALLOC(*numbers, *count));
    if (!blend)
        return pa_committee_importances(committee, *numbers);
    write_blend(committee, *numbers);
    return PULLARM_OK;
}

#define TREES_OPTION                                                                               \
    { "trees", PULLARM_INTEGER, "16", "[1, 1024]", "trees for each arm" }
#define BUDGET_OPTION                                                                              \
    {                                                                                              \
        "budget", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 8192]",                             \
            "points kept for each arm; null is 256, or 512 beyond 256 features"                    \
    }

static const pullarm_option auto_options[] = {TREES_OPTION, BUDGET_OPTION, {0}};
static const pullarm_option forest_options[] = {TREES_OPTION, {0}};
static const pullarm_option kernel_options[] = {BUDGET_OPTION, {0}};

static const pullarm_option family_options[] = {
    {"exploration_rate", PULLARM_REAL, "1.0", "[0, 1e6]", "multiplies all exploration"},
    {"memory", PULLARM_INTEGER, "16384", "[64, 1048576]",
     "observations kept; when there are this many, half are dropped"},
    {0},
};

#define COMMITTEE_POLICY(name, summary, options, coefficients_function)                            \
    const pa_policy_type pa_policy_##name = {                                                      \
        .component = {#name, summary, options, family_options},                                    \
        .state_size = sizeof(pa_auto),                                                             \
        .any_scale = true,                                                                         \
        .reads_order = true,                                                                       \
        .init = init_##name,                                                                       \
        .release = release,                                                                        \
        .score = score,                                                                            \
        .predict = predict,                                                                        \
        .learn = pa_auto_learn,                                                                    \
        .update = update,                                                                          \
        .add_arms = add_arms,                                                                      \
        .transfer = transfer,                                                                      \
        .coefficients = coefficients_function,                                                     \
        .inspect = inspect,                                                                        \
    }

COMMITTEE_POLICY(auto, "glm, forest and kernel, blended by how well each predicts", auto_options,
                 coefficients);
COMMITTEE_POLICY(glm, "a Bayesian generalised linear model, for clicks, revenue and drift", NULL,
                 coefficients);
COMMITTEE_POLICY(forest, "extremely randomised trees, grown online", forest_options, NULL);
COMMITTEE_POLICY(kernel, "a Gaussian process on a budget of points", kernel_options, NULL);
