/* A lattice of spins, set one at a time in any order (Zhang et al. 2022), or row by row. The state
 * has -1, 1 or, until it is set, 0 for each site, row by row. An action is a site and its spin. */
#include "flow/envs/leaf.h"

#include <math.h>
#include <string.h>

typedef struct spins {
    size_t sites, length;
    bool any_order;
} spins;

static const char signs[] = "-.+";

static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    spins *s = data;
    s->any_order = pa_is(options, "order", "any");
    s->length = pa_get_size(options, "length");
    s->sites =
        (size_t)fmin(pow((double)s->length, pa_get_real(options, "n_dim")), PA_FLOW_MAX_ACTIONS);
    shape->state_dim = s->sites;
    shape->policy_input_dim = 3 * s->sites;
    shape->action_dim = 2;
    shape->action_count = 2 * s->sites + 1;
    shape->max_traj_length = s->sites + 1;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    for (size_t site = 0; site < s->sites; site++)
        memcpy(shape->action_space + 4 * site, (double[]){(double)site, -1, (double)site, 1},
               4 * sizeof(double));
    shape->action_space[4 * s->sites] = shape->action_space[4 * s->sites + 1] = -1;
    return PULLARM_OK;
}

static pullarm_status fill_mask(void *data, const double *state, bool backward, bool *mask) {
    const spins *s = data;
    size_t set = 0;
    while (set < s->sites && state[set] != 0)
        set++;
    for (size_t i = 0; i < s->sites; i++) {
        const bool waits = !s->any_order && i + backward != set;
        mask[2 * i] = waits || state[i] != (backward ? -1 : 0);
        mask[2 * i + 1] = waits || state[i] != (backward ? 1 : 0);
    }
    mask[2 * s->sites] = backward || set < s->sites;
    return PULLARM_OK;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    (void)data;
    double *spin = &state[move->index / 2];
    *valid = *spin == (move->backward ? move->action[1] : 0);
    if (*valid)
        *spin = move->backward ? 0 : move->action[1];
    return PULLARM_OK;
}

static pullarm_status validate(void *data, const double *state) {
    for (size_t i = 0; i < ((const spins *)data)->sites; i++)
        if (state[i] != 0 && fabs(state[i]) != 1)
            return PA_INVALID("the state has %.15g at position %zu; it takes -1, 0 and 1", state[i],
                              i);
    return PULLARM_OK;
}

static pullarm_status policy_input(void *data, const double *state, double *input) {
    for (size_t i = 0; i < ((const spins *)data)->sites; i++)
        input[3 * i + (size_t)(state[i] + 1)] = 1;
    return PULLARM_OK;
}

static pullarm_status write_text(void *data, const double *state, pullarm_flow_text *text) {
    const spins *s = data;
    for (size_t i = 0; i < s->sites; i++) {
        pullarm_flow_text_add(text, i && i % s->length == 0 ? " " : "");
        pullarm_flow_text_add(text, (char[]){signs[(size_t)(state[i] + 1)], '\0'});
    }
    return PULLARM_OK;
}

static pullarm_status read_text(void *data, const char *text, double *state) {
    const spins *s = data;
    if (strchr(text, '['))
        return pa_leaf_read_lists(text, 1, s->sites, state);
    size_t count = 0;
    const char *at = text + strspn(text, PA_FLOW_BLANKS);
    for (; *at && strchr(signs, *at) && count < s->sites; at += 1 + strspn(at + 1, PA_FLOW_BLANKS))
        state[count++] = (double)(strchr(signs, *at) - signs) - 1;
    if (*at || count < s->sites)
        return PA_INVALID("'%.80s' is not %zu spins, each + or -, or a point if it is not set",
                          text, s->sites);
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    {"n_dim", PULLARM_INTEGER, "2", "[1, 16]", "Dimensions of the lattice."},
    {"length", PULLARM_INTEGER, "4", "[1, 499999]", "Sites along each."},
    {"order", PULLARM_STRING, "any", "any|rows",
     "In which the sites are set. Row by row is far easier to learn."},
    {0},
};

const pa_env_type pa_spins_env = {
    {"Spins", "A lattice of spins, set in any order.", options, NULL},
    .rules = {.data_size = sizeof(spins),
              .init = init,
              .mask = fill_mask,
              .step = step,
              .validate = validate,
              .policy_input = policy_input,
              .write = write_text,
              .read = read_text},
};
