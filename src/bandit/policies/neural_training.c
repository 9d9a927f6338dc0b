/* When a neural policy's network is trained, and how: a pass goes once through the shuffled buffer,
 * minimising squared error with an Adam that starts afresh. */
#include "bandit/policies/neural.h"
#include "base/memory.h"
#include "models/network/fold.h"

#include <math.h>
#include <string.h>

enum { MOST_LOSSES = 1 << 16 };

/* One outlier can make a step look ill, but not this many in a row. */
enum { MOST_ILL_STEPS = 1000 };
#define WILD_FACTOR 1e4

bool pa_neural_count_update(pa_neural *self, size_t contexts) {
    self->counts.updates++;
    self->counts.samples += contexts;
    self->counts.fresh_samples += contexts;
    return !self->deferred && (self->counts.samples <= self->initial_samples ||
                               self->counts.fresh_samples >= self->samples_between);
}

static pullarm_status log_loss(pa_loss_log *log, uint64_t step, uint64_t update, double loss) {
    if (log->count == MOST_LOSSES) {
        log->count /= 2;
        for (size_t i = 0; i < log->count; i++)
            log->entries[i] = log->entries[2 * i];
        log->thinned++;
    }
    if (log->offered++ % (UINT64_C(1) << log->thinned))
        return PULLARM_OK;
    PA_TRY(PA_RESERVE(log->entries, log->capacity, log->count + 1));
    log->entries[log->count++] = (struct pa_loss){(double)step, (double)update, loss};
    return PULLARM_OK;
}

/* Fills in the tape's errors, and returns the loss. */
static double compare(pa_neural *self, size_t first, const uint32_t *picks, size_t rows) {
    const pa_network *network = &self->network;
    const float common_bias = network->parameters[network->layers[network->depth - 1].biases];
    const double scale = (double)self->counts.observations / self->counts.weight / (double)rows;
    double loss = 0;
    for (size_t row = 0; row < rows; row++) {
        const pa_outcome *outcome = pa_replay_outcome(&self->replay, first + picks[row]);
        const size_t head = self->coding == PA_ARM_HEADS ? outcome->arm : 0;
        const double error = pa_tape_outputs(&self->training_tape, row)[head] +
                             (head ? common_bias : 0) - outcome->reward;
        loss += scale * outcome->weight * error * error;
        pa_tape_errors(&self->training_tape, row)[head] =
            (float)(2 * scale * outcome->weight * error);
    }
    return loss;
}

static void pool_bias_gradients(pa_network *network) {
    const pa_layer *last = &network->layers[network->depth - 1];
    float *biases = network->gradient + last->biases;
    for (size_t head = 1; head < last->outputs; head++) {
        biases[0] += biases[head];
        biases[head] = 0;
    }
}

/* Whether some ReLU layer gave nothing but zeros, so that the inputs made no difference. */
static bool has_silent_layer(const pa_network *network, const pa_tape *tape) {
    for (size_t l = 0; l < tape->depth; l++) {
        const float *value = pa_tape_values(tape, l, 0);
        const float *end = pa_tape_values(tape, l, tape->rows);
        while (value < end && *value == 0)
            value++;
        if (value == end && network->layers[l].leak == PA_RELU)
            return true;
    }
    return false;
}

static pullarm_status diverged(const pa_neural *self, const char *sign) {
    return PA_FAIL(PULLARM_FAILED,
                   "%s: the network has diverged: %s. Lower learning_rate (now %g), or if features "
                   "or rewards are very large, shrink them (scale=standard does it for features)",
                   self->name, sign, pa_get_real(self->options, "learning_rate"));
}

pullarm_status pa_neural_overflowed(const pa_neural *self) {
    return diverged(self, "its numbers are not finite");
}

/* Adam's steps are bounded, so too high a rate seldom overflows. It leaves a network whose outputs
 * are wild, or one that is dead and gives every arm the same score. */
