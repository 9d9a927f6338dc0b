/* NeuralLinear (Riquelme, Tucker and Snoek 2018): linear Thompson sampling, the head, on what a
 * network makes of the context. The network learns through one more layer that predicts the reward.
 * Each pass changes the embedding, so the head is then fitted anew to the whole buffer. */
#include "bandit/policies/neural.h"
#include "base/memory.h"
#include "models/ridge/ridge_batch.h"

#include <math.h>
#include <string.h>

/* Choices that may await their rewards and still shrink the uncertainty. */
enum { MOST_AWAITED = 1 << 14 };

typedef struct neural_linear {
    pa_neural neural;
    pa_ridge_setup setup;
    pa_ridge *head;
    bool lazy;
    /* Hashes of the embeddings that the head has anticipated. A refit forgets them, and a reward
     * that finds none here is learned in full, so each entry counts once in any order of events. */
    uint64_t *awaited;
    size_t awaited_count, awaited_capacity;
    float *embeddings;
    size_t embedding_capacity;
    double *by_id; /* means, then deviations */
    size_t by_id_capacity;
} neural_linear;

static size_t padded_arms(size_t arms) { return pa_round_up(arms, PA_PAD_DOUBLES); }

static pullarm_status init(void *state, const pa_policy_setup *setup) {
    neural_linear *self = state;
    const pullarm_value *options = setup->options;
    const bool after = pa_get_bool(options, "contextualization_after_network");
    if (after && setup->shape.per_arm_width)
        return PA_INVALID("contextualization_after_network needs one context that all arms share, "
                          "but these have a row for each arm");
    /* Without a network the two ways are the same model, and a head for each arm is far smaller. */
    const bool identity = pa_is(options, "network", "none") && !pa_has(options, "layers");
    pa_neural *neural = &self->neural;
    PA_TRY(pa_neural_init(neural, setup, true, after || identity));
    self->lazy = pa_get_bool(options, "lazy_uncertainty_update");
    self->setup = (pa_ridge_setup){
        .width = neural->network.layers[neural->network.depth - 1].inputs,
        .models = neural->coding == PA_ARM_HEADS ? neural->arms : 0,
        .penalty = pa_get_real(options, "lambda_") + pa_get_real(options, "eps"),
    };
    PA_TRY(pa_ridge_create(&self->setup, &self->head));
    return PA_RESERVE(self->by_id, self->by_id_capacity, 2 * padded_arms(self->setup.models));
}

static void release(void *state) {
    neural_linear *self = state;
    pa_neural_free(&self->neural);
    pa_ridge_destroy(self->head);
    PA_FREE_ALL(self->awaited, self->embeddings, self->by_id);
}

/* Copies the embeddings on the tape to self->embeddings, from row `first` on. */
static pullarm_status collect(neural_linear *self, size_t first) {
    const pa_tape *tape = &self->neural.tape;
    const size_t width = self->setup.width;
    const pullarm_matrix rows = pa_tape_inputs(tape, tape->depth - 1);
    PA_TRY(PA_RESERVE(self->embeddings, self->embedding_capacity, (first + tape->rows) * width));
    for (size_t row = 0; row < tape->rows; row++) {
        /* The reward's prediction is finite only if the whole embedding is. */
        if (!isfinite(*pa_tape_outputs(tape, row)))
            return pa_neural_overflowed(&self->neural);
        float *to = self->embeddings + (first + row) * width;
        if (rows.starts)
            pa_vector_to_dense(pa_matrix_row(&rows, row), width, to);
        else
            memcpy(to, rows.values + row * rows.width, width * sizeof *to);
    }
    return PULLARM_OK;
}

static pullarm_status embed(neural_linear *self, const pa_observation *seen, pa_vector *z) {
    PA_TRY(pa_neural_forward_one(&self->neural, seen));
    PA_TRY(collect(self, 0));
    *z = (pa_vector){self->setup.width, self->embeddings, NULL};
    return PULLARM_OK;
}

