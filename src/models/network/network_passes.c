/* The tape, and the forward and backward passes over it. With a the inputs of a layer and δ its
 * errors, a row at a time:
 *
 *     outputs = unit(aW + b)      δ below = δWᵀ ⊙ unit′      ∂W = Σ aᵀδ      ∂b = Σ δ */
#include "models/network/network.h"

#include "base/memory.h"
#include "kernels/denormals.h"
#include "kernels/selection.h"

#include <string.h>

/* Rows that a gradient's product takes at once, so that its operands stay in the cache. */
enum { ROW_BLOCK = 128 };
/* Terms of a product, beyond which it takes longer than to hand a part to another thread. */
enum { WORTH_SHARING = 1 << 18 };

void pa_tape_init(pa_tape *tape, const pa_network *network) {
    *tape = (pa_tape){.width = network->layers[0].inputs, .depth = network->depth};
    for (size_t l = 0; l < network->depth; l++)
        tape->layers[l].stride = network->layers[l].stride;
}

void pa_tape_free(pa_tape *tape) {
    for (size_t l = 0; l < tape->depth; l++) {
        free(tape->layers[l].values);
        free(tape->layers[l].errors);
    }
    pa_rows_free(&tape->sparse_inputs);
    free(tape->dense_inputs);
    *tape = (pa_tape){0};
}

void pa_tape_clear(pa_tape *tape, bool sparse) {
    tape->rows = tape->done = tape->sparse_inputs.count = 0;
    tape->sparse = sparse;
}

static pullarm_status grow(pa_tape *tape) {
    const size_t rows = PA_MAX(2 * tape->capacity, PA_PAD_FLOATS);
    for (size_t l = 0; l < tape->depth; l++) {
        struct pa_tape_layer *layer = &tape->layers[l];
        PA_TRY(PA_RESERVE(layer->values, layer->value_capacity, rows * layer->stride));
        PA_TRY(PA_RESERVE(layer->errors, layer->error_capacity, rows * layer->stride));
    }
    tape->capacity = rows;
    return PULLARM_OK;
}

static pullarm_status add_sparse(pa_rows *rows, pa_vector x, size_t offset) {
    PA_TRY(pa_rows_reserve(rows, x.count));
    float *values = rows->values + pa_rows_end(rows);
    uint32_t *columns = rows->columns + pa_rows_end(rows);
    if (!x.columns)
        x = pa_vector_compress(x, values, columns);
    for (size_t i = 0; i < x.count; i++) {
        values[i] = x.values[i];
        columns[i] = x.columns[i] + (uint32_t)offset;
    }
    pa_rows_close(rows, x.count);
    return PULLARM_OK;
}

static pullarm_status add_dense(pa_tape *tape, pa_vector x, size_t offset) {
    PA_TRY(PA_RESERVE(tape->dense_inputs, tape->dense_capacity, (tape->rows + 1) * tape->width));
    float *row = tape->dense_inputs + tape->rows * tape->width;
    if (x.count == tape->width) {
        memcpy(row, x.values, x.count * sizeof *row);
    } else {
        memset(row, 0, offset * sizeof *row);
        pa_vector_to_dense(x, tape->width - offset, row + offset);
    }
    return PULLARM_OK;
}

pullarm_status pa_tape_add(pa_tape *tape, pa_vector x, size_t offset) {
    if (tape->rows == tape->capacity)
        PA_TRY(grow(tape));
    PA_TRY(tape->sparse ? add_sparse(&tape->sparse_inputs, x, offset) : add_dense(tape, x, offset));
    tape->rows++;
    return PULLARM_OK;
}

pullarm_matrix pa_tape_inputs(const pa_tape *tape, size_t layer) {
    if (layer > 0)
        return (pullarm_matrix){.width = tape->layers[layer - 1].stride,
                                .values = tape->layers[layer - 1].values};
    if (tape->sparse)
        return pa_rows_matrix(&tape->sparse_inputs, tape->width);
    return (pullarm_matrix){.width = tape->width, .values = tape->dense_inputs};
}

/* Judged by A's first stored row. A wrong guess costs only time, since the sums are the same. */
static bool has_many_zeros(const pa_product *product) {
    const size_t count = product->a_step == 1 ? product->depth : product->rows;
    size_t zeros = 0;
    for (size_t i = 0; i < count; i++)
        zeros += product->a[i] == 0;
    return 5 * zeros > 2 * count;
}

typedef struct shared_product {
    void (*kernel)(const pa_product *product);
    const pa_product *whole;
} shared_product;

