/* The steps of a pass over the engine's own network: they minimise squared error, with an Adam that
 * starts afresh. */
#include "bandit/policies/neural.h"
#include "base/memory.h"
#include "models/network/fold.h"

#include <string.h>

enum { MOST_LOSSES = 1 << 16 };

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

pullarm_status pa_neural_overflowed(const pa_neural *self) {
    return pa_diverged(self->name, self->options, "its numbers are not finite");
}

typedef struct adam_pass {
    pa_neural *neural;
    size_t first; /* of the entries that the pass sees */
    pa_adam_settings settings;
} adam_pass;

static pullarm_status step(void *user, pullarm_minibatch *batch) {
    adam_pass *pass = user;
    pa_neural *self = pass->neural;
    PA_TRY(pa_neural_load(self, pass->first, batch->picks, batch->rows, &self->training_tape));
    pa_network folded = pa_fold(&self->network);
    pa_network_forward(&folded, &self->training_tape);
    batch->loss = compare(self, pass->first, batch->picks, batch->rows);
    pa_network_backward(&folded, &self->training_tape);
    pa_unfold_gradient(&self->network);
    pool_bias_gradients(&self->network);
    pass->settings.rate = batch->rate;
    if (!pa_adam_step(&self->adam, &self->network, &pass->settings))
        return pa_neural_overflowed(self);
    batch->dead = has_silent_layer(&self->network, &self->training_tape);
    return log_loss(&self->losses, self->counts.steps, self->counts.updates - 1, batch->loss);
}

static pullarm_status extend_order(pa_neural *self, size_t count) {
    const size_t before = self->order_capacity;
    PA_TRY(PA_RESERVE(self->order, self->order_capacity, count));
    for (size_t i = before; i < self->order_capacity; i++)
        self->order[i] = (uint32_t)i;
    return PULLARM_OK;
}

pullarm_status pa_neural_train(pa_neural *self) {
    const pullarm_value *options = self->options;
    const size_t visible = PA_MIN(pa_replay_count(&self->replay), self->window);
    PA_TRY(extend_order(self, visible));
    if (self->initial) {
        memcpy(self->network.parameters, self->initial, self->network.size * sizeof(float));
        self->network.changed = true;
    }
    pa_adam_restart(&self->adam, &self->network);
    adam_pass steps = {self,
                       pa_replay_count(&self->replay) - visible,
                       {.weight_decay = pa_get_real(options, "weight_decay"),
                        .clip = pa_get_real(options, "gradient_clip_val")}};
    const pa_pass pass = {self->name, options, self->seed, &self->counts, step, &steps};
    return pa_pass_run(&pass, self->order, visible);
}
