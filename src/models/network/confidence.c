#include "models/network/confidence.h"

#include "base/memory.h"
#include "kernels/denormals.h"

pullarm_status pa_confidence_create(const pa_network *network, double penalty, float **inverses) {
    PA_TRY(PA_ALLOC(*inverses, network->size));
    const float inverse = (float)(1 / penalty);
    for (const pa_layer *layer = network->layers; layer < network->layers + network->depth; layer++)
        for (size_t i = 0; i < layer->inputs + !layer->unbiased; i++)
            for (size_t j = 0; j < layer->outputs; j++)
                (*inverses)[pa_layer_place(layer, i, j)] = inverse;
    return PULLARM_OK;
}

static void square(float *values, size_t count) {
    for (size_t i = 0; i < count; i++)
        values[i] *= values[i];
}

/* Leaves a² and δ² on the tape, for every layer. */
static void square_factors(pa_network *network, pa_tape *tape) {
    for (size_t row = 0; row < tape->rows; row++)
        *pa_tape_errors(tape, row) = 1;
    pa_network_propagate(network, tape);
    if (tape->sparse)
        square(tape->sparse_inputs.values, pa_rows_end(&tape->sparse_inputs));
    else
        square(tape->dense_inputs, tape->rows * tape->width);
    for (size_t l = 0; l < tape->depth; l++) {
        square(tape->layers[l].values, tape->rows * tape->layers[l].stride);
        square(tape->layers[l].errors, tape->rows * tape->layers[l].stride);
    }
}

/* Adds a layer's share, overwriting its values. */
static void add_variances(const pa_network *network, const float *inverses, pa_tape *tape, size_t l,
                          double *variances) {
    const pa_layer *layer = &network->layers[l];
    const pullarm_matrix inputs = pa_tape_inputs(tape, l);
    pa_layer_apply(network, layer, inverses, &inputs, tape->rows, PA_LINEAR,
                   tape->layers[l].values);
    for (size_t row = 0; row < tape->rows; row++) {
        const float *sums = pa_tape_values(tape, l, row);
        const float *errors = tape->layers[l].errors + row * layer->stride;
        float share = 0;
        if (layer->outputs == 1)
            share = *sums * *errors;
        else
            network->kernels->add_dots(1, layer->outputs, sums, 0, errors, 0, &share);
        variances[row] += share;
    }
}

void pa_confidence_variances(pa_network *network, const float *inverses, pa_tape *tape,
                             double *variances) {
    const uint64_t mode = pa_denormals_flush();
    square_factors(network, tape);
    for (size_t row = 0; row < tape->rows; row++)
        variances[row] = 0;
    for (size_t l = network->depth; l-- > 0;)
        add_variances(network, inverses, tape, l, variances);
    pa_denormals_restore(mode);
}

static void observe_layer(const pa_network *network, float *inverses, const pa_tape *tape, size_t l,
                          float weight) {
    const pa_network_kernels *kernels = network->kernels;
    const pa_layer *layer = &network->layers[l];
    const pullarm_matrix inputs = pa_tape_inputs(tape, l);
    const pa_vector a = pa_matrix_row(&inputs, 0);
    const float *errors = tape->layers[l].errors;
    if (layer->stride == 1) {
        kernels->add_to_inverses(layer->inputs, weight * *errors, a.values,
                                 inverses + layer->weights);
        inverses[layer->biases] /= 1 + weight * *errors * inverses[layer->biases];
        return;
    }
    for (size_t i = 0; i < PA_MIN(a.count, layer->inputs); i++)
        if (a.values[i] != 0)
            kernels->add_to_inverses(layer->outputs, weight * a.values[i], errors,
                                     inverses + pa_layer_place(layer, pa_vector_column(a, i), 0));
    kernels->add_to_inverses(layer->outputs, weight, errors, inverses + layer->biases);
}

void pa_confidence_observe(pa_network *network, float *inverses, pa_tape *tape, double weight) {
    const uint64_t mode = pa_denormals_flush();
    square_factors(network, tape);
    for (size_t l = 0; l < network->depth; l++)
        observe_layer(network, inverses, tape, l, (float)weight);
    pa_denormals_restore(mode);
}
