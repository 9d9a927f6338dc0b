/* A small network that starts as the constant prediction, and leaves it only as far as held-out
 * rows approve. So it learns curved rewards from a large log, and next to nothing from forty
 * clicks.
 *
 * Rewards are mapped to [0, 1] and learned by logistic loss, which is least at their mean whatever
 * their distribution, and keeps predictions in range. Actions are learned by softmax. */
#include "offline/predictor.h"

#include "bandit/scaler.h"
#include "base/memory.h"
#include "models/network/adam.h"

#include <math.h>
#include <string.h>

enum {
    UNITS = 32,
    BATCH = 64,
    MAX_INPUTS = 4096, /* further columns share these, so a step's cost is bounded */
    MAX_HELD_OUT = 4096,
    MAX_CHECKS = 40,
    SETBACKS = 4 /* each halves the rate, and the last ends the training */
};

static const double first_rate = 0.02;
static const double least_gain = 1e-3; /* of the loss; a smaller one counts as a setback */
/* Of the uniform chance. No estimated propensity is less, which bounds the weights. */
static const double least_chance = 1e-3;

struct pa_predictor {
    pa_prediction what;
    size_t arms, slots, inputs; /* the slot's come last, if there are several */
    double least, span;         /* of the rewards */
    double usual_weight;
    float largest_input, largest_output; /* in deviations, and in log odds */
    pa_scaler shared, per_arm;
    bool sparse;
    float *zeros; /* what dense inputs of 0 scale to */
    pa_network network;
};

struct pa_predictor_room {
    pa_tape tape;
    float *values; /* one row of inputs */
    uint32_t *columns;
    double *chances;   /* [arms] */
    uint8_t *eligible; /* [arms] */
};

pullarm_status pa_predictor_room_create(const pa_predictor *predictor, pa_predictor_room **room) {
    PA_TRY(PA_ALLOC(*room, 1));
    pa_tape_init(&(*room)->tape, &predictor->network);
    PA_TRY(PA_ALLOC((*room)->values, predictor->inputs));
    PA_TRY(PA_ALLOC((*room)->columns, predictor->inputs));
    PA_TRY(PA_ALLOC((*room)->eligible, predictor->arms));
    return PA_ALLOC((*room)->chances, predictor->arms);
}

void pa_predictor_room_destroy(pa_predictor_room *room) {
    if (!room)
        return;
    pa_tape_free(&room->tape);
    PA_FREE_ALL(room->values, room->columns, room->chances, room->eligible, room);
}

/* Within ±limit. Written so, and with a limit that is not a constant, it needs no branch. */
static inline float capped(float x, float limit) {
    const float below = PA_MIN(x, limit);
    return PA_MAX(below, -limit);
}

static inline float scaled(const pa_predictor *self, const pa_scaler *scaler, size_t column,
                           float value) {
    return capped((float)((value - scaler->centres[column]) * scaler->factors[column]),
                  self->largest_input);
}

/* Writes one part of the inputs, and returns how many there are by now. Sparse inputs stay so: an
 * absent one is not centred. */
static inline size_t put_inputs(const pa_predictor *self, pa_predictor_room *room,
                                const pa_scaler *scaler, pa_vector x, size_t count) {
    const size_t offset = scaler == &self->shared ? 0 : self->shared.width;
    if (self->sparse) {
        for (size_t i = 0; i < x.count; i++, count++) {
            room->values[count] = scaled(self, scaler, pa_vector_column(x, i), x.values[i]);
            room->columns[count] = (uint32_t)(offset + pa_vector_column(x, i)) % MAX_INPUTS;
        }
        return count;
    }
    float *restrict values = room->values + offset;
    if (x.count == scaler->width) { /* a loop that vectorises */
        for (size_t j = 0; j < x.count; j++)
            values[j] = scaled(self, scaler, j, x.values[j]);
        return self->inputs;
    }
    memcpy(values, self->zeros + offset, scaler->width * sizeof *values);
    for (size_t i = 0; i < x.count; i++)
        values[pa_vector_column(x, i)] = scaled(self, scaler, pa_vector_column(x, i), x.values[i]);
    return self->inputs;
}

