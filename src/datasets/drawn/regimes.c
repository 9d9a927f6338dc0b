/* The kinds of reward that services meet: rare clicks, noisy amounts, revenue, drift and a changing
 * catalogue. Features are standard normal, and an arm's score is linear in them:
 *
 *     score = the arm's effect + x · (the weights that all arms share + the arm's own)
 *
 * Each effect is an option that gives the deviation of its term. A click has the log odds of `rate`
 * plus that score. Every row also holds the expected rewards, in which regret is measured. */
#include "base/memory.h"
#include "base/random.h"
#include "base/stats.h"
#include "datasets/dataset.h"

#include <math.h>

typedef enum payment { CLICK, AMOUNT, PURCHASE } payment;

typedef struct regime {
    payment pays;
    pa_rng rows, weights;
    size_t relevant; /* the features that matter, which come first */
    double log_odds, arm_effect, context_effect, shared_effect;
    double correlation; /* of any two features */
    double noise, outlier, order_mean, order_spread;
    size_t outlier_round;
    size_t period; /* 0 without drift */
    bool abrupt;
    double *normals; /* [arms + 1][relevant + 1], the shared ones last; NULL with drift */

    size_t turnover; /* the rest are a catalogue's */
    float *items;    /* [item][features] */
    uint32_t *ids;   /* [item] */
} regime;

static pullarm_status draw_normals(regime *self, size_t count) {
    PA_TRY(pa_memory_check((double)count * sizeof *self->normals, "the hidden weights"));
    PA_TRY(PA_ALLOC(self->normals, count));
    for (size_t i = 0; i < count; i++)
        self->normals[i] = pa_rng_normal(&self->weights);
    return PULLARM_OK;
}

/* An option that only some of the regimes have. */
static double real_or(const pullarm_value *options, const char *name, double otherwise) {
    return pa_has(options, name) ? pa_get_real(options, name) : otherwise;
}

static pullarm_status read_options(pullarm_dataset *dataset, payment pays) {
    const pullarm_value *options = dataset->options;
    const uint64_t seed = pa_get_integer(options, "seed");
    const size_t width = pa_get_size(options, "n_features");
    const double rate = real_or(options, "rate", 0.5);
    regime *self = dataset->state;
    *self = (regime){.pays = pays,
                     .rows = pa_rng_from(seed, "regime rows"),
                     .weights = pa_rng_from(seed, "regime weights"),
                     .relevant = (size_t)real_or(options, "relevant", (double)width),
                     .log_odds = log(rate / (1 - rate)),
                     .arm_effect = pa_get_real(options, "arm_effect"),
                     .context_effect = pa_get_real(options, "context_effect"),
                     .shared_effect = pa_get_real(options, "shared_effect"),
                     .correlation = pa_get_real(options, "correlation"),
                     .outlier_round = SIZE_MAX};
    if (self->relevant > width)
        return PA_INVALID("%s: relevant is %zu, but n_features is only %zu",
                          dataset->type->component.name, self->relevant, width);
    dataset->shape = (pa_shape){.shared_width = width, .arms = pa_get_size(options, "num_arms")};
    dataset->rows = pa_get_size(options, "num_samples");
    PA_TRY(pullarm_dataset_standardize(dataset));
    return pays == CLICK ? pullarm_value_set(dataset->policy_defaults, "likelihood", "bernoulli")
                         : PULLARM_OK;
}

static pullarm_status open_steady(pullarm_dataset *dataset, payment pays) {
    regime *self = dataset->state;
    PA_TRY(read_options(dataset, pays));
    return draw_normals(self, (dataset->shape.arms + 1) * (self->relevant + 1));
}

static pullarm_status open_clicks(pullarm_dataset *dataset, const pullarm_observer *observer) {
    (void)observer;
    return open_steady(dataset, CLICK);
}

static pullarm_status open_amounts(pullarm_dataset *dataset, const pullarm_observer *observer) {
    (void)observer;
    regime *self = dataset->state;
    PA_TRY(open_steady(dataset, AMOUNT));
    self->noise = pa_get_real(dataset->options, "noise_std");
    if (pa_has(dataset->options, "outlier")) {
        self->outlier = pa_get_real(dataset->options, "outlier");
        self->outlier_round = pa_get_size(dataset->options, "outlier_round") - 1;
    }
    return PULLARM_OK;
}

static pullarm_status open_revenue(pullarm_dataset *dataset, const pullarm_observer *observer) {
    (void)observer;
    regime *self = dataset->state;
    PA_TRY(open_steady(dataset, PURCHASE));
    self->order_mean = pa_get_real(dataset->options, "order_mean");
    self->order_spread = pa_get_real(dataset->options, "order_spread");
    return PULLARM_OK;
}

static pullarm_status open_drift(pullarm_dataset *dataset, const pullarm_observer *observer) {
    (void)observer;
    regime *self = dataset->state;
    PA_TRY(read_options(dataset, CLICK));
    self->period = pa_get_size(dataset->options, "period");
    self->abrupt = pa_is(dataset->options, "change", "abrupt");
    return PULLARM_OK;
}

