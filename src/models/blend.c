#include "models/blend.h"

#include "models/tuning.h"

#include <math.h>

enum { N = PA_BLEND_SIZE };

void pa_blend_init(pa_blend *blend, const double prior[N]) {
    *blend = (pa_blend){0};
    double total = 0;
    for (size_t i = 0; i < N; i++)
        total += prior[i];
    for (size_t i = 0; i < N; i++)
        blend->weights[i] = blend->prior[i] = prior[i] / total;
}

double pa_blend_error(const pa_blend *blend) {
    double squares = 0;
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < N; j++)
            squares += blend->weights[i] * blend->products[i][j] * blend->weights[j];
    return sqrt(fmax(squares, 0));
}

double pa_blend_apart(const pa_blend *blend, size_t i) {
    return fmax(blend->products[i][i] + blend->products[0][0] - 2 * blend->products[i][0], 0);
}

/* Half the derivative of the loss by a weight. The loss is the mix's mean squared error, plus a
 * pull towards the prior, plus a price on each forecast but the first. That price is some standard
 * errors of the derivative itself, so a forecast gets no weight for a gain that luck could explain.
 * It comes in over the first rows, in which nothing could yet be shown. `doubt` is the mix's mean
 * squared error over the rows seen. */
static double slope(const pa_blend *blend, size_t i, double doubt) {
    double sum = pa_tuned.blend_prior_rows * doubt * (blend->weights[i] - blend->prior[i]) +
                 pa_tuned.significance * (1 + blend->caution) *
                     fmin(blend->seen / pa_tuned.trial_rows, 1) *
                     sqrt(pa_blend_apart(blend, i) * doubt);
    for (size_t j = 0; j < N; j++)
        sum += blend->products[i][j] * blend->weights[j];
    return sum;
}

/* Moves the best amount of weight from the forecast that helps least to the one that helps most. */
static void improve(pa_blend *blend, double doubt) {
    size_t from = 0;
    size_t to = 0;
    double steepest = -INFINITY;
    double gentlest = INFINITY;
    for (size_t i = 0; i < N; i++) {
        const double own = slope(blend, i, doubt);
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
                             2 * blend->products[from][to] + 2 * pa_tuned.blend_prior_rows * doubt;
    if (!(curvature > 0 && steepest > gentlest))
        return;
    const double amount = fmin((steepest - gentlest) / curvature, blend->weights[from]);
    blend->weights[from] -= amount;
    blend->weights[to] += amount;
}

void pa_blend_learn(pa_blend *blend, const pa_forecast forecasts[N], double reward, double weight) {
    const double share = pa_fading_share(&blend->seen, weight);
    for (size_t i = 0; i < N; i++) {
        for (size_t j = 0; j < N; j++) {
            const double product = (reward - forecasts[i].mean) * (reward - forecasts[j].mean);
            blend->products[i][j] += share * (product - blend->products[i][j]);
        }
    }
    const double doubt = pow(pa_blend_error(blend), 2) / blend->seen;
    for (int step = 0; step < 2; step++) /* the best weights move slowly, so this keeps up */
        improve(blend, doubt);
}

void pa_blend_replace(pa_blend *blend, const pa_blend *sums) {
    blend->seen = sums->seen;
    for (size_t i = 0; i < N; i++)
        for (size_t j = 0; j < N; j++)
            blend->products[i][j] = sums->products[i][j] / sums->seen;
    for (int step = 0; step < 32; step++)
        improve(blend, pow(pa_blend_error(blend), 2) / blend->seen);
}