static size_t put_slot(const pa_predictor *self, pa_predictor_room *room, size_t slot,
                       size_t count) {
    const size_t first = self->inputs - self->slots;
    if (self->sparse) {
        room->values[count] = 1;
        room->columns[count] = (uint32_t)(first + slot) % MAX_INPUTS;
        return count + 1;
    }
    for (size_t each = 0; each < self->slots; each++)
        room->values[first + each] = each == slot ? 1.0F : 0.0F;
    return count;
}

/* Adds an event's row to the tape, or with per-arm rows, one for each arm that is `wanted`. If that
 * is NULL, it is the action. */
static inline pullarm_status show(const pa_predictor *self, pa_predictor_room *room,
                                  const pa_events *events, size_t index, const uint8_t *wanted) {
    const pa_event *event = &events->list[index];
    const pa_context context = pa_event_features(events, index);
    const size_t count = put_inputs(self, room, &self->shared, context.shared, 0);
    const size_t first = self->per_arm.width && wanted ? 0 : event->action;
    const size_t end = self->per_arm.width && wanted ? context.arms : first + 1;
    for (size_t arm = first; arm < end; arm++) {
        pa_vector inputs = {count, room->values, self->sparse ? room->columns : NULL};
        if (self->per_arm.width && wanted && !wanted[arm])
            continue;
        if (self->per_arm.width)
            inputs.count =
                put_inputs(self, room, &self->per_arm, pa_matrix_row(&context.per_arm, arm), count);
        if (self->slots > 1)
            inputs.count = put_slot(self, room, event->slot, inputs.count);
        PA_TRY(pa_tape_add(&room->tape, inputs, 0));
    }
    return PULLARM_OK;
}

/* e^-x is taken as a short series for e^(-x/32), squared five times. That is exact enough for a
 * model, and unlike expf it vectorises. */
static inline float logistic(float x, float limit) {
    const float y = capped(x, limit) / -32;
    float power = 1 + y * (1 + y * (1 / 2.0F + y * (1 / 6.0F + y * (1 / 24.0F))));
    for (int i = 0; i < 5; i++)
        power *= power;
    return 1 / (1 + power);
}

/* Of a row of the tape, into room->chances. */
static void softmax(pa_predictor_room *room, size_t row, const pa_events *events, size_t index) {
    const float *outputs = pa_tape_outputs(&room->tape, row);
    const pa_context context = pa_event_context(events, index, room->eligible);
    float top = -INFINITY;
    for (size_t arm = 0; arm < context.arms; arm++)
        top = pa_is_eligible(&context, arm) ? PA_MAX(top, outputs[arm]) : top;
    double total = 0;
    for (size_t arm = 0; arm < context.arms; arm++)
        total += room->chances[arm] = pa_is_eligible(&context, arm) ? expf(outputs[arm] - top) : 0;
    for (size_t arm = 0; arm < context.arms; arm++)
        room->chances[arm] /= total;
}

/* Writes the derivatives of an event's loss to its row of the tape, and returns the loss. */
static double blame(const pa_predictor *self, pa_predictor_room *room, const pa_events *events,
                    size_t index, size_t row) {
    const pa_event *event = &events->list[index];
    const double weight = event->weight / self->usual_weight;
    float *errors = pa_tape_errors(&room->tape, row);
    if (self->what == PA_PREDICT_REWARDS) {
        const size_t head = self->per_arm.width ? 0 : event->action;
        const double target = (event->reward - self->least) / self->span;
        const double error =
            logistic(pa_tape_outputs(&room->tape, row)[head], self->largest_output) - target;
        errors[head] = (float)(weight * error);
        return weight * error * error; /* what the variance of dr depends on */
    }
    softmax(room, row, events, index);
    for (size_t arm = 0; arm < self->arms; arm++)
        errors[arm] = (float)(weight * (room->chances[arm] - (arm == event->action)));
    return -weight * log(room->chances[event->action] + 1e-30);
}