/* An item's features take the place of the arm: the weights are [features + 1][features + 1]. */
static pullarm_status open_catalogue(pullarm_dataset *dataset, const pullarm_observer *observer) {
    (void)observer;
    regime *self = dataset->state;
    PA_TRY(read_options(dataset, CLICK));
    const size_t width = dataset->shape.per_arm_width = dataset->shape.shared_width;
    dataset->shape.product = true;
    PA_TRY(pa_shape_check(&dataset->shape));
    PA_TRY(draw_normals(self, (width + 1) * (width + 1)));
    self->turnover = pa_get_size(dataset->options, "turnover");
    const size_t items = dataset->shape.arms + dataset->rows / self->turnover;
    if (items > PA_MAX_ARMS)
        return PA_INVALID("catalogue: these rounds would meet %zu items, and the limit is %d; "
                          "raise turnover",
                          items, PA_MAX_ARMS);
    PA_TRY(pa_memory_check((double)items * (double)(width + 1) * sizeof(float), "the items"));
    PA_TRY(PA_ALLOC(self->items, items * width));
    PA_TRY(PA_ALLOC(self->ids, items));
    for (size_t i = 0; i < items * width; i++)
        self->items[i] = (float)pa_rng_normal(&self->weights);
    for (uint32_t item = 0; item < items; item++)
        self->ids[item] = item;
    return PULLARM_OK;
}

static void release(void *state) {
    regime *self = state;
    PA_FREE_ALL(self->normals, self->items, self->ids);
}

static double normal_in(const regime *self, size_t epoch, size_t at) {
    pa_rng rng = pa_rng_at(pa_rng_at(self->weights, epoch), at);
    return pa_rng_normal(&rng);
}

/* Gradual drift turns from one period's draw to the next one's, which keeps the variance at 1. */
static double normal_at(const regime *self, size_t round, size_t at) {
    if (!self->period)
        return self->normals[at];
    const size_t epoch = round / self->period;
    if (self->abrupt)
        return normal_in(self, epoch, at);
    const double angle = PA_PI / 2 * (double)(round % self->period) / (double)self->period;
    return cos(angle) * normal_in(self, epoch, at) + sin(angle) * normal_in(self, epoch + 1, at);
}

/* The weights from `first` on, times the relevant features: a term of deviation 1. */
static double term(const regime *self, size_t round, size_t first, const float *x) {
    double sum = 0;
    for (size_t j = 0; j < self->relevant; j++)
        sum += normal_at(self, round, first + j) * x[j];
    return self->relevant ? sum / sqrt((double)self->relevant) : 0;
}

/* Turns the scores in row->mean_room into expected rewards, and draws the rewards. */
static void pay(const regime *self, size_t round, pa_rng *rng, pa_row *row) {
    for (size_t arm = 0; arm < row->context.arms; arm++) {
        double *mean = &row->mean_room[arm];
        double *reward = &row->reward_room[arm];
        if (self->pays == AMOUNT) {
            *reward = round == self->outlier_round ? self->outlier
                                                   : *mean + self->noise * pa_rng_normal(rng);
            continue;
        }
        *mean = 1 / (1 + exp(-self->log_odds - *mean));
        *reward = pa_rng_uniform(rng) < *mean;
        if (self->pays == PURCHASE) {
            const double spread = self->order_spread;
            *mean *= self->order_mean;
            *reward *= self->order_mean * exp(spread * pa_rng_normal(rng) - spread * spread / 2);
        }
    }
    row->means = row->mean_room;
}

static pa_rng draw_user(const pullarm_dataset *dataset, size_t round, pa_row *row) {
    const regime *self = dataset->state;
    pa_rng rng = pa_rng_at(self->rows, round);
    const double common = self->correlation > 0 ? sqrt(self->correlation) * pa_rng_normal(&rng) : 0;
    for (size_t j = 0; j < dataset->shape.shared_width; j++)
        row->shared_room[j] = (float)(common + sqrt(1 - self->correlation) * pa_rng_normal(&rng));
    return rng;
}

static void read_visit(const pullarm_dataset *dataset, size_t round, pa_row *row) {
    const regime *self = dataset->state;
    const size_t arms = dataset->shape.arms;
    const size_t stride = self->relevant + 1;
    const float *x = row->shared_room;
    pa_rng rng = draw_user(dataset, round, row);
    const double common = self->shared_effect * term(self, round, arms * stride + 1, x);
    for (size_t arm = 0; arm < arms; arm++)
        row->mean_room[arm] = common + self->arm_effect * normal_at(self, round, arm * stride) +
                              self->context_effect * term(self, round, arm * stride + 1, x);
    pay(self, round, &rng, row);
}

