/* A walk away from the corner of a hypergrid, which may stop anywhere (Bengio et al. 2021). */
#include "flow/envs/leaf.h"

/* An action has few non-zero entries, so it is kept as `reach` of these, padded with zeros. */
typedef struct increment {
    size_t dim;
    double amount;
} increment;

typedef struct grid {
    size_t dims, length, reach;
    size_t moves; /* the actions before EOS */
    increment *increments;
    double cell_min, cell_max;
} grid;

/* Σ over k ≤ reach of C(dims, k) · largest^k, or some number beyond the limit. */
static size_t count_moves(size_t dims, size_t reach, double largest) {
    double total = 0;
    double term = 1;
    for (size_t k = 1; k <= reach && total <= PA_FLOW_MAX_ACTIONS; k++) {
        term = term * (double)(dims - k + 1) / (double)k * largest;
        total += term;
    }
    return total <= PA_FLOW_MAX_ACTIONS ? (size_t)(total + 0.5) : PA_FLOW_MAX_ACTIONS + 1;
}

/* Writes, over zeros, the action that follows `previous` in lexicographic order. */
static void next_action(const grid *g, double largest, const double *previous, double *action) {
    size_t raised = 0;
    for (size_t i = 0, used = 0; i < g->dims && used < g->reach; i++) {
        raised = previous[i] < largest ? i : raised;
        used += previous[i] != 0;
    }
    for (size_t i = 0; i <= raised; i++)
        action[i] = previous[i] + (i == raised);
}

static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    grid *g = data;
    const double largest = pa_get_real(options, "max_increment");
    g->dims = pa_get_size(options, "n_dim");
    g->length = pa_get_size(options, "length");
    PA_TRY(pa_leaf_read_reach(options, g->dims, &g->reach));
    g->moves = count_moves(g->dims, g->reach, largest);
    g->cell_min = pa_get_real(options, "cell_min");
    g->cell_max = pa_get_real(options, "cell_max");

    shape->state_dim = shape->action_dim = shape->proxy_dim = g->dims;
    shape->action_count = g->moves + 1;
    shape->policy_input_dim = g->dims * g->length;
    shape->max_traj_length = g->dims * g->length + 1;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    PA_TRY(PA_ALLOC(g->increments, g->moves * g->reach));
    for (size_t a = 0; a < g->moves; a++) {
        double *action = shape->action_space + a * g->dims;
        next_action(g, largest, a ? action - g->dims : shape->source, action);
        for (size_t i = 0, used = 0; i < g->dims; i++)
            if (action[i] > 0)
                g->increments[a * g->reach + used++] = (increment){i, action[i]};
    }
    return PULLARM_OK;
}

static void release(void *data) { free(((grid *)data)->increments); }

static inline bool leaves_grid(const grid *g, const double *state, size_t action, bool backward) {
    const increment *part = g->increments + action * g->reach;
    const double length = (double)(int64_t)g->length;
    bool leaves = false;
    for (size_t k = 0; k < g->reach; k++)
        leaves |= backward ? state[part[k].dim] < part[k].amount
                           : state[part[k].dim] + part[k].amount >= length;
    return leaves;
}

static pullarm_status fill_mask(void *data, const double *state, bool backward, bool *mask) {
    const grid g = *(const grid *)data; /* a copy, since writes to a mask could alias anything */
    for (size_t a = 0; a < g.moves; a++)
        mask[a] = leaves_grid(&g, state, a, backward);
    mask[g.moves] = backward;
    return PULLARM_OK;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    const grid *g = data;
    const increment *part = g->increments + move->index * g->reach;
    *valid = !leaves_grid(g, state, move->index, move->backward);
    for (size_t k = 0; *valid && k < g->reach; k++)
        state[part[k].dim] += move->backward ? -part[k].amount : part[k].amount;
    return PULLARM_OK;
}

static pullarm_status validate(void *data, const double *state) {
    const grid *g = data;
    return pa_leaf_check_whole(state, g->dims, g->length - 1);
}

static pullarm_status policy_input(void *data, const double *state, double *input) {
    const grid *g = data;
    for (size_t i = 0; i < g->dims; i++)
        input[i * g->length + (size_t)state[i]] = 1;
    return PULLARM_OK;
}

static pullarm_status fill_proxy(void *data, const double *state, double *proxy) {
    const grid *g = data;
    for (size_t i = 0; i < g->dims; i++)
        proxy[i] = g->cell_min + state[i] * (g->cell_max - g->cell_min) / (double)(g->length - 1);
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    {"n_dim", PULLARM_INTEGER, "2", "[1, 4000]", "Number of coordinates."},
    {"length", PULLARM_INTEGER, "3", "[2, 1000000]", "Cells along each coordinate."},
    {"max_increment", PULLARM_INTEGER, "1", "[1, 1000000]",
     "Most that an action adds to a coordinate."},
    {"max_dim_per_action", PULLARM_INTEGER, "1", "[-1, 4000]",
     "Most coordinates that an action changes; -1 for all."},
    {"cell_min", PULLARM_REAL, "-1", NULL, "Proxy value of the first cell."},
    {"cell_max", PULLARM_REAL, "1", NULL, "Proxy value of the last cell."},
    {0},
};

const pa_env_type pa_grid_env = {
    {"Grid", "A walk on a hypergrid that may stop at any cell.", options, NULL},
    .rules = {.data_size = sizeof(grid),
              .init = init,
              .mask = fill_mask,
              .step = step,
              .release = release,
              .validate = validate,
              .policy_input = policy_input,
              .proxy = fill_proxy},
};
