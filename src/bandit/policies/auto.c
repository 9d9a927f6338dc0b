/* The policies that tune themselves: auto, and its two non-linear families on their own. Each asks
 * a committee what the arms will pay, and explores by the rule in this file. Every term of that
 * rule is in the rewards' own units, so neither their scale nor their origin matters. Its
 * factors were set together on some thirty real and generated problems. */
#include "bandit/committee.h"
#include "bandit/policy_type.h"
#include "base/memory.h"

#include <string.h>

/* Beyond this many features a forest costs more than the others together, and is seldom trusted. */
enum { FOREST_WIDTH = 512 };

typedef struct explorer {
    pa_committee committee;
    double rate;
    double meal; /* the pulls that it takes to get to know an arm */
    bool featureless;
} explorer;

static pullarm_status init(void *state, const pa_policy_setup *setup, bool is_auto) {
    explorer *self = state;
    const size_t width = setup->shape.shared_width + setup->shape.per_arm_width;
    pa_committee_setup seats = {.shape = setup->shape, .seed = setup->seed};
    self->rate = pa_get_real(setup->options, "exploration_rate");
    self->featureless = setup->featureless;
    self->meal = setup->featureless ? 5 : 200;
    if (!setup->featureless) {
        seats.memory = pa_get_size(setup->options, "memory");
        seats.budget = pa_get_size(setup->options, "budget");
        seats.trees = is_auto && width > FOREST_WIDTH ? 0 : pa_get_size(setup->options, "trees");
        seats.linear = is_auto;
        if (pa_member(setup->options, "budget") && !seats.budget)
            seats.budget = width > 256 ? 512 : 256;
    }
    return pa_committee_init(&self->committee, &seats);
}

static pullarm_status init_auto(void *state, const pa_policy_setup *setup) {
    return init(state, setup, true);
}

static pullarm_status init_family(void *state, const pa_policy_setup *setup) {
    return init(state, setup, false);
}

static void release(void *state) { pa_committee_free(&((explorer *)state)->committee); }

/* How much to explore in one round. */
typedef struct mood {
    double doubt;    /* the committee's deviations that are added to its mean */
    double patience; /* over √pulls, for an arm that may just have been unlucky */
    double hunger;   /* the same, but halved once an arm has had `meal` pulls */
    double jitter;   /* over √pulls, the deviation of the score's draw */
    double hope;     /* for an arm with fewer pulls than `quota` */
    double quota;
} mood;

/* Successes and failures. The best possible reward is known, so rarely played arms are worth a try
 * just where the favourite falls short of it. */
static mood binary_mood(const pa_payouts *p, double best, double confidence) {
    const double shortfall = fmax(0, fmin((p->most - best) / (p->most - p->least), 1));
    return (mood){.doubt = 0.15,
                  .patience = 0.8 * confidence * p->scale.noise,
                  .hunger = 3 * shortfall * confidence * p->scale.noise,
                  .jitter = 0.4 * p->scale.noise};
}

/* Any other rewards. The less the features explain, the more this is a plain bandit and is explored
 * like one. And if each arm has only ever paid its own flat rate, whatever the features, then no
 * model has cause for doubt, yet a rare prize may be hiding: all arms get a quota of pulls. */
static mood graded_mood(const explorer *self, double confidence) {
    const pa_payouts *p = &self->committee.payouts;
    const double noise = pa_committee_noise(&self->committee);
    const double errors = noise * noise * p->all.weight;
    const double unexplained = errors < p->within ? errors / p->within : 1;
    const double flatness = p->within < p->all.squares ? 1 - p->within / p->all.squares : 0;
    return (mood){.doubt = 0.5,
                  .patience = 0.8 * confidence * noise * pow(unexplained, 2),
                  .jitter = 0.2 * noise,
                  .hope = 1.5 * (p->most - p->least) * unexplained * pow(flatness, 4),
                  .quota = self->featureless ? 0 : fmin(sqrt(p->all.weight), 40)};
}

static mood mood_for(const explorer *self, const pa_context *context, const double *means) {
    const pa_payouts *p = &self->committee.payouts;
    if (p->least == p->most) /* nothing tells the arms apart, and nothing gives a scale */
        return (mood){.jitter = fmax(fabs(p->most), 1)};
    if (pa_committee_has_rows(&self->committee)) /* no arm has pulls of its own to count */
        return (mood){.doubt = 0.6, .jitter = 0.02 * pa_committee_noise(&self->committee)};
    const double confidence = sqrt(log1p(p->all.weight));
    if (p->scale.graded)
        return graded_mood(self, confidence);
    double best = p->least;
    for (size_t arm = 0; arm < context->arms; arm++)
        best = pa_is_eligible(context, arm) ? fmax(best, means[arm]) : best;
    return binary_mood(p, best, confidence);
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    explorer *self = state;
    pa_committee *committee = &self->committee;
    PA_TRY(pa_committee_predict(committee, context, scores->values, scores->deviations));
    const mood m = mood_for(self, context, scores->values);
    scores->kind = PA_SCORES_GAUSSIAN;
    for (size_t arm = 0; arm < context->arms; arm++) {
        const size_t model = pa_committee_model(committee, pa_arm_id(context, arm));
        const double pulls = committee->earnings[model].weight;
        const double fresh = 1 / sqrt(pulls + 1);
        const double hope = pulls < m.quota ? m.hope : 0;
        const double hunger = m.hunger / (1 + pulls / self->meal);
        const double bonus =
            m.doubt * scores->deviations[arm] + (m.patience + hunger) * fresh + hope;
        scores->values[arm] += self->rate * bonus;
        scores->deviations[arm] = self->rate * m.jitter * fresh;
    }
    return PULLARM_OK;
}

static pullarm_status learn(void *state, const pa_observation *seen) {
    return pa_committee_learn(&((explorer *)state)->committee, seen);
}

static pullarm_status add_arms(void *state, size_t arms) {
    return pa_committee_add_arms(&((explorer *)state)->committee, arms);
}

static void transfer(void *state, pa_store *store) {
    pa_committee_transfer(&((explorer *)state)->committee, store);
}

static pullarm_status inspect(void *state, const char *part, double **numbers, size_t *count) {
    const pa_blend *blend = &((explorer *)state)->committee.blend;
    if (strcmp(part, "blend") != 0)
        return PULLARM_OK;
    *count = PA_COUNT(blend->weights);
    PA_TRY(PA_ALLOC(*numbers, *count));
    memcpy(*numbers, blend->weights, sizeof blend->weights);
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

#define COMMITTEE_POLICY(name, summary, init_function)                                             \
    const pa_policy_type pa_policy_##name = {                                                      \
        .component = {#name, summary, name##_options, family_options},                             \
        .state_size = sizeof(explorer),                                                            \
        .any_scale = true,                                                                         \
        .init = init_function,                                                                     \
        .release = release,                                                                        \
        .score = score,                                                                            \
        .learn = learn,                                                                            \
        .add_arms = add_arms,                                                                      \
        .transfer = transfer,                                                                      \
        .inspect = inspect,                                                                        \
    }

COMMITTEE_POLICY(auto, "linear, forest and kernel models, blended by how well each predicts",
                 init_auto);
COMMITTEE_POLICY(forest, "extremely randomised trees, grown online", init_family);
COMMITTEE_POLICY(kernel, "a Gaussian process on a budget of points", init_family);
