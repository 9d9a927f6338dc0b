/* The hypergrid of Bengio et al. (2021). With t = |s / (H - 1) - ½| in each coordinate,
 *
 *     R = r0 + r1·Π[0.25 < t ≤ 0.5] + r2·Π[0.3 < t < 0.4]
 *
 * Cells can lie exactly on those bounds, so the comparisons are made in whole numbers. */
#include "flow/rewards/reward.h"

#include <math.h>

typedef struct heights {
    double floor, plateau, peak;
} heights;

typedef struct place {
    bool on_plateau, on_peak;
    uint64_t corner;
} place;

/* `offset` is 2t(H - 1) and `last` is H - 1. */
static bool is_peak(double offset, double last) {
    return 5 * offset > 3 * last && 5 * offset < 4 * last;
}

/* A Grid's policy input is a one-hot for each coordinate. */
static double last_cell(const pa_stage *grid) {
    const size_t length = grid->shape.policy_input_dim / grid->shape.state_dim;
    return (double)length - 1;
}

static place place_of(const pa_reward *reward, const double *state) {
    place p = {true, true, 0};
    for (size_t l = 0; l < reward->leaf_count; l++) {
        const pa_stage *leaf = reward->leaves[l];
        const double last = last_cell(leaf);
        for (size_t i = 0; i < leaf->shape.state_dim; i++) {
            const double offset = 2 * state[leaf->state_at + i] - last;
            p.on_plateau &= 2 * fabs(offset) > last;
            p.on_peak &= is_peak(fabs(offset), last);
            p.corner = pa_mix(p.corner + 1 + (offset > 0));
        }
    }
    return p;
}

static pullarm_status init(pa_reward *reward) {
    const pullarm_value *options = reward->options;
    *(heights *)reward->data = (heights){pa_get_real(options, "r0"), pa_get_real(options, "r1"),
                                         pa_get_real(options, "r2")};
    reward->mode_count = 1;
    for (size_t l = 0; l < reward->leaf_count; l++) {
        const double last = last_cell(reward->leaves[l]);
        bool has_peak = false; /* a short grid may have no cell there */
        for (size_t cell = 0; !has_peak && (double)cell <= last; cell++)
            has_peak = is_peak(fabs(2 * (double)cell - last), last);
        reward->mode_count *= has_peak ? exp2((double)reward->leaves[l]->shape.state_dim) : 0;
    }
    return PULLARM_OK;
}

static double value(const pa_reward *reward, const double *state) {
    const place p = place_of(reward, state);
    const heights *r = reward->data;
    return r->floor + r->plateau * p.on_plateau + r->peak * p.on_peak;
}

static bool mode(const pa_reward *reward, const double *state, uint64_t *which) {
    const place p = place_of(reward, state);
    *which = p.corner;
    return p.on_peak;
}

static const pullarm_option options[] = {
    {"r0", PULLARM_REAL, "0.1", "[0, inf)", "Reward of every cell."},
    {"r1", PULLARM_REAL, "0.5", "[0, inf)", "Added on the plateau in each corner."},
    {"r2", PULLARM_REAL, "2", "[0, inf)", "Added on the peak of each plateau."},
    {0},
};

const pa_reward_type pa_hypergrid_reward = {
    {"hypergrid", "A peak near each corner of the Grids' coordinates.", options, NULL},
    .reads = {"Grid"},
    .data_size = sizeof(heights),
    .init = init,
    .value = value,
    .mode = mode,
};
