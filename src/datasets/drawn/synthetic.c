/* Five two-armed problems that differ in the shape of their boundary. With x ~ N(0, I), one
 * w ~ N(0, I) and noise e, arm 1 pays where w·φ(x) + e > 0 and arm 0 elsewhere. Policies see x.
 *
 * Every φ starts with 1 and x. They continue with nothing (linear), x² (quadratic), x² and x³
 * (cubic), sin 5x (sin), or xᵢxⱼ for i ≤ j (linear_comb). */
#include "base/memory.h"
#include "base/random.h"
#include "datasets/dataset.h"
#include "pullarm/private.h"

#include <math.h>

typedef enum feature_basis { LINEAR, QUADRATIC, CUBIC, SINE, PAIRS } feature_basis;

typedef struct synthetic {
    feature_basis kind;
    pa_rng rows;
    double noise;
    double *weights; /* one for each entry of φ */
} synthetic;

static size_t basis_size(feature_basis kind, size_t width) {
    const size_t further[] = {[LINEAR] = 0,
                              [QUADRATIC] = width,
                              [CUBIC] = 2 * width,
                              [SINE] = width,
                              [PAIRS] = width * (width + 1) / 2};
    return 1 + width + further[kind];
}

void pullarm_synthetic_weights(uint64_t seed, size_t count, double *weights) {
    pa_rng rng = pa_rng_from(seed, "synthetic weights");
    for (size_t i = 0; i < count; i++)
        weights[i] = pa_rng_normal(&rng);
}

static pullarm_status open_synthetic(pullarm_dataset *dataset, feature_basis kind) {
    synthetic *self = dataset->state;
    const uint64_t seed = pa_get_integer(dataset->options, "seed");
    const size_t width = pa_get_size(dataset->options, "n_features");
    const size_t size = basis_size(kind, width);
    *self = (synthetic){kind, pa_rng_from(seed, "synthetic rows"),
                        pa_get_real(dataset->options, "noise_std"), NULL};
    PA_TRY(pa_memory_check((double)size * sizeof *self->weights, "the weights of n_features"));
    PA_TRY(PA_ALLOC(self->weights, size));
    pullarm_synthetic_weights(seed, size, self->weights);
    dataset->shape = (pa_shape){.shared_width = width, .arms = 2};
    dataset->rows = pa_get_size(dataset->options, "num_samples");
    return PULLARM_OK;
}

static void release(void *state) { free(((synthetic *)state)->weights); }

/* w·φ(x) */
static double margin(const synthetic *self, const float *features, size_t width) {
    const double *w = self->weights;
    double sum = *w++;
    for (size_t i = 0; i < width; i++) {
        const double x = features[i];
        sum += *w++ * x;
        if (self->kind == QUADRATIC || self->kind == CUBIC)
            sum += *w++ * x * x;
        if (self->kind == CUBIC)
            sum += *w++ * x * x * x;
        if (self->kind == SINE)
            sum += *w++ * sin(5 * x);
        for (size_t j = i; self->kind == PAIRS && j < width; j++)
            sum += *w++ * x * features[j];
    }
    return sum;
}

static void read_point(const pullarm_dataset *dataset, size_t index, pa_row *row) {
    const synthetic *self = dataset->state;
    const size_t width = dataset->shape.shared_width;
    pa_rng rng = pa_rng_at(self->rows, index);
    for (size_t i = 0; i < width; i++)
        row->shared_room[i] = (float)pa_rng_normal(&rng);
    const double noise = self->noise * pa_rng_normal(&rng);
    pa_row_reward_label(row, margin(self, row->shared_room, width) + noise > 0);
}

static const pullarm_option options[] = {
    {"n_features", PULLARM_INTEGER, "2", "[1, 1000000]", "features in a row"},
    PA_DATASET_LENGTH_OPTION("num_samples", "10000"),
    {"noise_std", PULLARM_REAL, "0.1", "[0, 1e15]", "deviation of the noise at the boundary"},
    PA_DATASET_SEED_OPTION,
    {0},
};

#define SYNTHETIC(name, kind, boundary)                                                            \
    static pullarm_status open_##name(pullarm_dataset *dataset,                                    \
                                      const pullarm_observer *observer) {                          \
        (void)observer;                                                                            \
        return open_synthetic(dataset, kind);                                                      \
    }                                                                                              \
    const pa_dataset_type pa_dataset_##name = {                                                    \
        .component = {#name, boundary ": drawn, 2 arms", options, NULL},                           \
        .state_size = sizeof(synthetic),                                                           \
        .length_option = "num_samples",                                                            \
        .open = open_##name,                                                                       \
        .release = release,                                                                        \
        .read = read_point,                                                                        \
    }

SYNTHETIC(synthetic_linear, LINEAR, "a flat boundary");
SYNTHETIC(synthetic_quadratic, QUADRATIC, "a boundary with squares of the features");
SYNTHETIC(synthetic_cubic, CUBIC, "a boundary with their squares and cubes");
SYNTHETIC(synthetic_sin, SINE, "a boundary with their sines");
SYNTHETIC(synthetic_linear_comb, PAIRS, "a boundary with their products in pairs");
