/* Angles in [0, 2π), reached by a fixed number of turns (Lahlou et al. 2023). The state is the
 * angles, and then the steps taken. An action is a turn of each, drawn from a von Mises mixture;
 * undoing the first leads to the source for certain. The mask has a flag for a turn and one for
 * EOS. */
#include "flow/envs/leaf.h"
#include "flow/envs/von_mises.h"

#include "base/stats.h"

#include <math.h>
#include <string.h>

enum { TURN, EOS, ACTIONS };

/* By how much an action that has been through a float32 tensor may miss the source. */
static const double single_rounding = 1e-5;

typedef struct continuous_torus {
    size_t dims, harmonics;
    double steps;
    pa_von_mises mixture;
} continuous_torus;

static size_t stride(const continuous_torus *t) { return 3 * t->mixture.components; }

static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    continuous_torus *t = data;
    *t = (continuous_torus){
        pa_get_size(options, "n_dim"),
        pa_get_size(options, "policy_encoding_dim_per_angle") / 2,
        pa_get_real(options, "length_traj"),
        {pa_get_size(options, "n_comp"), pa_get_real(options, "vonmises_min_concentration")}};
    shape->state_dim = t->dims + 1;
    shape->action_dim = shape->proxy_dim = t->dims;
    shape->action_count = shape->mask_dim = ACTIONS;
    shape->policy_input_dim = t->dims * (t->harmonics ? 2 * t->harmonics : 1) + 1;
    shape->policy_output_dim = t->dims * stride(t);
    shape->max_traj_length = (size_t)t->steps + 1;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    for (size_t i = 0; i < t->dims; i++)
        shape->action_space[EOS * t->dims + i] = INFINITY;
    /* The broad policy has low humps all around. */
    const size_t components = t->mixture.components;
    for (size_t dim = 0, at = 0; dim < t->dims; dim++)
        for (size_t k = 0; k < components; k++, at += 3) {
            memcpy(shape->fixed_policy_output + at, (double[]){1, 0, 0.5}, 3 * sizeof(double));
            memcpy(shape->random_policy_output + at, (double[]){1, 0, 0.001}, 3 * sizeof(double));
            shape->broad_policy_output[at + 1] = 2 * PA_PI * (double)k / (double)components;
            shape->broad_policy_output[at + 2] = components > 1 ? 0 : -1;
        }
    return PULLARM_OK;
}

static void fill_mask(void *data, const double *state, bool done, bool backward,
                      const bool *excluded, bool *mask) {
    (void)excluded;
    const continuous_torus *t = data;
    mask[TURN] = done || state[t->dims] == (backward ? 0 : t->steps);
    mask[EOS] = backward ? !done : done || !mask[TURN];
}

static size_t valid_actions(void *data, const bool *mask, bool backward, size_t *indices) {
    (void)data, (void)backward;
    indices[0] = mask[TURN] ? EOS : TURN;
    return !mask[indices[0]];
}

static bool representative(void *data, const double *action, size_t *index) {
    *index = action[0] == INFINITY ? EOS : TURN;
    for (size_t i = 0; i < ((const continuous_torus *)data)->dims; i++)
        if (*index == EOS ? action[i] != INFINITY : !isfinite(action[i]))
            return false;
    return true;
}

static bool returns_to_source(const continuous_torus *t, const double *state, bool backward) {
    return backward && state[t->dims] == 1;
}

static bool fits(const continuous_torus *t, const double *state, const pullarm_flow_move *move) {
    bool fit = state[t->dims] != (move->backward ? 0 : t->steps);
    for (size_t i = 0; returns_to_source(t, state, move->backward) && i < t->dims; i++)
        fit &= fabs(remainder(state[i] - move->action[i], 2 * PA_PI)) <= single_rounding;
    return fit;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    const continuous_torus *t = data;
    const double sign = move->backward ? -1 : 1;
    *valid = fits(t, state, move);
    for (size_t i = 0; *valid && i < t->dims; i++) {
        double angle = fmod(state[i] + sign * move->action[i], 2 * PA_PI);
        angle += angle < 0 ? 2 * PA_PI : 0;
        state[i] = angle < 2 * PA_PI && !returns_to_source(t, state, move->backward) ? angle : 0;
    }
    state[t->dims] += *valid ? sign : 0;
    return PULLARM_OK;
}

