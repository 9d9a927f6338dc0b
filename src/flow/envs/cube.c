/* A point in the unit cube, reached by a jump from the source and then by increments of at least
 * min_incr in every live dimension.
 *
 * An action is the increments and a flag, which is 1 for the jump. The mask is three bits, then the
 * ignored dimensions. The policy output is a Beta mixture for each dimension, over the share of the
 * remaining room to take, then the logits of going back to the source and of EOS. */
#include "flow/envs/beta_mixture.h"
#include "flow/envs/leaf.h"

#include "base/number.h"

#include <string.h>

enum { INCREMENT, JUMP, EOS, ACTIONS };

/* A sum that was meant to be 0 or 1 may miss by rounding. */
static const double rounding = 1e-12;
/* An action that has been through a float32 tensor misses by more. */
static const double single_rounding = 1e-6;

typedef struct cube {
    size_t dims;
    double least; /* min_incr */
    double epsilon;
    pa_beta_mixture mixture;
} cube;

static size_t stride(const cube *c) { return 3 * c->mixture.components; }
static bool at_source(const double *state) { return state[0] < 0; }

/* The logit of leaving the increments: by EOS forward, and by the jump backward. */
static size_t exit_logit(const cube *c, bool backward) { return c->dims * stride(c) + !backward; }

static double room(const cube *c, double coordinate, bool backward) {
    return (backward ? coordinate : 1 - coordinate) - c->least;
}

static const pullarm_option distribution_options[] = {
    {"beta_weights", PULLARM_REAL, "1", NULL, NULL},
    {"beta_alpha", PULLARM_REAL, "10", "(0, inf)", NULL},
    {"beta_beta", PULLARM_REAL, "10", "(0, inf)", NULL},
    {"bernoulli_bts_prob", PULLARM_REAL, "0.1", "[0, 1]", NULL},
    {"bernoulli_eos_prob", PULLARM_REAL, "0.1", "[0, 1]", NULL},
    {0},
};

static double logit(double p) { return log(p / (1 - p)); }

static pullarm_status fill_output(const cube *c, const pullarm_value *options, const char *key,
                                  double *output) {
    pullarm_value *given;
    PA_TRY(pa_options_resolve(&(pa_schema){key, {distribution_options}}, pa_member(options, key),
                              &given));
    const pa_beta_mixture *m = &c->mixture;
    const double component[3] = {pa_get_real(given, "beta_weights"),
                                 logit((pa_get_real(given, "beta_alpha") - m->least) / m->range),
                                 logit((pa_get_real(given, "beta_beta") - m->least) / m->range)};
    for (size_t i = 0; i < c->dims * stride(c); i++)
        output[i] = component[i % 3];
    output[exit_logit(c, true)] = logit(pa_get_real(given, "bernoulli_bts_prob"));
    output[exit_logit(c, false)] = logit(pa_get_real(given, "bernoulli_eos_prob"));
    pullarm_value_destroy(given);
    if (isnan(component[1]) || isnan(component[2]))
        return PA_INVALID("%s: beta_alpha and beta_beta must lie in [%g, %g], which is "
                          "beta_params_min and that plus beta_params_max",
                          key, m->least, m->least + m->range);
    return PULLARM_OK;
}

/* Outputs near zero would be a spike in the middle, from which training never finds the edges.
 * These are low humps side by side, and short trajectories, which are far easier to balance. */
static void fill_broad_output(const cube *c, double *output) {
    const pa_beta_mixture *m = &c->mixture;
    const double count = (double)m->components;
    for (size_t i = 0; i < c->dims * m->components; i++) {
        const double place = ((double)(i % m->components) + 0.5) / count;
        for (size_t side = 0; side < 2; side++) {
            const double wanted = 1 + count * (side ? 1 - place : place);
            output[3 * i + 1 + side] = logit(fmin(fmax(wanted - m->least, 0.2) / m->range, 0.5));
        }
    }
    output[exit_logit(c, true)] = output[exit_logit(c, false)] = logit(0.8);
}

static pullarm_status exclude(void *data, const char *key, const pullarm_value *value,
                              bool *excluded) {
    const cube *c = data;
    if (strcmp(key, "ignored_dims") != 0)
        return PA_INVALID("a constraint sets its 'ignored_dims', not '%.80s'", key);
    bool sound = value->type == PULLARM_LIST && value->count == c->dims;
    for (size_t i = 0; sound && i < c->dims; i++) {
        const pullarm_value *flag = value->items[i];
        sound = (flag->type & (PULLARM_BOOL | PULLARM_INTEGER)) && (flag->integer | 1) == 1;
        excluded[i] = flag->integer != 0;
    }
    if (!sound)
        return PA_INVALID("ignored_dims must be a list of %zu flags, true or false", c->dims);
    return PULLARM_OK;
}

