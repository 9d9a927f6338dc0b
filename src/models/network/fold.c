/* The folded layer lives in the spare room behind the parameters. In it and in the linear layer
 * alike, the biases come right after the padded rows of weights, so they count as one more row. */
#include "models/network/fold.h"

#include "base/memory.h"
#include "kernels/denormals.h"

#include <string.h>

static size_t bias_row(const pa_layer *layer) { return pa_round_up(layer->inputs, PA_PAD_FLOATS); }

pa_network pa_fold(const pa_network *network) {
    pa_network view = *network;
    if (!network->spare)
        return view;
    const pa_layer *output = &network->layers[network->depth - 1];
    const pa_layer *linear = output - 1;
    const size_t last = bias_row(linear);
    view.layers[--view.depth - 1] = (pa_layer){.inputs = linear->inputs,
                                               .outputs = 1,
                                               .leak = PA_LINEAR,
                                               .stride = 1,
                                               .weights = network->size,
                                               .biases = network->size + last};
    float *folded = network->parameters + network->size;
    memset(folded, 0, network->spare * sizeof *folded);
    folded[last] = network->parameters[output->biases];
    const uint64_t mode = pa_denormals_flush();
    network->kernels->add_dots(last + 1, linear->outputs, network->parameters + linear->weights,
                               linear->stride, network->parameters + output->weights, 0, folded);
    pa_denormals_restore(mode);
    return view;
}

/* With s the folded layer's gradient: ∂W = s ⊗ u, and ∂u = sW. */
void pa_unfold_gradient(pa_network *network) {
    if (!network->spare)
        return;
    const pa_layer *output = &network->layers[network->depth - 1];
    const pa_layer *linear = output - 1;
    const size_t last = bias_row(linear);
    float *s = network->gradient + network->size;
    pa_product product = {
        .rows = last + !linear->unbiased,
        .columns = linear->outputs,
        .depth = 1,
        .a = s,
        .a_stride = 1,
        .a_step = 1,
        .b = network->parameters + output->weights,
        .b_stride = linear->stride,
        .c = network->gradient + linear->weights,
        .c_stride = linear->stride,
        .start = network->gradient + linear->weights,
        .start_stride = linear->stride,
        .leak = PA_LINEAR,
    };
    const uint64_t mode = pa_denormals_flush();
    network->kernels->product(&product);
    product.rows = 1;
    product.depth = last + 1;
    product.b = network->parameters + linear->weights;
    product.start = product.c = network->gradient + output->weights;
    network->kernels->product(&product);
    pa_denormals_restore(mode);
    if (!output->unbiased)
        network->gradient[output->biases] += s[last];
    memset(s, 0, network->spare * sizeof *s);
}
