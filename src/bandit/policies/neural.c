/* A neural policy's life, and the ways into its network. Training is in neural_training.c. */
#include "bandit/policies/neural.h"

#include "base/memory.h"
#include "models/network/fold.h"

#include <string.h>

const pullarm_option pa_neural_options[] = {
    {"network", PULLARM_STRING | PULLARM_LIST, "small_mlp",
     "none|linear|tiny_mlp|small_mlp|large_mlp|deep_mlp|[1, 16777216]",
     "a named network, or the widths of its hidden layers"},
    {"layers", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "a network with its starting weights, in place of `network`: {weight, bias, relu} for each"},
    {"learning_rate", PULLARM_REAL, "0.001", "(0, 1e30]", "Adam's step size"},
    {"learning_rate_decay", PULLARM_REAL, "1.0", "[0, 1e30]",
     "multiplies the rate once in every learning_rate_scheduler_step_size passes"},
    {"learning_rate_scheduler_step_size", PULLARM_INTEGER, "1", "[1, inf)",
     "passes between two decays of the rate"},
    {"train_batch_size", PULLARM_INTEGER, "32", "[1, inf)", "entries in a minibatch"},
    {"max_steps", PULLARM_INTEGER | PULLARM_NULL, "-1", "[-1, inf)",
     "most minibatches in a pass; -1 for no limit"},
    {"gradient_clip_val", PULLARM_REAL | PULLARM_NULL, "null", "[0, inf)",
     "greatest length of a minibatch's gradient; null or 0 for no limit"},
    {"early_stop_threshold", PULLARM_REAL | PULLARM_NULL, "0.001", "[0, inf)",
     "a minibatch's loss at or below this ends the pass"},
    {"initial_train_steps", PULLARM_INTEGER, "1024", "[0, inf)",
     "every update runs a pass until this many samples have come"},
    {"warm_start", PULLARM_BOOL, "true", NULL, "false starts each pass from the first weights"},
    {"data_strategy", PULLARM_STRING, "all", "all|sliding_window",
     "which of the buffer's entries a pass sees"},
    {"window_size", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, inf)",
     "newest entries in the sliding window; null takes train_batch_size"},
    {"max_buffer_size", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, inf)",
     "the oldest entries leave beyond this; null keeps all"},
    {0},
};

static pullarm_status init_model(pa_neural *self) {
    PA_TRY(pa_neural_build(self));
    pa_tape_init(&self->tape, &self->network);
    const pa_network folded = pa_fold(&self->network);
    pa_tape_init(&self->training_tape, &folded);
    if (!pa_get_bool(self->options, "warm_start")) {
        PA_TRY(PA_ALLOC(self->initial, self->network.size));
        memcpy(self->initial, self->network.parameters, self->network.size * sizeof(float));
    }
    return pa_adam_init(&self->adam, &self->network);
}

/* An option that is null for "no limit". */
static size_t limit_of(const pullarm_value *options, const char *name) {
    return pa_has(options, name) ? pa_get_size(options, name) : SIZE_MAX;
}

static size_t window_of(const pullarm_value *options) {
    if (!pa_is(options, "data_strategy", "sliding_window"))
        return SIZE_MAX;
    return pa_get_size(options,
                       pa_has(options, "window_size") ? "window_size" : "train_batch_size");
}

pullarm_status pa_neural_init(pa_neural *self, const pa_policy_setup *setup, bool embeds,
                              bool heads) {
    const pullarm_value *options = setup->options;
    *self = (pa_neural){
        .name = setup->component->name,
        .options = options,
        .seed = setup->seed,
        .coding = setup->shape.per_arm_width ? PA_ARM_ROWS
                  : heads                    ? PA_ARM_HEADS
                                             : PA_ARM_BLOCKS,
        .embeds = embeds,
        .arms = setup->shape.arms,
        .width = pa_shape_width(&setup->shape),
        .window = window_of(options),
        .initial_samples = pa_get_size(options, "initial_train_steps"),
        .samples_between = limit_of(options, "min_samples_required_for_training"),
    };
    /* Only the head on an embedding has a use for entries behind the window. */
    const size_t useful = embeds ? UINT32_MAX : PA_MIN(self->window, UINT32_MAX);
    self->replay.limit = PA_MIN(limit_of(options, "max_buffer_size"), useful);
    PA_TRY(pa_joiner_init(&self->joiner, &setup->shape));
    return init_model(self);
}

void pa_neural_free(pa_neural *self) {
    pa_joiner_free(&self->joiner);
    pa_network_free(&self->network);
    pa_adam_free(&self->adam);
    pa_tape_free(&self->tape);
    pa_tape_free(&self->training_tape);
    pa_replay_free(&self->replay);
    PA_FREE_ALL(self->initial, self->order, self->losses.entries);
}

void pa_neural_transfer(pa_neural *self, pa_store *store) {
    PA_STORE(store, self->counts);
    pa_network_transfer(&self->network, store);
    if (self->initial)
        pa_network_transfer_array(&self->network, self->initial, store);
    pa_replay_transfer(&self->replay, self->width, self->coding == PA_ARM_ROWS ? 1 : self->arms,
                       store);
}