/* The oldest item on offer comes first. */
static void read_offer(const pullarm_dataset *dataset, size_t round, pa_row *row) {
    const regime *self = dataset->state;
    const size_t width = dataset->shape.shared_width;
    const size_t oldest = round / self->turnover;
    const float *x = row->shared_room;
    pa_rng rng = draw_user(dataset, round, row);
    const float *items = row->context.per_arm.values = self->items + oldest * width;
    row->context.arm_ids = self->ids + oldest;
    const double common = self->shared_effect * term(self, round, width * (width + 1) + 1, x);
    for (size_t arm = 0; arm < dataset->shape.arms; arm++)
        row->mean_room[arm] = common;
    for (size_t j = 0; j < width; j++) {
        const size_t first = j * (width + 1);
        const double taste = self->arm_effect * self->normals[first] +
                             self->context_effect * term(self, round, first + 1, x);
        for (size_t arm = 0; arm < dataset->shape.arms; arm++)
            row->mean_room[arm] += taste * items[arm * width + j] / sqrt((double)width);
    }
    pay(self, round, &rng, row);
}

/* clang-format off */
#define SIZES(arms, fewest_features, features) \
    {"num_arms", PULLARM_INTEGER, arms, "[1, 1000000]", "arms on offer"}, \
    {"n_features", PULLARM_INTEGER, features, "[" fewest_features ", 1000000]", \
     "standard normal features"}
#define EFFECTS(arm, context) \
    {"arm_effect", PULLARM_REAL, arm, "[0, 100]", "deviation of the score between arms"}, \
    {"context_effect", PULLARM_REAL, context, "[0, 100]", \
     "deviation of the part of the score that depends on both the arm and the features"}, \
    {"shared_effect", PULLARM_REAL, "0.0", "[0, 100]", \
     "deviation of the part that depends on the features alone"}
#define RATE(rate) {"rate", PULLARM_REAL, rate, "(0, 1)", "chance of a success at a score of 0"}
/* clang-format on */

static const pullarm_option family[] = {
    {"relevant", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, 1000000]",
     "how many of the shared features matter; null for all"},
    {"correlation", PULLARM_REAL, "0.0", "[0, 1]", "of any two shared features"},
    PA_DATASET_LENGTH_OPTION("num_samples", "10000"),
    PA_DATASET_SEED_OPTION,
    {0},
};

static const pullarm_option clicks_options[] = {
    SIZES("10", "0", "10"), RATE("0.05"), EFFECTS("0.3", "0.5"), {0}};

static const pullarm_option amounts_options[] = {
    SIZES("10", "0", "10"),
    EFFECTS("0.1", "0.15"),
    {"noise_std", PULLARM_REAL, "1.0", "[0, 1e15]", "deviation of a reward about the score"},
    {"outlier", PULLARM_REAL | PULLARM_NULL, "null", "[-1e30, 1e30]",
     "a mistyped reward that one round pays; null for none"},
    {"outlier_round", PULLARM_INTEGER, "500", "[1, inf)", "that round"},
    {0},
};

static const pullarm_option revenue_options[] = {
    SIZES("10", "0", "10"),
    RATE("0.1"),
    EFFECTS("0.3", "0.5"),
    {"order_mean", PULLARM_REAL, "50.0", "(0, 1e9]", "mean of a purchase, which is log-normal"},
    {"order_spread", PULLARM_REAL, "1.5", "[0, 4]", "deviation of its logarithm"},
    {0},
};

static const pullarm_option drift_options[] = {
    SIZES("5", "0", "5"),
    RATE("0.2"),
    EFFECTS("0.5", "1.0"),
    {"period", PULLARM_INTEGER, "5000", "[1, inf)", "rounds after which every weight is new"},
    {"change", PULLARM_STRING, "gradual", "gradual|abrupt",
     "whether weights move all the time, or jump when a period ends"},
    {0},
};

static const pullarm_option catalogue_options[] = {
    SIZES("20", "1", "5"),
    RATE("0.05"),
    EFFECTS("0.4", "0.6"),
    {"turnover", PULLARM_INTEGER, "50", "[1, inf)",
     "rounds after which a new item takes the place of the oldest"},
    {0},
};

#define REGIME(name, summary, read_function)                                                       \
    const pa_dataset_type pa_dataset_##name = {                                                    \
        .component = {#name, summary, name##_options, family},                                     \
        .state_size = sizeof(regime),                                                              \
        .length_option = "num_samples",                                                            \
        .in_time_order = true,                                                                     \
        .open = open_##name,                                                                       \
        .release = release,                                                                        \
        .read = read_function,                                                                     \
    }

REGIME(clicks, "rare rewards of 1, with log odds linear in the features: drawn", read_visit);
REGIME(amounts, "linear rewards under heavy noise, and a mistyped one: drawn", read_visit);
REGIME(revenue, "rare purchases of heavy-tailed size: drawn", read_visit);
REGIME(drift, "clicks whose weights change over time: drawn", read_visit);
REGIME(catalogue, "clicks on items that have features, and come and go: drawn", read_offer);
