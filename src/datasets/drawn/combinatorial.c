/* Arms that bring their own features, for choosing several at once. A hidden vector a and every
 * arm's x are uniform in the unit ball, and the arm pays a·x, (a·x)² or cos(π a·x), plus noise. */
#include "base/memory.h"
#include "base/random.h"
#include "base/stats.h"
#include "datasets/dataset.h"

#include <math.h>

typedef enum response { LINEAR, QUADRATIC, COSINE } response;

typedef struct combinatorial {
    response kind;
    pa_rng rows;
    double noise;
    float *hidden;
} combinatorial;

/* A Gaussian direction, at a radius whose width-th power is uniform. */
static void draw_from_ball(pa_rng *rng, float *point, size_t width) {
    double squares = 0;
    for (size_t i = 0; i < width; i++) {
        point[i] = (float)pa_rng_normal(rng);
        squares += (double)point[i] * point[i];
    }
    const double radius = pow(pa_rng_uniform(rng), 1 / (double)width);
    const float factor = squares > 0 ? (float)(radius / sqrt(squares)) : 0;
    for (size_t i = 0; i < width; i++)
        point[i] *= factor;
}

static pullarm_status open_combinatorial(pullarm_dataset *dataset,
                                         const pullarm_observer *observer) {
    (void)observer;
    combinatorial *self = dataset->state;
    const pullarm_value *options = dataset->options;
    const uint64_t seed = pa_get_integer(options, "seed");
    const size_t width = pa_get_size(options, "context_size");
    const size_t arms = pa_get_size(options, "num_actions");
    self->kind = pa_is(options, "function_type", "linear")      ? LINEAR
                 : pa_is(options, "function_type", "quadratic") ? QUADRATIC
                                                                : COSINE;
    self->rows = pa_rng_from(seed, "combinatorial rows");
    self->noise = pa_get_real(options, "noise_std");
    PA_TRY(pa_memory_check((double)arms * (double)width * sizeof(float),
                           "a row of num_actions by context_size"));
    PA_TRY(PA_ALLOC(self->hidden, width));
    pa_rng rng = pa_rng_from(seed, "combinatorial weights");
    draw_from_ball(&rng, self->hidden, width);
    dataset->shape = (pa_shape){.per_arm_width = width, .arms = arms};
    dataset->rows = pa_get_size(options, "n_samples");
    return PULLARM_OK;
}

static void release(void *state) { free(((combinatorial *)state)->hidden); }

static void read_arms(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const combinatorial *self = dataset->state;
    const size_t width = dataset->shape.per_arm_width;
    for (size_t arm = 0; arm < dataset->shape.arms; arm++) {
        pa_rng rng = pa_rng_at(pa_rng_at(self->rows, index), arm);
        float *x = row->per_arm_room + arm * width;
        draw_from_ball(&rng, x, width);
        double dot = 0;
        for (size_t i = 0; i < width; i++)
            dot += (double)self->hidden[i] * x[i];
        const double mean = self->kind == LINEAR      ? dot
                            : self->kind == QUADRATIC ? dot * dot
                                                      : cos(PA_PI * dot);
        row->reward_room[arm] = mean + self->noise * pa_rng_normal(&rng);
    }
}

static const pullarm_option options[] = {
    PA_DATASET_LENGTH_OPTION("n_samples", "2000"),
    {"num_actions", PULLARM_INTEGER, "20", "[1, 16777216]", "arms in a row"},
    {"context_size", PULLARM_INTEGER, "80", "[1, 67108864]", "features of each arm"},
    {"function_type", PULLARM_STRING, "linear", "linear|quadratic|cosine",
     "how the reward follows from the hidden projection"},
    {"noise_std", PULLARM_REAL, "0.0", "[0, 1e15]", "deviation of the noise on each reward"},
    PA_DATASET_SEED_OPTION,
    {0},
};

const pa_dataset_type pa_dataset_synthetic_combinatorial = {
    .component = {"synthetic_combinatorial", "arms with features of their own: drawn, 20 arms",
                  options, NULL},
    .state_size = sizeof(combinatorial),
    .length_option = "n_samples",
    .open = open_combinatorial,
    .release = release,
    .read = read_arms,
};
