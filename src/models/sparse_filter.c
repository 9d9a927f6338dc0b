#include "models/sparse_filter.h"

#include "base/memory.h"

#include <string.h>

enum { TABLE_SIZE = 1 << 21, MOST_PRODUCTS = 1 << 16 };

typedef struct belief {
    float mean;
    float known; /* the share of its prior variance that is gone */
} belief;

typedef struct feature {
    uint32_t index; /* modulo 2^32, which the table's size divides */
    float value;
} feature;

struct pa_sparse_filter {
    size_t width, product_at;
    size_t stride; /* between models; odd, so that those that wrap around do not line up */
    double mean, deviation, noise;
    belief *weights;
    size_t touched; /* the weights beyond this many are still zero */
    feature *features;
    size_t count, capacity;
};

pullarm_status pa_sparse_filter_create(size_t width, size_t product_at, pa_sparse_filter **filter) {
    PA_TRY(PA_ALLOC(*filter, 1));
    **filter = (pa_sparse_filter){
        .width = width, .product_at = product_at, .stride = ((product_at + 1) * width + 1) | 1};
    return PA_ALLOC((*filter)->weights, TABLE_SIZE);
}

void pa_sparse_filter_destroy(pa_sparse_filter *filter) {
    if (!filter)
        return;
    PA_FREE_ALL(filter->weights, filter->features, filter);
}

void pa_sparse_filter_reset(pa_sparse_filter *filter, double mean, double deviation, double noise) {
    memset(filter->weights, 0, filter->touched * sizeof *filter->weights);
    filter->touched = 0;
    filter->mean = mean;
    filter->deviation = deviation;
    filter->noise = noise;
}

/* The products get, between them, the length of x. */
static pullarm_status add_products(pa_sparse_filter *filter, pa_vector x) {
    size_t left = 0;
    double squares[2] = {0};
    for (size_t i = 0; i < x.count; i++) {
        left += x.columns[i] < filter->product_at;
        squares[x.columns[i] < filter->product_at] += x.values[i] * x.values[i];
    }
    const size_t products = left * (x.count - left);
    if (products > MOST_PRODUCTS || !(squares[0] > 1e-30 && squares[1] > 1e-30))
        return PULLARM_OK;
    PA_TRY(PA_RESERVE(filter->features, filter->capacity, filter->count + products));
    const float factor = (float)sqrt(1 / squares[0] + 1 / squares[1]);
    for (size_t i = 0; i < left; i++) {
        const uint32_t first = 1 + (x.columns[i] + 1) * (uint32_t)filter->width;
        for (size_t j = left; j < x.count; j++)
            filter->features[filter->count++] =
                (feature){first + x.columns[j], factor * x.values[i] * x.values[j]};
    }
    return PULLARM_OK;
}

pullarm_status pa_sparse_filter_look(pa_sparse_filter *filter, pa_vector x) {
    PA_TRY(PA_RESERVE(filter->features, filter->capacity, x.count + 1));
    filter->features[0] = (feature){0, 1}; /* the intercept */
    for (size_t i = 0; i < x.count; i++)
        filter->features[1 + i] = (feature){1 + x.columns[i], x.values[i]};
    filter->count = 1 + x.count;
    return filter->product_at ? add_products(filter, x) : PULLARM_OK;
}

static belief *weight_of(const pa_sparse_filter *filter, size_t model, feature f) {
    return &filter->weights[(model * filter->stride + f.index) % TABLE_SIZE];
}

pa_opinion pa_sparse_filter_predict(const pa_sparse_filter *filter, size_t model) {
    float mean = 0;
    float variance = 0;
    for (size_t i = 0; i < filter->count; i++) {
        const feature f = filter->features[i];
        const belief *w = weight_of(filter, model, f);
        mean += w->mean * f.value;
        variance += (1 - w->known) * f.value * f.value;
    }
    return (pa_opinion){filter->mean + filter->deviation * mean, sqrt(variance / filter->noise)};
}

void pa_sparse_filter_learn(pa_sparse_filter *filter, size_t model, double reward, double weight) {
    const pa_opinion before = pa_sparse_filter_predict(filter, model);
    const double doubt = before.deviation * before.deviation + fmax(1 / weight, 1e-3);
    const float gain = (float)(1 / (filter->noise * doubt));
    const float error = (float)fmax(-1e6, fmin((reward - before.mean) / filter->deviation, 1e6));
    for (size_t i = 0; i < filter->count; i++) {
        belief *w = weight_of(filter, model, filter->features[i]);
        const float step = (1 - w->known) * filter->features[i].value;
        w->mean += step * gain * error;
        w->known = PA_MIN(w->known + step * step * gain, 1);
    }
    filter->touched =
        PA_MAX(filter->touched, PA_MIN(pa_times(model + 1, filter->stride), TABLE_SIZE));
}