typedef struct training {
    const pa_events *events;
    pa_selection held_out, rows;
    uint32_t *shuffled; /* holds both */
    pa_rng rng;
    pa_adam adam;
    pa_adam_settings settings;
    float *best;
    pa_predictor_room *room;
} training;

/* Sends the events forward, and adds their losses to *loss. */
static pullarm_status try_rows(const pa_predictor *self, const training *t, pa_selection rows,
                               double *loss) {
    pa_tape_clear(&t->room->tape, self->sparse);
    for (size_t i = 0; i < rows.count; i++)
        PA_TRY(show(self, t->room, t->events, rows.indices[i], NULL));
    pa_network_forward(&self->network, &t->room->tape);
    for (size_t i = 0; i < rows.count; i++)
        *loss += blame(self, t->room, t->events, rows.indices[i], i);
    return PULLARM_OK;
}

static pullarm_status held_out_loss(pa_predictor *self, const training *t, double *loss) {
    *loss = 0;
    for (size_t at = 0; at < t->held_out.count; at += BATCH) {
        const pa_selection part = {t->held_out.indices + at, PA_MIN(BATCH, t->held_out.count - at)};
        PA_TRY(try_rows(self, t, part, loss));
    }
    return PULLARM_OK;
}

static pullarm_status take_steps(pa_predictor *self, training *t, size_t steps) {
    for (size_t step = 0; step < steps; step++) {
        uint32_t batch[BATCH];
        double loss = 0;
        for (size_t i = 0; i < BATCH; i++)
            batch[i] = t->rows.indices[pa_rng_below(&t->rng, t->rows.count)];
        PA_TRY(try_rows(self, t, (pa_selection){batch, BATCH}, &loss));
        pa_network_backward(&self->network, &t->room->tape);
        pa_adam_step(&t->adam, &self->network, &t->settings);
    }
    return PULLARM_OK;
}

static pullarm_status train(pa_predictor *self, training *t) {
    pa_network *network = &self->network;
    const size_t bytes = network->size * sizeof *t->best;
    PA_TRY(PA_ALLOC(t->best, network->size));
    PA_TRY(pa_predictor_room_create(self, &t->room));
    PA_TRY(pa_adam_init(&t->adam, network));
    memcpy(t->best, network->parameters, bytes);
    double best_loss;
    PA_TRY(held_out_loss(self, t, &best_loss));
    const size_t steps = PA_MAX(16, PA_MIN(t->rows.count / BATCH, 256));
    for (size_t check = 0, setbacks = 0; check < MAX_CHECKS && setbacks < SETBACKS; check++) {
        double loss;
        PA_TRY(take_steps(self, t, steps));
        PA_TRY(held_out_loss(self, t, &loss));
        if (!(loss < (1 - least_gain) * best_loss)) {
            setbacks++;
            t->settings.rate /= 2;
        }
        if (loss < best_loss) {
            best_loss = loss;
            memcpy(t->best, network->parameters, bytes);
        } else {
            memcpy(network->parameters, t->best, bytes);
            network->changed = true;
        }
    }
    return PULLARM_OK;
}

static pullarm_status hold_out_and_train(pa_predictor *self, const pa_events *events,
                                         pa_selection rows, pa_rng rng) {
    const size_t held = PA_MIN(rows.count / 6, MAX_HELD_OUT);
    training t = {.events = events, .rng = rng, .settings = {.rate = first_rate}};
    PA_TRY(PA_ALLOC(t.shuffled, rows.count));
    memcpy(t.shuffled, rows.indices, rows.count * sizeof *t.shuffled);
    pa_rng_shuffle(&t.rng, t.shuffled, rows.count, held);
    t.held_out = (pa_selection){t.shuffled, held};
    t.rows = (pa_selection){t.shuffled + held, rows.count - held};
    const pullarm_status status = train(self, &t);
    pa_adam_free(&t.adam);
    pa_predictor_room_destroy(t.room);
    PA_FREE_ALL(t.shuffled, t.best);
    return status;
}