static pullarm_status predict_heads(neural_linear *self, const pa_context *context, double *means,
                                    double *deviations) {
    pa_vector z;
    PA_TRY(embed(self, &(pa_observation){.shared = context->shared}, &z));
    double *deviations_by_id = self->by_id + padded_arms(self->setup.models);
    pa_ridge_predict(self->head, z, self->by_id, deviations_by_id);
    for (size_t arm = 0; arm < context->arms; arm++) {
        means[arm] = self->by_id[pa_arm_id(context, arm)];
        deviations[arm] = deviations_by_id[pa_arm_id(context, arm)];
    }
    return PULLARM_OK;
}

static pullarm_status embed_arms(neural_linear *self, const pa_context *context,
                                 pullarm_matrix *rows) {
    for (size_t first = 0; first < context->arms; first += PA_NEURAL_ROWS) {
        PA_TRY(pa_neural_forward_arms(&self->neural, context, first,
                                      PA_MIN(PA_NEURAL_ROWS, context->arms - first)));
        PA_TRY(collect(self, first));
    }
    *rows = (pullarm_matrix){.width = self->setup.width, .values = self->embeddings};
    return PULLARM_OK;
}

static pullarm_status predict(void *state, const pa_context *context, double *means,
                              double *deviations) {
    neural_linear *self = state;
    if (self->setup.models)
        return predict_heads(self, context, means, deviations);
    pullarm_matrix rows;
    PA_TRY(embed_arms(self, context, &rows));
    pa_ridge_joint_predict(self->head, &rows, context->arms, means, deviations);
    return PULLARM_OK;
}

static pullarm_status score(void *state, const pa_context *context, pa_scores *scores) {
    neural_linear *self = state;
    scores->kind = self->setup.models ? PA_SCORES_GAUSSIAN : PA_SCORES_SAMPLED;
    if (self->setup.models)
        return predict_heads(self, context, scores->values, scores->deviations);
    pullarm_matrix rows;
    PA_TRY(embed_arms(self, context, &rows));
    pa_matrix_times(&rows, context->arms, pa_ridge_joint_draw(self->head, 1, scores->rng),
                    scores->values);
    return PULLARM_OK;
}

static size_t model_of(const neural_linear *self, const pa_observation *seen) {
    return self->setup.models ? seen->arm : 0;
}

static uint64_t hash_of(pa_vector z, size_t model) {
    return pa_hash(z.values, z.count * sizeof *z.values, model);
}

static pullarm_status anticipate(void *state, const pa_observation *seen) {
    neural_linear *self = state;
    if (self->lazy || self->awaited_count == MOST_AWAITED)
        return PULLARM_OK;
    pa_vector z;
    PA_TRY(embed(self, seen, &z));
    PA_TRY(PA_RESERVE(self->awaited, self->awaited_capacity, self->awaited_count + 1));
    PA_TRY(pa_ridge_anticipate(self->head, model_of(self, seen), z));
    self->awaited[self->awaited_count++] = hash_of(z, model_of(self, seen));
    return PULLARM_OK;
}

static bool take_awaited(neural_linear *self, uint64_t hash) {
    for (size_t i = 0; i < self->awaited_count; i++)
        if (self->awaited[i] == hash) {
            self->awaited[i] = self->awaited[--self->awaited_count];
            return true;
        }
    return false;
}

static pullarm_status learn(void *state, const pa_observation *seen) {
    neural_linear *self = state;
    const size_t model = model_of(self, seen);
    pa_vector z;
    PA_TRY(embed(self, seen, &z));
    PA_TRY(pa_neural_remember(&self->neural, seen));
    if (!seen->anticipated || !take_awaited(self, hash_of(z, model)))
        return pa_ridge_learn(self->head, model, z, seen->reward, seen->weight);
    pa_ridge_add_reward(self->head, model, z, seen->reward);
    return PULLARM_OK;
}

