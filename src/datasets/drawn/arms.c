/* Multi-armed bandits: no features, and a fixed mean for each arm.
 *
 * The arms of one round share one draw of luck. A policy that plays one arm cannot tell, and the
 * best reward of a round is then the best arm's, so regret is measured against that arm and not
 * against whichever was lucky. */
#include "base/memory.h"
#include "base/random.h"
#include "datasets/dataset.h"

enum { DEFAULT_ARMS = 10 };

typedef struct arms {
    pa_rng rows;
    double sigma;
    double *means;
} arms;

static pullarm_status open_arms(pullarm_dataset *dataset) {
    arms *self = dataset->state;
    const pullarm_value *options = dataset->options;
    const pullarm_value *given = pa_has(options, "means") ? pa_member(options, "means") : NULL;
    const size_t asked = pa_get_size(options, "num_arms");
    const size_t count = given ? given->count : asked ? asked : DEFAULT_ARMS;
    if (count == 0 || (asked && asked != count))
        return PA_INVALID("%s: means lists %zu arms, but %zu are needed",
                          dataset->type->component.name, count, PA_MAX(asked, 1));
    const uint64_t seed = pa_get_integer(options, "seed");
    pa_rng rng = pa_rng_from(seed, "arm means");
    PA_TRY(PA_ALLOC(self->means, count));
    for (size_t arm = 0; arm < count; arm++)
        self->means[arm] = given ? pullarm_value_real(given->items[arm]) : pa_rng_uniform(&rng);
    self->rows = pa_rng_from(seed, "arm luck");
    dataset->shape = (pa_shape){.arms = count};
    dataset->rows = pa_get_size(options, "num_samples");
    return pullarm_value_parse("{}", &dataset->policy_defaults);
}

static pullarm_status open_gaussian(pullarm_dataset *dataset, const pullarm_observer *observer) {
    (void)observer;
    PA_TRY(open_arms(dataset));
    const pullarm_value *sigma = pa_member(dataset->options, "sigma");
    ((arms *)dataset->state)->sigma = pullarm_value_real(sigma);
    return pullarm_value_set_value(dataset->policy_defaults, "noise_std", sigma);
}

static pullarm_status open_bernoulli(pullarm_dataset *dataset, const pullarm_observer *observer) {
    (void)observer;
    PA_TRY(open_arms(dataset));
    /* No chance of success makes it larger. */
    PA_TRY(pullarm_value_set(dataset->policy_defaults, "noise_std", "0.5"));
    return pullarm_value_set(dataset->policy_defaults, "likelihood", "bernoulli");
}

static void release(void *state) { free(((arms *)state)->means); }

static void read_gaussian(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const arms *self = dataset->state;
    pa_rng rng = pa_rng_at(self->rows, index);
    const double luck = self->sigma * pa_rng_normal(&rng);
    for (size_t arm = 0; arm < dataset->shape.arms; arm++)
        row->reward_room[arm] = self->means[arm] + luck;
}

static void read_bernoulli(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const arms *self = dataset->state;
    pa_rng rng = pa_rng_at(self->rows, index);
    const double luck = pa_rng_uniform(&rng);
    for (size_t arm = 0; arm < dataset->shape.arms; arm++)
        row->reward_room[arm] = luck < self->means[arm];
}

static const pullarm_option family[] = {
    {"num_arms", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 16777216]",
     "arms; null is 10, or as many as there are means"},
    PA_DATASET_LENGTH_OPTION("num_samples", "10000"),
    PA_DATASET_SEED_OPTION,
    {0},
};

static const pullarm_option gaussian_options[] = {
    {"means", PULLARM_LIST | PULLARM_NULL, "null", "[-1e15, 1e15]",
     "each arm's mean; null draws them from U(0, 1)"},
    {"sigma", PULLARM_REAL, "0.3", "[0, 1e15]", "standard deviation of a reward"},
    {0},
};

static const pullarm_option bernoulli_options[] = {
    {"means", PULLARM_LIST | PULLARM_NULL, "null", "[0, 1]",
     "each arm's chance of paying 1; null draws them from U(0, 1)"},
    {0},
};

const pa_dataset_type pa_dataset_gaussian_arms = {
    .component = {"gaussian_arms", "arms that pay their mean plus noise: drawn, no features",
                  gaussian_options, family},
    .state_size = sizeof(arms),
    .length_option = "num_samples",
    .open = open_gaussian,
    .release = release,
    .read = read_gaussian,
};

const pa_dataset_type pa_dataset_bernoulli_arms = {
    .component = {"bernoulli_arms", "arms that pay 0 or 1: drawn, no features", bernoulli_options,
                  family},
    .state_size = sizeof(arms),
    .length_option = "num_samples",
    .open = open_bernoulli,
    .release = release,
    .read = read_bernoulli,
};