static pullarm_status fit_scalers(pa_predictor *self, const pa_events *events, pa_selection rows) {
    pa_vector *vectors; /* the shared ones, and then the played arms' rows */
    PA_TRY(PA_ALLOC(vectors, 2 * rows.count));
    size_t filled = 0;
    for (size_t i = 0; i < rows.count; i++) {
        /* Not the whole observation: another fold may be writing its propensity. */
        const pa_context context = pa_event_features(events, rows.indices[i]);
        const pa_observation seen = pa_observe(&context, events->list[rows.indices[i]].action, 0);
        vectors[i] = seen.shared;
        vectors[rows.count + i] = seen.row;
        filled += seen.shared.count + seen.row.count;
    }
    pullarm_status status = pa_scaler_fit(&self->shared, vectors, rows.count);
    if (!status)
        status = pa_scaler_fit(&self->per_arm, vectors + rows.count, rows.count);
    free(vectors);
    for (size_t j = 0; j < self->shared.width; j++)
        self->zeros[j] = scaled(self, &self->shared, j, 0);
    for (size_t j = 0; j < self->per_arm.width; j++)
        self->zeros[self->shared.width + j] = scaled(self, &self->per_arm, j, 0);
    self->sparse = self->inputs > MAX_INPUTS || 3 * filled < rows.count * self->inputs;
    return status;
}

/* Sets the range of rewards, and gives their mean. Without rows to learn from, any constant in the
 * range would do. */
static double survey(pa_predictor *self, const pa_events *events, pa_selection rows) {
    pa_moments rewards = {0};
    double most = self->least =
        rows.count ? events->list[rows.indices[0]].reward : pa_events_mean_reward(events);
    for (size_t i = 0; i < rows.count; i++) {
        const double reward = events->list[rows.indices[i]].reward;
        pa_moments_add_weighted(&rewards, reward, events->list[rows.indices[i]].weight);
        self->least = fmin(self->least, reward);
        most = fmax(most, reward);
    }
    self->span = most - self->least;
    self->usual_weight = rewards.count / (double)rows.count;
    return rewards.mean;
}

/* Makes the network predict the mean reward, or each action's share, whatever the context. */
static void start_constant(pa_predictor *self, const pa_events *events, pa_selection rows,
                           double mean) {
    const pa_layer *last = &self->network.layers[1];
    float *biases = self->network.parameters + last->biases;
    memset(self->network.parameters + last->weights, 0, UNITS * last->stride * sizeof(float));
    memset(biases, 0, last->outputs * sizeof *biases);
    for (size_t i = 0; self->what == PA_PREDICT_ACTIONS && i < rows.count; i++)
        biases[events->list[rows.indices[i]].action]++;
    const double odds = (mean - self->least) / (self->least + self->span - mean);
    for (size_t j = 0; j < last->outputs; j++)
        biases[j] = (float)log(self->what == PA_PREDICT_ACTIONS ? biases[j] + 0.5
                               : odds > 0 && isfinite(odds)     ? odds
                                                                : 1);
    self->network.changed = true;
}