static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    cube *c = data;
    *c = (cube){pa_get_size(options, "n_dim"),
                pa_get_real(options, "min_incr"),
                pa_get_real(options, "epsilon"),
                {pa_get_size(options, "n_comp"), pa_get_real(options, "beta_params_min"),
                 pa_get_real(options, "beta_params_max")}};
    shape->state_dim = shape->policy_input_dim = shape->proxy_dim = c->dims;
    shape->exclusion_count = c->dims;
    shape->action_dim = c->dims + 1;
    shape->action_count = ACTIONS;
    shape->mask_dim = ACTIONS + c->dims;
    shape->policy_output_dim = c->dims * stride(c) + 2;
    shape->max_traj_length = (size_t)ceil(1 / c->least) + 3;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    for (size_t i = 0; i < c->dims; i++)
        shape->source[i] = -1;
    shape->action_space[JUMP * shape->action_dim + c->dims] = 1;
    for (size_t i = 0; i <= c->dims; i++)
        shape->action_space[EOS * shape->action_dim + i] = INFINITY;
    fill_broad_output(c, shape->broad_policy_output);
    PA_TRY(fill_output(c, options, "fixed_distr_params", shape->fixed_policy_output));
    PA_TRY(fill_output(c, options, "random_distr_params", shape->random_policy_output));
    if (!pa_has(options, "ignored_dims"))
        return PULLARM_OK;
    return exclude(c, "ignored_dims", pa_member(options, "ignored_dims"), shape->excluded);
}

/* With no live dimension an increment would change nothing, and could go on for ever. */
static bool has_room(const cube *c, const double *state, const bool *ignored, bool backward) {
    bool any_live = false;
    for (size_t i = 0; i < c->dims; i++) {
        if (!ignored[i] && (backward ? state[i] < c->least : state[i] > 1 - c->least))
            return false;
        any_live |= !ignored[i];
    }
    return any_live;
}

static void fill_mask(void *data, const double *state, bool done, bool backward,
                      const bool *ignored, bool *mask) {
    const cube *c = data;
    if (done && !backward)
        return;
    memcpy(mask + ACTIONS, ignored, c->dims);
    if (at_source(state)) {
        mask[INCREMENT] = mask[JUMP] = backward;
    } else if (done) {
        mask[EOS] = false;
    } else {
        mask[INCREMENT] = !has_room(c, state, ignored, backward);
        mask[JUMP] = !backward || !mask[INCREMENT];
        mask[EOS] = backward;
    }
}

/* The second bit is clear when the jump is the only way. Going backward it is also open wherever an
 * increment is. */
static bool allows(const bool *mask, size_t action, bool backward) {
    if (!mask[JUMP])
        return action == JUMP;
    return action == JUMP ? backward && !mask[INCREMENT] : !mask[action];
}

static size_t valid_actions(void *data, const bool *mask, bool backward, size_t *indices) {
    static const size_t order[ACTIONS] = {JUMP, INCREMENT, EOS};
    (void)data;
    size_t count = 0;
    for (size_t i = 0; i < ACTIONS; i++)
        if (allows(mask, order[i], backward))
            indices[count++] = order[i];
    return count;
}

static bool representative(void *data, const double *action, size_t *index) {
    const cube *c = data;
    const double flag = action[c->dims];
    *index = flag == 0 ? INCREMENT : flag == 1 ? JUMP : EOS;
    for (size_t i = 0; i <= c->dims; i++)
        if (*index == EOS ? action[i] != INFINITY : !isfinite(action[i]))
            return false;
    return true;
}

static double coordinate_after(const double *state, const pullarm_flow_move *move, size_t i) {
    if (move->index == JUMP)
        return move->action[i];
    return move->backward ? state[i] - move->action[i] : state[i] + move->action[i];
}

static bool fits(const cube *c, const double *state, const pullarm_flow_move *move, double slack) {
    const bool jump = move->index == JUMP;
    if (at_source(state) != (jump && !move->backward))
        return false;
    for (size_t i = 0; i < c->dims; i++) {
        const double after = coordinate_after(state, move, i);
        if (after < -slack || after > 1 + slack)
            return false;
        if (move->mask[ACTIONS + i] ? move->action[i] != 0 && !(jump && move->backward)
                                    : !jump && move->action[i] < c->least - c->epsilon)
            return false;
    }
    return true;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    const cube *c = data;
    *valid = fits(c, state, move, rounding);
    for (size_t i = 0; *valid && i < c->dims; i++) {
        const double after = coordinate_after(state, move, i);
        state[i] = move->index == JUMP && move->backward ? -1 : PA_MIN(PA_MAX(after, 0), 1);
    }
    return PULLARM_OK;
}

static void sample(void *data, const double *outputs, const double *state, const bool *mask,
                   bool backward, uint64_t seed, double *action) {
    const cube *c = data;
    pa_rng rng = {seed};
    size_t open[ACTIONS] = {EOS};
    const size_t count = valid_actions(data, mask, backward, open);
    size_t chosen = open[0];
    if (count > 1) {
        const bool exits = pa_rng_uniform(&rng) < pa_sigmoid(outputs[exit_logit(c, backward)]);
        chosen = !exits ? INCREMENT : backward ? JUMP : EOS;
    }
    action[c->dims] = chosen == EOS ? INFINITY : (double)chosen;
    for (size_t i = 0; i < c->dims; i++) {
        if (chosen == EOS || (chosen == JUMP && backward)) {
            action[i] = chosen == EOS ? INFINITY : state[i];
        } else if (mask[ACTIONS + i]) {
            action[i] = 0;
        } else {
            const double u = pa_beta_mixture_draw(&c->mixture, outputs + i * stride(c), &rng);
            action[i] = chosen == JUMP ? u : c->least + u * PA_MAX(room(c, state[i], backward), 0);
        }
    }
}