static void sample(void *data, const double *outputs, const double *state, const bool *mask,
                   bool backward, uint64_t seed, double *action) {
    const continuous_torus *t = data;
    pa_rng rng = {seed};
    for (size_t i = 0; i < t->dims; i++)
        action[i] = mask[TURN] ? INFINITY
                    : returns_to_source(t, state, backward)
                        ? state[i]
                        : pa_von_mises_draw(&t->mixture, outputs + i * stride(t), &rng);
}

static double log_prob(void *data, const double *outputs, const double *state,
                       const pullarm_flow_move *move, double *gradient) {
    const continuous_torus *t = data;
    if (move->index == EOS || returns_to_source(t, state, move->backward))
        return move->index == EOS || fits(t, state, move) ? 0 : -INFINITY;
    double total = 0;
    for (size_t i = 0; i < t->dims; i++)
        total += pa_von_mises_log_density(&t->mixture, outputs + i * stride(t), move->action[i],
                                          gradient ? gradient + i * stride(t) : NULL);
    return total;
}

static pullarm_status validate(void *data, const double *state) {
    const continuous_torus *t = data;
    for (size_t i = 0; i < t->dims; i++)
        if (state[i] < 0 || state[i] >= 2 * PA_PI || (state[t->dims] == 0 && state[i] != 0))
            return PA_INVALID("the state has %.15g at position %zu; an angle is in [0, 2π), and 0 "
                              "before the first step",
                              state[i], i);
    const pullarm_status status = pa_leaf_check_whole(state + t->dims, 1, (size_t)t->steps);
    return PA_WITHIN(status, "the steps taken");
}

/* The cosines of each angle's harmonics, then their sines; or else the angles. Then the steps. */
static pullarm_status policy_input(void *data, const double *state, double *input) {
    const continuous_torus *t = data;
    const size_t half = t->dims * t->harmonics;
    for (size_t i = 0; i < t->dims; i++)
        for (size_t h = 0; h < t->harmonics; h++) {
            input[i * t->harmonics + h] = cos((double)(h + 1) * state[i]);
            input[half + i * t->harmonics + h] = sin((double)(h + 1) * state[i]);
        }
    if (half)
        input[2 * half] = state[t->dims];
    else
        memcpy(input, state, (t->dims + 1) * sizeof *input);
    return PULLARM_OK;
}

static pullarm_status fill_proxy(void *data, const double *state, double *proxy) {
    memcpy(proxy, state, ((const continuous_torus *)data)->dims * sizeof *proxy);
    return PULLARM_OK;
}

static pullarm_status write_text(void *data, const double *state, pullarm_flow_text *text) {
    pa_torus_write(state, ((const continuous_torus *)data)->dims, text);
    return PULLARM_OK;
}

static pullarm_status read_text(void *data, const char *text, double *state) {
    return pa_torus_read(text, ((const continuous_torus *)data)->dims, state);
}

static const pullarm_option options[] = {
    {"n_dim", PULLARM_INTEGER, "2", "[1, 10000]", "Number of angles."},
    {"length_traj", PULLARM_INTEGER, "1", "[1, 1000000]", "Turns in every trajectory, before EOS."},
    {"n_comp", PULLARM_INTEGER, "1", "[1, 64]", "Components of each von Mises mixture."},
    {"policy_encoding_dim_per_angle", PULLARM_INTEGER | PULLARM_NULL, "null", "[0, 1000]",
     "Sines and cosines of each angle in the policy input; null for the angle itself."},
    {"vonmises_min_concentration", PULLARM_REAL, "1e-3", "[1e-6, 1e6]",
     "Added to every concentration."},
    {0},
};

const pa_env_type pa_continuous_torus_env = {
    {"ContinuousTorus", "Angles, reached by a fixed number of continuous turns.", options, NULL},
    .rules = {.data_size = sizeof(continuous_torus),
              .init = init,
              .step = step,
              .validate = validate,
              .policy_input = policy_input,
              .proxy = fill_proxy,
              .write = write_text,
              .read = read_text,
              .continuous_mask = fill_mask,
              .valid_actions = valid_actions,
              .representative = representative,
              .sample = sample,
              .log_prob = log_prob},
};
