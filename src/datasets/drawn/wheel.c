/* The wheel of Riquelme, Tucker and Snoek (2018), a test of exploration. A context is a point of
 * the unit disc. Arm 4 always pays a medium reward and the others a small one, except that beyond
 * the radius delta the arm of the point's quadrant pays a large one. */
#include "base/random.h"
#include "datasets/dataset.h"

enum { ARMS = 5, SAFE_ARM = 4 };

typedef struct payout {
    double mean, deviation;
} payout;

typedef struct wheel {
    pa_rng rows;
    double delta;
    payout small, medium, large;
} wheel;

static pullarm_status open_wheel(pullarm_dataset *dataset, const pullarm_observer *observer) {
    (void)observer;
    const pullarm_value *options = dataset->options;
    *(wheel *)dataset->state = (wheel){
        .rows = pa_rng_from(pa_get_integer(options, "seed"), "wheel"),
        .delta = pa_get_real(options, "delta"),
        .small = {pa_get_real(options, "mu_small"), pa_get_real(options, "std_small")},
        .medium = {pa_get_real(options, "mu_medium"), pa_get_real(options, "std_medium")},
        .large = {pa_get_real(options, "mu_large"), pa_get_real(options, "std_large")},
    };
    dataset->shape = (pa_shape){.shared_width = 2, .arms = ARMS};
    dataset->rows = pa_get_size(options, "num_samples");
    return PULLARM_OK;
}

static void read_point(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const wheel *self = dataset->state;
    pa_rng rng = pa_rng_at(self->rows, index);
    float *point = row->shared_room;
    double squared;
    do {
        point[0] = (float)(2 * pa_rng_uniform(&rng) - 1);
        point[1] = (float)(2 * pa_rng_uniform(&rng) - 1);
        squared = (double)point[0] * point[0] + (double)point[1] * point[1];
    } while (squared > 1);
    const int rich =
        squared > self->delta * self->delta ? 2 * (point[0] <= 0) + (point[1] <= 0) : -1;
    for (int arm = 0; arm < ARMS; arm++) {
        const payout *pays = arm == SAFE_ARM ? &self->medium
                             : arm == rich   ? &self->large
                                             : &self->small;
        row->reward_room[arm] = pays->mean + pays->deviation * pa_rng_normal(&rng);
    }
}

static const pullarm_option options[] = {
    PA_DATASET_LENGTH_OPTION("num_samples", "10000"),
    {"delta", PULLARM_REAL, "0.9", "[0, 1]", "radius beyond which one arm pays the large reward"},
    {"mu_small", PULLARM_REAL, "1.0", "[-1e15, 1e15]", "mean of the small reward"},
    {"std_small", PULLARM_REAL, "0.01", "[0, 1e15]", "standard deviation of the small reward"},
    {"mu_medium", PULLARM_REAL, "1.2", "[-1e15, 1e15]", "mean of the medium reward"},
    {"std_medium", PULLARM_REAL, "0.01", "[0, 1e15]", "standard deviation of the medium reward"},
    {"mu_large", PULLARM_REAL, "50.0", "[-1e15, 1e15]", "mean of the large reward"},
    {"std_large", PULLARM_REAL, "0.01", "[0, 1e15]", "standard deviation of the large reward"},
    PA_DATASET_SEED_OPTION,
    {0},
};

static const char *const feature_names[] = {"x", "y"};

const pa_dataset_type pa_dataset_wheel = {
    .component = {"wheel", "a rare large reward at the rim of a disc: drawn, 2 features, 5 arms",
                  options, NULL},
    .state_size = sizeof(wheel),
    .length_option = "num_samples",
    .open = open_wheel,
    .read = read_point,
    .feature_names = feature_names,
};
