/* The corners proxy of Mila's gflownet, on the proxy values y of Grids and Cubes:
 *
 *     (2πv)^(-D/2) · exp(-Σ(|y| - μ)² / 2v) */
#include "flow/rewards/reward.h"

#include "base/stats.h"

#include <math.h>

typedef struct corners {
    double mu, variance;
    bool gaussian, thresholded;
} corners;

static pullarm_status init(pa_reward *reward) {
    const pullarm_value *options = reward->options;
    *(corners *)reward->data =
        (corners){pa_get_real(options, "mu"), pa_get_real(options, "sigma"),
                  pa_get_bool(options, "do_gaussians"), pa_get_bool(options, "do_threshold")};
    return PA_ALLOC(reward->numbers, reward->env->shape.proxy_dim);
}

static double value(const pa_reward *reward, const double *state) {
    const corners *c = reward->data;
    double squares = 0;
    double dims = 0;
    bool on_plateau = true;
    bool on_peak = true;
    for (size_t l = 0; l < reward->leaf_count; l++) {
        const pa_stage *leaf = reward->leaves[l];
        leaf->type->rules.proxy(leaf->data, state + leaf->state_at, reward->numbers);
        for (size_t i = 0; i < leaf->shape.proxy_dim; i++) {
            const double y = fabs(reward->numbers[i]);
            squares += (y - c->mu) * (y - c->mu);
            on_plateau &= y >= 0.5;
            on_peak &= y >= 0.6 && y < 0.8;
        }
        dims += (double)leaf->shape.proxy_dim;
    }
    if (!c->gaussian)
        return 0.01 + 0.5 * on_plateau + 2 * on_peak;
    const double q = exp(-(dims * log(2 * PA_PI * c->variance) + squares / c->variance) / 2);
    if (!c->thresholded || q >= 100)
        return q;
    return q >= 3 ? 10 : q >= 2 ? 2 : 1e-6;
}

static const pullarm_option options[] = {
    {"mu", PULLARM_REAL, "0.75", NULL, "Distance of each bump from the centre, along every axis."},
    {"sigma", PULLARM_REAL, "0.05", "(0, inf)", "Variance of each bump."},
    {"do_gaussians", PULLARM_BOOL, "true", NULL, "False gives flat steps of 0.01, 0.51 and 2.51."},
    {"do_threshold", PULLARM_BOOL, "false", NULL,
     "Maps values in [0, 2), [2, 3) and [3, 100) to 1e-6, 2 and 10."},
    {0},
};

const pa_reward_type pa_corners_reward = {
    {"corners", "A Gaussian bump in each corner of the Grids and Cubes.", options, NULL},
    .reads = {"Grid", "ContinuousCube"},
    .data_size = sizeof(corners),
    .init = init,
    .value = value,
};