static pullarm_status refit(neural_linear *self) {
    pa_neural *neural = &self->neural;
    const size_t count = pa_replay_count(&neural->replay);
    const bool same_embedding = neural->network.depth == 1;
    if (count == 0 || (same_embedding && count == neural->counts.observations))
        return PULLARM_OK;
    for (size_t first = 0; first < count; first += PA_NEURAL_ROWS) {
        PA_TRY(pa_neural_load(neural, first, NULL, PA_MIN(PA_NEURAL_ROWS, count - first),
                              &neural->tape));
        pa_network_forward(&neural->network, &neural->tape);
        PA_TRY(collect(self, first));
    }
    pa_ridge *head = NULL;
    PA_TRY(pa_ridge_fit(&self->setup, self->embeddings, pa_replay_outcome(&neural->replay, 0),
                        count, &head));
    pa_ridge_destroy(self->head);
    self->head = head;
    self->awaited_count = 0;
    return PULLARM_OK;
}

static pullarm_status train(void *state) {
    neural_linear *self = state;
    PA_TRY(pa_neural_train(&self->neural));
    return refit(self);
}

static pullarm_status update(void *state, size_t contexts) {
    neural_linear *self = state;
    pa_ridge_settle(self->head);
    return pa_neural_count_update(&self->neural, contexts) ? train(self) : PULLARM_OK;
}

static pullarm_status add_arms(void *state, size_t arms) {
    neural_linear *self = state;
    const size_t models = self->setup.models ? arms : 0;
    PA_TRY(PA_RESERVE(self->by_id, self->by_id_capacity, 2 * padded_arms(models)));
    pa_neural wider;
    pullarm_status status = pa_neural_widen(&self->neural, arms, &wider);
    if (!status && models)
        status = pa_ridge_grow(self->head, models);
    if (!status) {
        pa_neural_swap_models(&self->neural, &wider);
        self->setup.models = models;
    }
    pa_neural_free(&wider);
    return status;
}

static void transfer(void *state, pa_store *store) {
    neural_linear *self = state;
    pa_neural_transfer(&self->neural, store);
    pa_ridge_transfer(self->head, store);
    pa_store_size(store, &self->awaited_count, MOST_AWAITED);
    if (pa_store_try(store, PA_RESERVE(self->awaited, self->awaited_capacity, self->awaited_count)))
        PA_STORE_ARRAY(store, self->awaited, self->awaited_count);
}

static pullarm_status inspect(void *state, const char *part, double **numbers, size_t *count) {
    neural_linear *self = state;
    PA_TRY(pa_ridge_inspect(self->head, part, numbers, count));
    return *numbers ? PULLARM_OK : pa_neural_inspect(&self->neural, part, numbers, count);
}

static const pullarm_option options[] = {
    {"n_embedding_size", PULLARM_INTEGER | PULLARM_NULL, "null", "[1, 16777216]",
     "outputs of the network; null is 64, or what `layers` ends in"},
    {"contextualization_after_network", PULLARM_BOOL, "false", NULL,
     "embed a shared context once, and give each arm a head of its own"},
    {"lambda_", PULLARM_REAL, "1.0", "[1e-30, 1e30]", "the head's ridge penalty"},
    {"eps", PULLARM_REAL, "0.01", "[0, 1e30]", "added to the penalty, once"},
    {"lazy_uncertainty_update", PULLARM_BOOL, "false", NULL,
     "shrink the uncertainty only when the reward comes"},
    {"weight_decay", PULLARM_REAL, "0.0", "[0, 1e20]", "pull of the weights towards zero"},
    PA_NEURAL_SCHEDULE_OPTION("1024"),
    {0},
};

const pa_policy_type pa_policy_neural_linear = {
    .component = {"neural_linear", "linear Thompson sampling on a neural network's embedding",
                  options, pa_neural_options},
    .state_size = sizeof(neural_linear),
    .init = init,
    .release = release,
    .score = score,
    .predict = predict,
    .anticipate = anticipate,
    .learn = learn,
    .update = update,
    .train = train,
    .add_arms = add_arms,
    .transfer = transfer,
    .inspect = inspect,
};