static void multiply_rows(const void *user, size_t first, size_t end) {
    const shared_product *shared = user;
    pa_product part = *shared->whole;
    part.rows = end - first;
    part.a += first * part.a_stride;
    part.c += first * part.c_stride;
    part.start = part.start ? part.start + first * part.start_stride : NULL;
    part.gate = part.gate ? part.gate + first * part.c_stride : NULL;
    const uint64_t mode = pa_denormals_flush();
    shared->kernel(&part);
    pa_denormals_restore(mode);
}

/* `padded` says that A is a layer's values or errors, in which ReLU units leave zeros. With few
 * columns, finding those costs more than it saves. */
static void multiply(const pa_network *network, const pa_product *product, bool padded) {
    const bool skips = padded && product->columns >= 64 && product->rows && has_many_zeros(product);
    const shared_product shared = {
        skips ? network->kernels->skipping_product : network->kernels->product, product};
    if (network->team && product->rows * product->columns * product->depth >= WORTH_SHARING)
        pa_team_share(network->team, product->rows, product->a_step == 1 ? 1 : PA_PAD_FLOATS,
                      multiply_rows, &shared);
    else
        shared.kernel(product);
}

void pa_layer_apply(const pa_network *network, const pa_layer *layer, const float *padded,
                    const pullarm_matrix *inputs, size_t rows, float leak, float *out) {
    if (layer->stride == 1) {
        for (size_t row = 0; row < rows; row++)
            out[row] = padded[layer->biases];
        network->kernels->add_dots(rows, layer->inputs, inputs->values, inputs->width,
                                   padded + layer->weights, 0, out);
        for (size_t row = 0; leak != PA_LINEAR && row < rows; row++)
            out[row] *= out[row] > 0 ? 1 : leak;
        return;
    }
    const pa_product product = {
        .rows = rows,
        .columns = layer->outputs,
        .depth = layer->inputs,
        .a = inputs->values,
        .a_stride = inputs->width,
        .a_step = 1,
        .b = padded + layer->weights,
        .b_stride = layer->stride,
        .c = out,
        .c_stride = layer->stride,
        .start = padded + layer->biases,
        .leak = leak,
    };
    if (inputs->starts)
        network->kernels->sparse_product(&product, inputs);
    else
        multiply(network, &product, layer != network->layers);
}

void pa_network_forward(const pa_network *network, pa_tape *tape) {
    const size_t first = tape->done;
    const size_t rows = tape->rows - first;
    if (rows == 0)
        return;
    const uint64_t mode = pa_denormals_flush();
    for (size_t l = 0; l < network->depth; l++) {
        const pa_layer *layer = &network->layers[l];
        const pullarm_matrix inputs = pa_matrix_from(pa_tape_inputs(tape, l), first);
        pa_layer_apply(network, layer, network->parameters, &inputs, rows, layer->leak,
                       tape->layers[l].values + first * layer->stride);
    }
    pa_denormals_restore(mode);
    memset(pa_tape_errors(tape, first), 0,
           rows * tape->layers[tape->depth - 1].stride * sizeof(float));
    tape->done = tape->rows;
}

static void refresh_transposes(pa_network *network) {
    for (size_t l = 1; l < network->depth; l++) {
        const pa_layer *layer = &network->layers[l];
        if (layer->transposed)
            network->kernels->transpose(layer->inputs, layer->outputs,
                                        network->parameters + layer->weights, layer->stride,
                                        layer->transposed, layer[-1].stride, false);
    }
    network->changed = false;
}

/* Turns derivatives by the outputs into derivatives by their sums. */
static void gate_outputs(const pa_layer *layer, const struct pa_tape_layer *kept, size_t rows) {
    for (size_t i = 0; layer->leak != PA_LINEAR && i < rows * layer->stride; i++)
        kept->errors[i] *= kept->values[i] > 0 ? 1 : layer->leak;
}

/* Under a lone output with error e and weights u, a ReLU layer's errors are e·u where its units are
 * active and 0 elsewhere. Both of its backward products are then with a matrix of zeros and ones,
 * whose tables pay for themselves from a few dozen rows on. */
static bool only_selects(const pa_network *network, const pa_tape *tape, size_t l) {
    return l > 0 && l + 2 == network->depth && network->layers[l + 1].stride == 1 &&
           network->layers[l].leak == PA_RELU && tape->done >= 32;
}

static const float *output_weights(const pa_network *network) {
    return network->parameters + network->layers[network->depth - 1].weights;
}

