/* Dense neural networks in float32, with ReLU or LeakyReLU units. A training step is:
 *
 *     pa_tape_clear(&tape, sparse);
 *     for each example:  pa_tape_add(&tape, x, 0);
 *     pa_network_forward(&network, &tape);
 *     for each row:      read pa_tape_outputs(&tape, row), add to pa_tape_errors(&tape, row);
 *     pa_network_backward(&network, &tape);
 *     pa_adam_step(&adam, &network, &settings);
 *
 * Adding and going forward may alternate any number of times before one backward pass, so a rollout
 * pays for its activations once. A row's outputs do not depend on the other rows, nor on whether
 * the tape is sparse. Nothing is allocated once the tape has reached its largest size. */
#ifndef PA_MODELS_NETWORK_H
#define PA_MODELS_NETWORK_H

#include "base/random.h"
#include "base/team.h"
#include "kernels/network.h"
#include "kernels/vector.h"

enum { PA_MAX_LAYERS = 32, PA_MAX_UNITS = 1 << 24 };

/* The slope of a unit below zero, from 0 to 1. */
#define PA_RELU 0.0F
#define PA_LEAKY_RELU 0.01F
#define PA_LINEAR 1.0F

typedef struct pa_architecture {
    size_t inputs, depth;
    struct {
        size_t outputs;
        float leak;
        bool unbiased; /* its biases stay zero */
    } layers[PA_MAX_LAYERS];
    size_t extra; /* parameters that the caller uses itself, and has trained and stored with the
                     rest */
} pa_architecture;

/* Appends a layer, and refuses one too many or too wide. Start from {.inputs = n}. */
pullarm_status pa_architecture_add(pa_architecture *architecture, size_t outputs, float leak);
/* Appends a layer for each width in a list, such as the value of an option. */
pullarm_status pa_architecture_add_list(pa_architecture *architecture, const pullarm_value *widths,
                                        float leak);

typedef struct pa_layer {
    size_t inputs, outputs;
    float leak;
    bool unbiased;
    size_t stride;          /* of a row of weights, and of a row of outputs on a tape */
    size_t weights, biases; /* where [inputs][stride] and [outputs] start among the parameters */
    float *transposed;      /* [outputs][the stride below], for the backward pass */
} pa_layer;

/* Where the weight from input i to output j is. The biases count as one more input. */
static inline size_t pa_layer_place(const pa_layer *layer, size_t i, size_t j) {
    return (i < layer->inputs ? layer->weights + i * layer->stride : layer->biases) + j;
}

typedef struct pa_network {
    const pa_network_kernels *kernels;
    size_t depth;
    pa_layer layers[PA_MAX_LAYERS];
    size_t size; /* of the parameters, with their padding of zeros */
    size_t extra, extra_at;
    size_t spare; /* behind both arrays, if the last two layers fold into one; see fold.h */
    float *parameters, *gradient;
    bool changed;  /* to be set by whoever writes to the parameters */
    pa_team *team; /* NULL, or lent to share the larger steps, whose results stay the same */
} pa_network;

/* Every parameter starts at zero. pa_network_free also accepts {0}, or a failed init. */
pullarm_status pa_network_init(pa_network *network, const pa_architecture *architecture);
void pa_network_free(pa_network *network);
/* Draws weights and biases uniformly from ±1/√inputs, as torch.nn.Linear does. */
void pa_network_randomize(pa_network *network, pa_rng rng);
/* Saves the parameters, or loads them into a network of the same architecture. */
void pa_network_transfer(pa_network *network, pa_store *store);

/* The plain order of parameters is torch's: layer by layer, weights as [outputs][inputs] and then
 * biases; and last the extra ones. `padded` is any array laid out like the parameters, such as the
 * gradient. */
size_t pa_network_count(const pa_network *network);
void pa_network_export(const pa_network *network, const float *padded, double *plain);
void pa_network_import(pa_network *network, const double *plain);
/* Leaves out the padding, so that stored files do not depend on it. */
void pa_network_transfer_array(const pa_network *network, float *padded, pa_store *store);

/* Copies such an array into one of a network that has as many layers, each at least as large. */
void pa_network_widen(const pa_network *from, const float *padded, const pa_network *to,
                      float *wider);

/* Inputs, and the activations that they led to. */
typedef struct pa_tape {
    size_t rows, done; /* added; of those, sent forward */
    bool sparse;
    size_t width, depth;
    pa_rows sparse_inputs;
    float *dense_inputs; /* [rows][width] */
    size_t dense_capacity;
    struct pa_tape_layer {
        size_t stride, value_capacity, error_capacity;
        float *values; /* [rows][stride]: the layer's outputs */
        float *errors; /* [rows][stride]: the loss's derivatives by its sums */
    } layers[PA_MAX_LAYERS];
    size_t capacity; /* in rows, of every layer */
} pa_tape;

/* A tape serves every network of this architecture. It starts empty and dense. */
void pa_tape_init(pa_tape *tape, const pa_network *network);
void pa_tape_free(pa_tape *tape);
/* Forgets the rows. A sparse tape skips zeros, which pays when about two inputs in three are. */
void pa_tape_clear(pa_tape *tape, bool sparse);
/* Appends a row that is x from column `offset` on, and zero elsewhere. x may be dense or sparse on
 * either kind of tape. Pointers into the tape do not survive this. */
pullarm_status pa_tape_add(pa_tape *tape, pa_vector x, size_t offset);

static inline const float *pa_tape_values(const pa_tape *tape, size_t layer, size_t row) {
    return tape->layers[layer].values + row * tape->layers[layer].stride;
}
static inline float *pa_tape_outputs(const pa_tape *tape, size_t row) {
    return tape->layers[tape->depth - 1].values + row * tape->layers[tape->depth - 1].stride;
}
/* The loss's derivatives by the row's outputs: zero after the forward pass, for the caller to fill.
 */
static inline float *pa_tape_errors(const pa_tape *tape, size_t row) {
    return tape->layers[tape->depth - 1].errors + row * tape->layers[tape->depth - 1].stride;
}

/* What a layer reads. Dense rows are `width` apart, which may be more than the layer's inputs. */
pullarm_matrix pa_tape_inputs(const pa_tape *tape, size_t layer);

/* Computes the rows added since the last call. */
void pa_network_forward(const pa_network *network, pa_tape *tape);
/* Carries the output errors of every row down to the first layer, once. */
void pa_network_propagate(pa_network *network, pa_tape *tape);
/* Propagates, and adds the rows' gradient to network->gradient. */
void pa_network_backward(pa_network *network, pa_tape *tape);

/* One layer's step forward, with any array in place of the parameters: out[rows][stride]. */
void pa_layer_apply(const pa_network *network, const pa_layer *layer, const float *padded,
                    const pullarm_matrix *inputs, size_t rows, float leak, float *out);

#endif
