/* From the options `network` and `layers` to a network. */
#include "bandit/policies/neural.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

enum { DEFAULT_EMBEDDING = 64, HEX_DIGITS = 2 * sizeof(float) };

static const struct {
    const char *name;
    size_t depth, width;
} named[] = {
    {"tiny_mlp", 1, 64}, {"small_mlp", 2, 128}, {"large_mlp", 3, 256}, {"deep_mlp", 7, 64}};

static pullarm_status add_named_layers(const pa_neural *self, pa_architecture *architecture) {
    const pullarm_value *options = self->options;
    if (pa_is(options, "network", "none"))
        return self->embeds ? PULLARM_OK
                            : PA_INVALID("network is none, which leaves nothing to predict a "
                                         "reward; the smallest network is linear");
    PA_TRY(pa_architecture_add_list(architecture, pa_member(options, "network"), PA_RELU));
    for (size_t n = 0; n < PA_COUNT(named); n++)
        for (size_t l = 0; l < named[n].depth && pa_is(options, "network", named[n].name); l++)
            PA_TRY(pa_architecture_add(architecture, named[n].width, PA_RELU));
    const size_t embedding = pa_find_size(options, "n_embedding_size");
    return pa_architecture_add(
        architecture, self->embeds ? (embedding ? embedding : DEFAULT_EMBEDDING) : 1, PA_LINEAR);
}

static bool read_hex(const char *digits, float *number) {
    static const char alphabet[] = "0123456789abcdef";
    uint32_t bits = 0;
    for (size_t i = 0; i < HEX_DIGITS; i++) {
        const char *digit = memchr(alphabet, digits[i], sizeof alphabet - 1);
        if (!digit)
            return false;
        bits = bits << 4 | (uint32_t)(digit - alphabet);
    }
    memcpy(number, &bits, sizeof bits);
    return true;
}

/* A row is a list of numbers or, to spare a value for each, a string of their float32 bits. */
static size_t row_length(const pullarm_value *row) {
    return pullarm_value_type(row) == PULLARM_STRING ? row->length / HEX_DIGITS
                                                     : pullarm_value_count(row);
}

static bool read_row(const pullarm_value *row, size_t count, float *out, size_t stride) {
    const bool packed = pullarm_value_type(row) == PULLARM_STRING;
    if (packed ? row->length != count * HEX_DIGITS
               : pullarm_value_type(row) != PULLARM_LIST || row->count != count)
        return false;
    for (size_t i = 0; i < count; i++, out += stride) {
        if (!packed)
            *out = (float)pullarm_value_real(row->items[i]);
        const bool number = packed ? read_hex(row->text + i * HEX_DIGITS, out)
                                   : row->items[i]->type & (PULLARM_INTEGER | PULLARM_REAL);
        if (!number || !isfinite(*out))
            return false;
    }
    return true;
}

static const pullarm_option layer_keys[] = {
    {"weight", PULLARM_LIST, NULL, NULL, "a row for each output"},
    {"bias", PULLARM_LIST | PULLARM_STRING | PULLARM_NULL, NULL, NULL, "a row, or null for none"},
    {"relu", PULLARM_BOOL | PULLARM_NULL, "null", NULL, "null means on all layers but the last"},
    {0},
};

static pullarm_status add_given_layer(const pullarm_value *layer, bool last,
                                      pa_architecture *architecture) {
    pullarm_value *checked = NULL;
    PA_TRY(pa_options_resolve(&(pa_schema){"a layer", {layer_keys}}, layer, &checked));
    pullarm_value_destroy(checked);
    const bool relu = pa_has(layer, "relu") ? pa_get_bool(layer, "relu") : !last;
    PA_TRY(pa_architecture_add(architecture, pa_member(layer, "weight")->count,
                               relu ? PA_RELU : PA_LINEAR));
    architecture->layers[architecture->depth - 1].unbiased = !pa_has(layer, "bias");
    return PULLARM_OK;
}

static pullarm_status add_given_layers(const pa_neural *self, const pullarm_value *layers,
                                       pa_architecture *architecture) {
    if (layers->count == 0)
        return PA_INVALID("layers is empty");
    for (size_t l = 0; l < layers->count; l++) {
        const pullarm_status status =
            add_given_layer(layers->items[l], l + 1 == layers->count, architecture);
        PA_TRY(PA_WITHIN(status, "layers[%zu]", l));
    }
    const size_t inputs = row_length(pa_member(layers->items[0], "weight")->items[0]);
    if (inputs != architecture->inputs && self->coding == PA_ARM_BLOCKS)
        return PA_INVALID("the network takes %zu inputs, but %zu arms with a block of %zu features "
                          "each make %zu",
                          inputs, self->arms, self->width, architecture->inputs);
    if (inputs != architecture->inputs)
        return PA_INVALID("the network takes %zu inputs, but an arm has %zu features", inputs,
                          architecture->inputs);
    const size_t outputs = architecture->layers[architecture->depth - 1].outputs;
    const size_t wanted = self->embeds ? pa_get_size(self->options, "n_embedding_size") : 1;
    if (wanted && outputs != wanted)
        return PA_INVALID("the network has %zu outputs, but %s %zu", outputs,
                          self->embeds ? "n_embedding_size is" : "a reward needs", wanted);
    return PULLARM_OK;
}

static pullarm_status read_layer(const pullarm_value *given, size_t l, pa_network *network) {
    const pa_layer *layer = &network->layers[l];
    const pullarm_value *weight = pa_member(given, "weight");
    for (size_t j = 0; j < layer->outputs; j++)
        if (!read_row(weight->items[j], layer->inputs, network->parameters + layer->weights + j,
                      layer->stride))
            return PA_INVALID("layers[%zu]: weight[%zu] must hold %zu finite numbers", l, j,
                              layer->inputs);
    if (!layer->unbiased &&
        !read_row(pa_member(given, "bias"), layer->outputs, network->parameters + layer->biases, 1))
        return PA_INVALID("layers[%zu]: bias must hold %zu finite numbers", l, layer->outputs);
    return PULLARM_OK;
}

pullarm_status pa_neural_build(pa_neural *self) {
    const pullarm_value *layers = pa_member(self->options, "layers");
    const size_t blocks = self->coding == PA_ARM_BLOCKS ? self->arms : 1;
    pa_architecture architecture = {.inputs = pa_times(blocks, self->width)};
    if (architecture.inputs > PA_MAX_WIDTH)
        return PA_INVALID("%zu arms with %zu features each are beyond the limit of %d inputs",
                          blocks, self->width, PA_MAX_WIDTH);
    PA_TRY(pa_has(self->options, "layers") ? add_given_layers(self, layers, &architecture)
                                           : add_named_layers(self, &architecture));
    const size_t heads = self->coding == PA_ARM_HEADS ? self->arms : 1;
    if (self->embeds)
        PA_TRY(pa_architecture_add(&architecture, heads, PA_LINEAR));

    pa_network *network = &self->network;
    PA_TRY(pa_network_init(network, &architecture));
    pa_network_randomize(network, pa_rng_from(self->seed, "weights"));
    for (size_t head = 1; head < heads; head++)
        network->parameters[network->layers[network->depth - 1].biases + head] = 0;
    for (size_t l = 0; l < pullarm_value_count(layers); l++)
        PA_TRY(read_layer(layers->items[l], l, network));
    return PULLARM_OK;
}
