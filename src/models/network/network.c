/* A network's layout and parameters. Its passes are in network_passes.c. */
#include "models/network/network.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

pullarm_status pa_architecture_add(pa_architecture *architecture, size_t outputs, float leak) {
    if (architecture->depth == PA_MAX_LAYERS)
        return PA_INVALID("a network has at most %d layers", PA_MAX_LAYERS);
    if (outputs < 1 || outputs > PA_MAX_UNITS)
        return PA_INVALID("a layer has from 1 to %d units, not %zu", PA_MAX_UNITS, outputs);
    architecture->layers[architecture->depth].outputs = outputs;
    architecture->layers[architecture->depth++].leak = leak;
    return PULLARM_OK;
}

pullarm_status pa_architecture_add_list(pa_architecture *architecture, const pullarm_value *widths,
                                        float leak) {
    for (size_t i = 0; i < pullarm_value_count(widths); i++) {
        const pullarm_value *width = pullarm_value_at(widths, i);
        if (pullarm_value_type(width) != PULLARM_INTEGER || pullarm_value_integer(width) < 1)
            return PA_INVALID("width %zu must be a whole number above 0, as in [128, 128]", i + 1);
        PA_TRY(pa_architecture_add(architecture, (size_t)pullarm_value_integer(width), leak));
    }
    return PULLARM_OK;
}

/* Rows a large power of two apart would all compete for the same few sets of the cache. */
static size_t stride_for(size_t columns) {
    const size_t padded = pa_round_up(columns, PA_PAD_FLOATS);
    return padded % 128 ? padded : padded + PA_PAD_FLOATS;
}

static size_t room_to_fold(const pa_network *network) {
    if (network->depth < 3)
        return 0;
    const pa_layer *output = &network->layers[network->depth - 1];
    const bool folds =
        output->outputs == 1 && output->leak == PA_LINEAR && output[-1].leak == PA_LINEAR;
    return folds ? pa_round_up(output[-1].inputs, PA_PAD_FLOATS) + 1 : 0;
}

pullarm_status pa_network_init(pa_network *network, const pa_architecture *architecture) {
    *network = (pa_network){
        .kernels = pa_network_kernels_for(pa_isa()), .depth = architecture->depth, .changed = true};
    double bytes = 0;
    for (size_t l = 0; l < network->depth; l++) {
        pa_layer *layer = &network->layers[l];
        layer->inputs = l ? layer[-1].outputs : architecture->inputs;
        layer->outputs = architecture->layers[l].outputs;
        layer->leak = architecture->layers[l].leak;
        layer->unbiased = architecture->layers[l].unbiased;
        /* A lone output's weights are one vector, which is its own transpose. */
        const bool lone = l > 0 && l + 1 == network->depth && layer->outputs == 1;
        layer->stride = lone ? 1 : stride_for(layer->outputs);
        layer->weights = network->size;
        layer->biases = layer->weights + pa_round_up(layer->inputs, PA_PAD_FLOATS) * layer->stride;
        network->size = layer->biases + pa_round_up(layer->outputs, PA_PAD_FLOATS);
        bytes += (double)layer->inputs * (double)layer->stride * sizeof(float);
    }
    network->extra = architecture->extra;
    network->extra_at = network->size;
    network->size += pa_round_up(network->extra, PA_PAD_FLOATS);
    /* Training holds the parameters, their gradient, two moments and a transpose. */
    PA_TRY(pa_memory_check(5 * bytes, "the network"));
    for (size_t l = 1; l < network->depth; l++) {
        pa_layer *layer = &network->layers[l];
        if (layer->stride > 1)
            PA_TRY(PA_ALLOC(layer->transposed, layer->stride * layer[-1].stride));
    }
    network->spare = room_to_fold(network);
    PA_TRY(PA_ALLOC(network->parameters, network->size + network->spare));
    return PA_ALLOC(network->gradient, network->size + network->spare);
}

void pa_network_free(pa_network *network) {
    for (size_t l = 0; l < network->depth; l++)
        free(network->layers[l].transposed);
    free(network->parameters);
    free(network->gradient);
    *network = (pa_network){0};
}

static size_t plain_place(const pa_layer *layer, size_t i, size_t j) {
    return i < layer->inputs ? j * layer->inputs + i : layer->outputs * layer->inputs + j;
}

static size_t layer_count(const pa_layer *layer) { return (layer->inputs + 1) * layer->outputs; }

void pa_network_randomize(pa_network *network, pa_rng rng) {
    for (size_t l = 0; l < network->depth; l++) {
        const pa_layer *layer = &network->layers[l];
        const double bound = 1 / sqrt((double)layer->inputs);
        pa_rng stream = pa_rng_at(rng, l);
        for (size_t i = 0; i < layer->inputs + !layer->unbiased; i++)
            for (size_t j = 0; j < layer->outputs; j++)
                network->parameters[pa_layer_place(layer, i, j)] =
                    (float)(bound * (2 * pa_rng_uniform(&stream) - 1));
    }
    network->changed = true;
}

void pa_network_transfer_array(const pa_network *network, float *padded, pa_store *store) {
    for (size_t l = 0; l < network->depth; l++) {
        const pa_layer *layer = &network->layers[l];
        for (size_t i = 0; i <= layer->inputs; i++)
            PA_STORE_ARRAY(store, padded + pa_layer_place(layer, i, 0), layer->outputs);
    }
    PA_STORE_ARRAY(store, padded + network->extra_at, network->extra);
}

void pa_network_transfer(pa_network *network, pa_store *store) {
    pa_network_transfer_array(network, network->parameters, store);
    network->changed |= store->loading;
}

size_t pa_network_count(const pa_network *network) {
    size_t count = network->extra;
    for (size_t l = 0; l < network->depth; l++)
        count += layer_count(&network->layers[l]);
    return count;
}

void pa_network_export(const pa_network *network, const float *padded, double *plain) {
    for (size_t l = 0; l < network->depth; l++) {
        const pa_layer *layer = &network->layers[l];
        for (size_t i = 0; i <= layer->inputs; i++)
            for (size_t j = 0; j < layer->outputs; j++)
                plain[plain_place(layer, i, j)] = padded[pa_layer_place(layer, i, j)];
        plain += layer_count(layer);
    }
    for (size_t i = 0; i < network->extra; i++)
        plain[i] = padded[network->extra_at + i];
}

void pa_network_import(pa_network *network, const double *plain) {
    for (size_t l = 0; l < network->depth; l++) {
        const pa_layer *layer = &network->layers[l];
        for (size_t i = 0; i <= layer->inputs; i++)
            for (size_t j = 0; j < layer->outputs; j++)
                network->parameters[pa_layer_place(layer, i, j)] =
                    (float)plain[plain_place(layer, i, j)];
        plain += layer_count(layer);
    }
    for (size_t i = 0; i < network->extra; i++)
        network->parameters[network->extra_at + i] = (float)plain[i];
    network->changed = true;
}

void pa_network_widen(const pa_network *from, const float *padded, const pa_network *to,
                      float *wider) {
    for (size_t l = 0; l < from->depth; l++) {
        const pa_layer *old = &from->layers[l];
        const pa_layer *new = &to->layers[l];
        const size_t bytes = old->outputs * sizeof *padded;
        for (size_t i = 0; i < old->inputs; i++)
            memcpy(wider + pa_layer_place(new, i, 0), padded + pa_layer_place(old, i, 0), bytes);
        memcpy(wider + new->biases, padded + old->biases, bytes);
    }
}