static double log_density(const cube *c, const double *outputs, const double *state,
                          const pullarm_flow_move *move, double *gradient) {
    double total = 0;
    for (size_t i = 0; i < c->dims; i++) {
        if (move->mask[ACTIONS + i])
            continue;
        double u = move->action[i];
        if (move->index == INCREMENT) {
            const double span = fmax(room(c, state[i], move->backward), c->epsilon);
            u = (u - c->least) / span;
            total -= log(span); /* the Jacobian */
        }
        total += pa_beta_mixture_log_density(&c->mixture, outputs + i * stride(c),
                                             fmin(fmax(u, c->epsilon), 1 - c->epsilon),
                                             gradient ? gradient + i * stride(c) : NULL);
    }
    return total;
}

static double log_prob(void *data, const double *outputs, const double *state,
                       const pullarm_flow_move *move, double *gradient) {
    const cube *c = data;
    const bool exits = move->index == (move->backward ? JUMP : EOS);
    const bool draws = !exits && move->index != EOS;
    if (draws && !fits(c, state, move, single_rounding))
        return -INFINITY;
    double total = draws ? log_density(c, outputs, state, move, gradient) : 0;
    if (allows(move->mask, INCREMENT, move->backward)) {
        const double z = outputs[exit_logit(c, move->backward)];
        total += pa_log_sigmoid(exits ? z : -z);
        if (gradient)
            gradient[exit_logit(c, move->backward)] = exits - pa_sigmoid(z);
    }
    return total;
}

static pullarm_status validate(void *data, const double *state) {
    const cube *c = data;
    for (size_t i = 0; i < c->dims; i++)
        if (state[0] == -1 ? state[i] != -1 : state[i] < 0 || state[i] > 1)
            return PA_INVALID("the state has %.15g at position %zu; it takes numbers in [0, 1], or "
                              "all -1 for the source",
                              state[i], i);
    return PULLARM_OK;
}

static pullarm_status centred(void *data, const double *state, double *point) {
    for (size_t i = 0; i < ((const cube *)data)->dims; i++)
        point[i] = 2 * PA_MAX(state[i], 0) - 1;
    return PULLARM_OK;
}

static pullarm_status write_text(void *data, const double *state, pullarm_flow_text *text) {
    for (size_t i = 0; i < ((const cube *)data)->dims; i++) {
        char spelling[PA_NUMBER_SIZE];
        pullarm_flow_text_add(text, i ? " " : "[");
        pullarm_flow_text_add(text, at_source(state) ? "-1" : pa_format_real(spelling, state[i]));
    }
    pullarm_flow_text_add(text, "]");
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    {"n_dim", PULLARM_INTEGER, "2", "[1, 10000]", "Number of coordinates."},
    {"min_incr", PULLARM_REAL, "0.1", "[1e-6, 1)", "Least that an increment adds to a coordinate."},
    {"n_comp", PULLARM_INTEGER, "1", "[1, 64]", "Components of each Beta mixture."},
    {"beta_params_min", PULLARM_REAL, "1", "[0.001, 1e6]", "Least value of α and β."},
    {"beta_params_max", PULLARM_REAL, "100", "(0, 1e6]", "Range of α and β above the least."},
    {"epsilon", PULLARM_REAL, "1e-6", "[1e-15, 0.1]", "Densities are read this far from 0 and 1."},
    {"kappa", PULLARM_REAL, "1e-3", "[0, 0.5)", "Border left around evaluation grids."},
    {"ignored_dims", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "A flag for each coordinate; a flagged one stays at 0."},
    {"fixed_distr_params", PULLARM_MAP | PULLARM_NULL, "null", NULL,
     "The fixed policy: beta_weights (1), beta_alpha (10), beta_beta (10), bernoulli_bts_prob "
     "(0.1) and bernoulli_eos_prob (0.1)."},
    {"random_distr_params", PULLARM_MAP | PULLARM_NULL, "null", NULL,
     "The random policy, likewise."},
    {0},
};

const pa_env_type pa_cube_env = {
    {"ContinuousCube", "A point in the unit cube, reached by continuous steps.", options, NULL},
    .rules = {.data_size = sizeof(cube),
              .init = init,
              .step = step,
              .validate = validate,
              .policy_input = centred,
              .proxy = centred,
              .write = write_text,
              .exclude = exclude,
              .continuous_mask = fill_mask,
              .valid_actions = valid_actions,
              .representative = representative,
              .sample = sample,
              .log_prob = log_prob},
};