void pa_network_propagate(pa_network *network, pa_tape *tape) {
    if (tape->done == 0)
        return;
    if (network->changed)
        refresh_transposes(network);
    const uint64_t mode = pa_denormals_flush();
    const size_t last = network->depth - 1;
    gate_outputs(&network->layers[last], &tape->layers[last], tape->done);
    for (size_t l = last; l > 0; l--) {
        const pa_layer *layer = &network->layers[l];
        const struct pa_tape_layer *below = &tape->layers[l - 1];
        const bool selects = only_selects(network, tape, l);
        const pa_product product = {
            .rows = tape->done,
            .columns = layer->inputs,
            .depth = layer->outputs,
            .a = selects ? tape->layers[l].values : tape->layers[l].errors,
            .a_stride = layer->stride,
            .a_step = 1,
            .b = layer->transposed ? layer->transposed : network->parameters + layer->weights,
            .b_stride = below->stride,
            .c = below->errors,
            .c_stride = below->stride,
            .gate = below->values,
            .leak = layer[-1].leak,
        };
        if (selects)
            pa_selection_kernels_for(pa_isa())->product(&product, pa_tape_errors(tape, 0),
                                                        output_weights(network));
        else
            multiply(network, &product, layer->stride > 1);
    }
    pa_denormals_restore(mode);
}

/* sums[a's columns][columns] += aᵀb, over `rows` rows of both. */
static void add_outer(const pa_network *network, size_t rows, const pullarm_matrix *a,
                      size_t a_columns, const pullarm_matrix *b, size_t columns, bool padded,
                      float *sums) {
    const pa_product product = {
        .rows = a_columns,
        .columns = columns,
        .depth = rows,
        .a = a->values,
        .a_stride = 1,
        .a_step = a->width,
        .b = b->values,
        .b_stride = b->width,
        .c = sums,
        .c_stride = b->width,
        .start = sums,
        .start_stride = b->width,
        .leak = PA_LINEAR,
    };
    if (a->starts)
        network->kernels->sparse_outer(&product, a);
    else
        multiply(network, &product, padded);
}

/* Builds ∂Wᵀ where Wᵀ was, which the next step makes stale in any case. */
static void add_selected_weights(pa_network *network, const pa_tape *tape, size_t l) {
    const pa_layer *layer = &network->layers[l];
    const pa_product product = {
        .rows = layer->outputs,
        .columns = layer->inputs,
        .depth = tape->done,
        .a = tape->layers[l].values,
        .a_stride = 1,
        .a_step = layer->stride,
        .b = tape->layers[l - 1].values,
        .b_stride = layer[-1].stride,
        .c = layer->transposed,
        .c_stride = layer[-1].stride,
    };
    pa_selection_kernels_for(pa_isa())->product(&product, output_weights(network),
                                                pa_tape_errors(tape, 0));
    network->kernels->transpose(layer->outputs, layer->inputs, layer->transposed, layer[-1].stride,
                                network->gradient + layer->weights, layer->stride, true);
    network->changed = true;
}

static void add_gradient(pa_network *network, const pa_tape *tape, size_t l, size_t first,
                         size_t rows) {
    const pa_layer *layer = &network->layers[l];
    const pullarm_matrix inputs = pa_matrix_from(pa_tape_inputs(tape, l), first);
    const pullarm_matrix errors = {.width = layer->stride,
                                   .values = tape->layers[l].errors + first * layer->stride};
    float *weights = network->gradient + layer->weights;
    float *biases = network->gradient + layer->biases;
    if (layer->stride == 1) {
        add_outer(network, rows, &errors, 1, &inputs, layer->inputs, false, weights);
        for (size_t row = 0; row < rows && !layer->unbiased; row++)
            *biases += errors.values[row];
        return;
    }
    const pullarm_matrix ones = {.width = 0, .values = &(const float){1}};
    if (!only_selects(network, tape, l))
        add_outer(network, rows, &inputs, layer->inputs, &errors, layer->outputs, l > 0, weights);
    if (!layer->unbiased)
        add_outer(network, rows, &ones, 1, &errors, layer->outputs, false, biases);
}

void pa_network_backward(pa_network *network, pa_tape *tape) {
    pa_network_propagate(network, tape);
    const uint64_t mode = pa_denormals_flush();
    for (size_t l = 0; l < network->depth; l++) {
        if (only_selects(network, tape, l))
            add_selected_weights(network, tape, l);
        for (size_t first = 0; first < tape->done; first += ROW_BLOCK)
            add_gradient(network, tape, l, first, PA_MIN(ROW_BLOCK, tape->done - first));
    }
    pa_denormals_restore(mode);
}
