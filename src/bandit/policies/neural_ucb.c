/* NeuralUCB (Zhou, Li and Gu 2020) and Neural Thompson sampling (Zhang et al. 2021). A network f
 * predicts the reward, with a deviation σ = √(λν Σ g²/Z) from its gradient g. The first scores
 * f + σ, and the second draws from N(f, σ²). */
#include "bandit/policies/neural.h"
#include "base/memory.h"
#include "models/network/confidence.h"

#include <math.h>
#include <string.h>

typedef struct neural_ucb {
    pa_neural neural;
    float *inverses; /* 1/Z */
    double penalty, exploration_rate;
    size_t draws; /* for each arm; 0 for the upper bound */
} neural_ucb;

static pullarm_status init(void *state, const pa_policy_setup *setup) {
    neural_ucb *self = state;
    self->penalty = pa_get_real(setup->options, "weight_decay");
    self->exploration_rate = pa_find_real(setup->options, "exploration_rate");
    self->draws = pa_find_size(setup->options, "num_samples_per_arm");
    PA_TRY(pa_neural_init(&self->neural, setup, false, false));
    return pa_confidence_create(&self->neural.network, self->penalty, &self->inverses);
}

static void release(void *state) {
    neural_ucb *self = state;
    pa_neural_free(&self->neural);
    free(self->inverses);
}

static pullarm_status predict(void *state, const pa_context *context, double *means,
                              double *deviations) {
    neural_ucb *self = state;
    pa_neural *neural = &self->neural;
    for (size_t first = 0; first < context->arms; first += PA_NEURAL_ROWS) {
        const size_t rows = PA_MIN(PA_NEURAL_ROWS, context->arms - first);
        PA_TRY(pa_neural_forward_arms(neural, context, first, rows));
        for (size_t row = 0; row < rows; row++)
            means[first + row] = *pa_tape_outputs(&neural->tape, row);
        pa_confidence_variances(&neural->network, self->inverses, &neural->tape,
                                deviations + first);
    }
    const double scale = self->penalty * self->exploration_rate;
    for (size_t arm = 0; arm < context->arms; arm++) {
        deviations[arm] = sqrt(scale * deviations[arm]);
        if (!isfinite(means[arm] + deviations[arm]) && pa_is_eligible(context, arm))
            return pa_neural_overflowed(neural);
    }
    return PULLARM_OK;
}

/* The number of deviations to add. */
static double optimism(const neural_ucb *self, pa_rng *rng) {
    double most = self->draws ? -INFINITY : 1;
    for (size_t draw = 0; draw < self->draws; draw++)
        most = fmax(most, pa_rng_normal(rng));
    return most;
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    neural_ucb *self = state;
    PA_TRY(predict(self, context, scores->values, scores->deviations));
    if (self->draws == 1) {
        scores->kind = PA_SCORES_GAUSSIAN;
        return PULLARM_OK;
    }
    scores->kind = self->draws ? PA_SCORES_SAMPLED : PA_SCORES_FIXED;
    for (size_t arm = 0; arm < context->arms; arm++)
        scores->values[arm] += optimism(self, scores->rng) * scores->deviations[arm];
    return PULLARM_OK;
}

static pullarm_status anticipate(void *state, const pa_observation *seen) {
    neural_ucb *self = state;
    PA_TRY(pa_neural_forward_one(&self->neural, seen));
    pa_confidence_observe(&self->neural.network, self->inverses, &self->neural.tape, seen->weight);
    return PULLARM_OK;
}

static pullarm_status learn(void *state, const pa_observation *seen) {
    if (!seen->anticipated)
        PA_TRY(anticipate(state, seen));
    return pa_neural_remember(&((neural_ucb *)state)->neural, seen);
}

static pullarm_status train(void *state) { return pa_neural_train(&((neural_ucb *)state)->neural); }

static pullarm_status update(void *state, size_t contexts) {
    pa_neural *neural = &((neural_ucb *)state)->neural;
    return pa_neural_count_update(neural, contexts) ? pa_neural_train(neural) : PULLARM_OK;
}

static pullarm_status add_arms(void *state, size_t arms) {
    neural_ucb *self = state;
    neural_ucb wider = {0};
    pullarm_status status = pa_neural_widen(&self->neural, arms, &wider.neural);
    if (!status)
        status = pa_confidence_create(&wider.neural.network, self->penalty, &wider.inverses);
    if (!status) {
        pa_network_widen(&self->neural.network, self->inverses, &wider.neural.network,
                         wider.inverses);
        pa_neural_swap_models(&self->neural, &wider.neural);
        free(self->inverses);
        self->inverses = wider.inverses;
    }
    pa_neural_free(&wider.neural);
    return status;
}

static void transfer(void *state, pa_store *store) {
    neural_ucb *self = state;
    pa_neural_transfer(&self->neural, store);
    pa_network_transfer_array(&self->neural.network, self->inverses, store);
}

static pullarm_status inspect(void *state, const char *part, double **numbers, size_t *count) {
    neural_ucb *self = state;
    if (strcmp(part, "z") != 0)
        return pa_neural_inspect(&self->neural, part, numbers, count);
    PA_TRY(pa_neural_export(&self->neural, self->inverses, numbers, count));
    for (size_t i = 0; i < *count; i++)
        (*numbers)[i] = 1 / (*numbers)[i];
    return PULLARM_OK;
}

#define CONFIDENCE_OPTIONS(samples_between)                                                        \
    {"exploration_rate", PULLARM_REAL, "1.0", "(0, 1e30]", "multiplies the variance (ν)"},         \
        {"weight_decay", PULLARM_REAL, "0.0001", "[1e-20, 1e20]",                                  \
         "pull of the weights towards zero, and the start of Z (λ)"},                              \
        PA_NEURAL_SCHEDULE_OPTION(samples_between)

static const pullarm_option ucb_options[] = {CONFIDENCE_OPTIONS("1024"), {0}};

static const pullarm_option thompson_options[] = {
    CONFIDENCE_OPTIONS("64"),
    {"num_samples_per_arm", PULLARM_INTEGER, "1", "[1, 65536]",
     "an arm scores the largest of this many draws"},
    {0},
};

#define NEURAL_POLICY(name, summary, options)                                                      \
    const pa_policy_type pa_policy_##name = {                                                      \
        .component = {#name, summary, options, pa_neural_options},                                 \
        .state_size = sizeof(neural_ucb),                                                          \
        .init = init,                                                                              \
        .release = release,                                                                        \
        .score = score,                                                                            \
        .predict = predict,                                                                        \
        .anticipate = anticipate,                                                                  \
        .learn = learn,                                                                            \
        .update = update,                                                                          \
        .train = train,                                                                            \
        .add_arms = add_arms,                                                                      \
        .transfer = transfer,                                                                      \
        .inspect = inspect,                                                                        \
    }

NEURAL_POLICY(neural_ucb, "a neural network with an upper confidence bound", ucb_options);
NEURAL_POLICY(neural_ts, "a neural network with Thompson sampling", thompson_options);