static pullarm_status fit(pa_predictor *self, const pa_events *events, pa_selection rows,
                          pa_rng rng) {
    const pa_shape *shape = &events->shape;
    self->arms = shape->arms;
    self->largest_input = 5;
    self->largest_output = 16;
    self->slots = events->slots;
    self->inputs =
        PA_MAX(shape->shared_width + shape->per_arm_width + (self->slots > 1 ? self->slots : 0), 1);
    PA_TRY(pa_scaler_init(&self->shared, shape->shared_width));
    PA_TRY(pa_scaler_init(&self->per_arm, shape->per_arm_width));
    PA_TRY(PA_ALLOC(self->zeros, self->inputs));
    pa_architecture architecture = {.inputs = PA_MIN(self->inputs, MAX_INPUTS)};
    PA_TRY(pa_architecture_add(&architecture, UNITS, PA_LEAKY_RELU));
    PA_TRY(pa_architecture_add(&architecture, shape->per_arm_width ? 1 : shape->arms, PA_LINEAR));
    PA_TRY(pa_network_init(&self->network, &architecture));
    pa_network_randomize(&self->network, pa_rng_at(rng, 0));
    PA_TRY(fit_scalers(self, events, rows));
    start_constant(self, events, rows, survey(self, events, rows));
    if (rows.count < BATCH || (self->what == PA_PREDICT_REWARDS && self->span == 0))
        return PULLARM_OK;
    return hold_out_and_train(self, events, rows, pa_rng_at(rng, 1));
}

pullarm_status pa_predictor_fit(pa_prediction what, const pa_events *events, pa_selection rows,
                                pa_rng rng, pa_predictor **predictor) {
    PA_TRY(PA_ALLOC(*predictor, 1));
    (*predictor)->what = what;
    const pullarm_status status = fit(*predictor, events, rows, rng);
    if (status) {
        pa_predictor_destroy(*predictor);
        *predictor = NULL;
    }
    return status;
}

void pa_predictor_destroy(pa_predictor *predictor) {
    if (!predictor)
        return;
    pa_scaler_free(&predictor->shared);
    pa_scaler_free(&predictor->per_arm);
    pa_network_free(&predictor->network);
    PA_FREE_ALL(predictor->zeros, predictor);
}

pullarm_status pa_predict_propensities(const pa_predictor *predictor, pa_predictor_room *room,
                                       pa_events *events, pa_selection rows) {
    for (size_t first = 0; first < rows.count; first += BATCH) {
        const pa_selection part = pa_selection_head(pa_selection_tail(rows, first), BATCH);
        pa_tape_clear(&room->tape, predictor->sparse);
        for (size_t row = 0; row < part.count; row++)
            PA_TRY(show(predictor, room, events, part.indices[row], NULL));
        pa_network_forward(&predictor->network, &room->tape);
        for (size_t row = 0; row < part.count; row++) {
            pa_event *event = &events->list[part.indices[row]];
            softmax(room, row, events, part.indices[row]);
            event->propensity =
                fmax(room->chances[event->action], least_chance / (double)event->arms);
        }
    }
    return PULLARM_OK;
}

/* The tape's outputs without their padding are the queries' arms, one query after another. */
static void write_rewards(const pa_predictor *self, pa_tape *tape, const pa_events *events,
                          const pa_reward_query *queries, size_t count) {
    const size_t width = self->network.layers[1].outputs;
    const float limit = self->largest_output;
    const double least = self->least;
    const double span = self->span;
    float *outputs = tape->layers[1].values;
    for (size_t row = 1; row < tape->rows; row++)
        memmove(outputs + row * width, pa_tape_outputs(tape, row), width * sizeof *outputs);
    for (size_t i = 0; i < tape->rows * width; i++)
        outputs[i] = logistic(outputs[i], limit);
    for (const pa_reward_query *query = queries; query < queries + count; query++)
        for (size_t arm = 0; arm < events->list[query->event].arms; arm++)
            if (!self->per_arm.width || query->wanted[arm])
                query->rewards[arm] = least + span * *outputs++;
}

pullarm_status pa_predict_rewards(const pa_predictor *predictor, pa_predictor_room *room,
                                  const pa_events *events, const pa_reward_query *queries,
                                  size_t count) {
    for (size_t first = 0, end = 0; first < count; first = end) {
        pa_tape_clear(&room->tape, predictor->sparse);
        for (; end < count && room->tape.rows < BATCH; end++)
            PA_TRY(show(predictor, room, events, queries[end].event, queries[end].wanted));
        pa_network_forward(&predictor->network, &room->tape);
        write_rewards(predictor, &room->tape, events, queries + first, end - first);
    }
    return PULLARM_OK;
}