static pullarm_status check_health(pa_neural *self, double loss) {
    if (self->counts.steps == 0)
        self->counts.fair_loss = fmax(self->counts.fair_loss, loss);
    const bool wild = loss > WILD_FACTOR * fmax(self->counts.fair_loss, 1);
    const bool ill = wild || has_silent_layer(&self->network, &self->training_tape);
    self->counts.ill_steps = ill ? self->counts.ill_steps + 1 : 0;
    if (self->counts.ill_steps < MOST_ILL_STEPS)
        return PULLARM_OK;
    return diverged(self, wild ? "its loss stays far above where it began"
                               : "all units of a layer are dead, so every context looks the same");
}

static pullarm_status step(pa_neural *self, const pa_adam_settings *settings, size_t first,
                           const uint32_t *picks, size_t rows, double *loss) {
    PA_TRY(pa_neural_load(self, first, picks, rows, &self->training_tape));
    pa_network folded = pa_fold(&self->network);
    pa_network_forward(&folded, &self->training_tape);
    *loss = compare(self, first, picks, rows);
    pa_network_backward(&folded, &self->training_tape);
    pa_unfold_gradient(&self->network);
    pool_bias_gradients(&self->network);
    if (!pa_adam_step(&self->adam, &self->network, settings))
        return pa_neural_overflowed(self);
    PA_TRY(check_health(self, *loss));
    return log_loss(&self->losses, self->counts.steps++, self->counts.updates - 1, *loss);
}

static pa_adam_settings settings_of_pass(const pullarm_value *options, uint64_t pass) {
    const uint64_t decays = pass / pa_get_size(options, "learning_rate_scheduler_step_size");
    return (pa_adam_settings){
        .rate = pa_get_real(options, "learning_rate") *
                pow(pa_get_real(options, "learning_rate_decay"), (double)decays),
        .weight_decay = pa_get_real(options, "weight_decay"),
        .clip = pa_get_real(options, "gradient_clip_val"),
    };
}

static pullarm_status extend_order(pa_neural *self, size_t count) {
    const size_t before = self->order_capacity;
    PA_TRY(PA_RESERVE(self->order, self->order_capacity, count));
    for (size_t i = before; i < self->order_capacity; i++)
        self->order[i] = (uint32_t)i;
    return PULLARM_OK;
}

/* Undoes a shuffle of the first `used` places, so a short pass over a long buffer stays short. */
static void restore_order(uint32_t *order, size_t used) {
    for (uint32_t i = 0; i < used; i++) {
        if (order[i] >= used)
            order[order[i]] = order[i];
        order[i] = i;
    }
}

pullarm_status pa_neural_train(pa_neural *self) {
    const pullarm_value *options = self->options;
    const size_t visible = PA_MIN(pa_replay_count(&self->replay), self->window);
    const size_t first = pa_replay_count(&self->replay) - visible;
    PA_TRY(extend_order(self, visible));
    if (self->initial) {
        memcpy(self->network.parameters, self->initial, self->network.size * sizeof(float));
        self->network.changed = true;
    }
    pa_adam_restart(&self->adam, &self->network);
    const pa_adam_settings settings = settings_of_pass(options, self->counts.passes);
    pa_rng rng = pa_rng_at(pa_rng_from(self->seed, "minibatches"), self->counts.passes++);
    self->counts.fresh_samples = 0;

    const size_t batch = pa_get_size(options, "train_batch_size");
    const size_t most = pa_has(options, "max_steps") ? pa_get_size(options, "max_steps") : SIZE_MAX;
    const double enough =
        pa_has(options, "early_stop_threshold") ? pa_get_real(options, "early_stop_threshold") : -1;
    pullarm_status status = PULLARM_OK;
    double loss = INFINITY;
    size_t used = 0;
    while (!status && used < visible && self->adam.steps < most && loss > enough) {
        const size_t rows = PA_MIN(batch, visible - used);
        pa_rng_shuffle(&rng, self->order + used, visible - used, rows);
        status = step(self, &settings, first, self->order + used, rows, &loss);
        used += rows;
    }
    restore_order(self->order, used);
    return status;
}