static pullarm_status copy_out(const void *from, size_t length, double **numbers, size_t *count) {
    *count = length;
    PA_TRY(PA_ALLOC(*numbers, length));
    if (length)
        memcpy(*numbers, from, length * sizeof **numbers);
    return PULLARM_OK;
}

pullarm_status pa_neural_export(const pa_neural *self, const float *padded, double **numbers,
                                size_t *count) {
    *count = pa_network_count(&self->network);
    PA_TRY(PA_ALLOC(*numbers, *count));
    pa_network_export(&self->network, padded, *numbers);
    return PULLARM_OK;
}

pullarm_status pa_neural_inspect(pa_neural *self, const char *part, double **numbers,
                                 size_t *count) {
    if (strcmp(part, "parameters") == 0)
        return pa_neural_export(self, self->network.parameters, numbers, count);
    if (strcmp(part, "losses") == 0)
        return copy_out(self->losses.entries, 3 * self->losses.count, numbers, count);
    if (strcmp(part, "schedule") != 0)
        return PULLARM_OK;
    const double schedule[] = {(double)self->counts.samples, (double)self->counts.fresh_samples,
                               (double)self->counts.passes, (double)self->counts.steps,
                               (double)pa_replay_count(&self->replay)};
    return copy_out(schedule, PA_COUNT(schedule), numbers, count);
}

pullarm_status pa_neural_widen(const pa_neural *self, size_t arms, pa_neural *wider) {
    *wider = (pa_neural){.options = self->options,
                         .seed = self->seed,
                         .coding = self->coding,
                         .embeds = self->embeds,
                         .arms = arms,
                         .width = self->width};
    PA_TRY(init_model(wider));
    pa_network_widen(&self->network, self->network.parameters, &wider->network,
                     wider->network.parameters);
    if (self->initial)
        pa_network_widen(&self->network, self->initial, &wider->network, wider->initial);
    return PULLARM_OK;
}

static void copy_model(pa_neural *to, const pa_neural *from) {
    to->arms = from->arms;
    to->network = from->network;
    to->adam = from->adam;
    to->tape = from->tape;
    to->training_tape = from->training_tape;
    to->initial = from->initial;
}

void pa_neural_swap_models(pa_neural *self, pa_neural *wider) {
    const pa_neural before = *self;
    copy_model(self, wider);
    copy_model(wider, &before);
}

/* Starts a tape for rows with about this many features that are not zero. */
static void clear_tape(pa_tape *tape, double fill) {
    pa_tape_clear(tape, 3 * fill <= (double)tape->width);
}

static pullarm_status add_row(const pa_neural *self, pa_tape *tape, pa_vector x, size_t arm) {
    return pa_tape_add(tape, x, self->coding == PA_ARM_BLOCKS ? arm * self->width : 0);
}

pullarm_status pa_neural_forward_one(pa_neural *self, const pa_observation *observation) {
    const pa_vector x = pa_join(&self->joiner, observation->shared, observation->row);
    clear_tape(&self->tape, (double)x.count);
    PA_TRY(add_row(self, &self->tape, x, observation->arm));
    pa_network_forward(&self->network, &self->tape);
    return PULLARM_OK;
}

pullarm_status pa_neural_forward_arms(pa_neural *self, const pa_context *context, size_t first,
                                      size_t count) {
    for (size_t arm = first; arm < first + count; arm++) {
        const pa_vector x =
            pa_join(&self->joiner, context->shared, pa_matrix_row(&context->per_arm, arm));
        if (arm == first)
            clear_tape(&self->tape, (double)x.count);
        PA_TRY(add_row(self, &self->tape, x, pa_arm_id(context, arm)));
    }
    pa_network_forward(&self->network, &self->tape);
    return PULLARM_OK;
}

pullarm_status pa_neural_load(const pa_neural *self, size_t first, const uint32_t *picks,
                              size_t count, pa_tape *tape) {
    clear_tape(tape, pa_replay_fill(&self->replay));
    for (size_t i = 0; i < count; i++) {
        const size_t entry = first + (picks ? picks[i] : i);
        PA_TRY(add_row(self, tape, pa_replay_features(&self->replay, entry),
                       pa_replay_outcome(&self->replay, entry)->arm));
    }
    return PULLARM_OK;
}

pullarm_status pa_neural_remember(pa_neural *self, const pa_observation *seen) {
    const pa_outcome outcome = {self->coding == PA_ARM_ROWS ? 0 : seen->arm, seen->reward,
                                seen->weight};
    PA_TRY(pa_replay_add(&self->replay, pa_join(&self->joiner, seen->shared, seen->row), outcome));
    self->deferred = seen->defer_training;
    self->counts.observations++;
    self->counts.weight += seen->weight;
    self->counts.fair_loss = PA_MAX(self->counts.fair_loss, seen->reward * seen->reward);
    return PULLARM_OK;
}
