#include "flow/softmax.h"

#include <math.h>

double pa_softmax(const double *logits, const bool *mask, size_t count, double *probabilities) {
    double largest = -INFINITY;
    for (size_t a = 0; a < count; a++)
        largest = !(mask && mask[a]) && logits[a] > largest ? logits[a] : largest;
    double total = 0;
    for (size_t a = 0; a < count; a++)
        total += probabilities[a] = mask && mask[a] ? 0 : exp(logits[a] - largest);
    const double scale = 1 / total;
    for (size_t a = 0; a < count; a++)
        probabilities[a] *= scale;
    return largest + log(total);
}

/* Rounding may leave something over at the end, so the pick is the last one that had a chance. */
size_t pa_flow_pick(const double *probabilities, size_t count, pa_rng *rng) {
    size_t picked = 0;
    double left = pa_rng_uniform(rng);
    for (size_t a = 0; a < count && left >= 0; a++) {
        picked = probabilities[a] > 0 ? a : picked;
        left -= probabilities[a];
    }
    return picked;
}

double pa_log_add(double a, double b) {
    const double larger = fmax(a, b);
    return larger == -INFINITY ? larger : larger + log1p(exp(fmin(a, b) - larger));
}
