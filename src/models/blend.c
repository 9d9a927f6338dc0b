#include "models/blend.h"

#include <math.h>

enum { N = PA_BLEND_EXPERTS };

void pa_blend_init(pa_blend *blend, const double prior[N]) {
    *blend = (pa_blend){0};
    double total = 0;
    for (size_t i = 0; i < N; i++)
        total += prior[i];
    for (size_t i = 0; i < N; i++)
        blend->weights[i] = blend->prior[i] = prior[i] / total;
}

void pa_blend_favour(pa_blend *blend, size_t expert, double factor) {
    const double total = 1 + (factor - 1) * blend->prior[expert];
    blend->prior[expert] *= factor;
    for (size_t i = 0; i < N; i++)
        blend->prior[i] /= total;
}

pa_opinion pa_blend_mix(const pa_blend *blend, const pa_opinion opinions[N]) {
    pa_opinion mix = {0};
    for (size_t i = 0; i < N; i++) {
        mix.mean += blend->weights[i] * opinions[i].mean;
        mix.deviation += blend->weights[i] * opinions[i].deviation;
    }
    return mix;
}

double pa_blend_error(const pa_blend *blend) {
    double squares = 0;
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < N; j++)
            squares += blend->weights[i] * blend->products[i][j] * blend->weights[j];
    return sqrt(fmax(squares, 0));
}

/* Half the derivative of the loss by a weight. The loss is the mix's mean squared error plus
 * pull · |weights − prior|². */
static double slope(const pa_blend *blend, size_t i, double pull) {
    double sum = pull * (blend->weights[i] - blend->prior[i]);
    for (size_t j = 0; j < N; j++)
        sum += blend->products[i][j] * blend->weights[j];
    return sum;
}

/* Moves the best amount of weight from the expert that helps least to the one that helps most. */
static void improve(pa_blend *blend, double pull) {
    size_t from = 0;
    size_t to = 0;
    double steepest = -INFINITY;
    double gentlest = INFINITY;
    for (size_t i = 0; i < N; i++) {
        const double own = slope(blend, i, pull);
        if (blend->weights[i] > 0 && own > steepest) {
            steepest = own;
            from = i;
        }
        if (blend->prior[i] > 0 && own < gentlest) {
            gentlest = own;
            to = i;
        }
    }
    const double curvature = blend->products[from][from] + blend->products[to][to] -
                             2 * blend->products[from][to] + 2 * pull;
    if (!(curvature > 0 && steepest > gentlest))
        return;
    const double amount = fmin((steepest - gentlest) / curvature, blend->weights[from]);
    blend->weights[from] -= amount;
    blend->weights[to] += amount;
}

void pa_blend_learn(pa_blend *blend, const pa_opinion opinions[N], double reward, double weight) {
    const double share = pa_fading_share(&blend->seen, weight);
    for (size_t i = 0; i < N; i++) {
        for (size_t j = 0; j < N; j++) {
            const double product = (reward - opinions[i].mean) * (reward - opinions[j].mean);
            blend->products[i][j] += share * (product - blend->products[i][j]);
        }
    }
    /* The prior is worth a few observations. The best weights move slowly, so two steps keep up. */
    const double pull = 5 * pow(pa_blend_error(blend), 2) / blend->seen;
    improve(blend, pull);
    improve(blend, pull);
}
