/* A walk of a fixed number of steps on a torus of cells, as in Mila's gflownet. The state is the
 * cell, and then the steps taken. An action adds to the angles, and may add nothing. */
#include "flow/envs/leaf.h"

#include "base/number.h"
#include "base/stats.h"

#include <math.h>
#include <string.h>

typedef struct torus {
    size_t dims, reach;
    double angles, steps, largest;
    const pullarm_flow_shape *shape;
} torus;

/* Writes the actions from one dimension on in lexicographic order, or without room only counts
 * them, until they are beyond the limit. */
static void list_actions(const torus *t, size_t dim, size_t used, double *action, double *room,
                         size_t *count) {
    if (dim == t->dims && room)
        memcpy(room + *count * t->dims, action, t->dims * sizeof *action);
    *count += dim == t->dims;
    const int64_t largest = used < t->reach ? (int64_t)t->largest : 0;
    for (int64_t amount = -largest;
         dim < t->dims && amount <= largest && *count <= PA_FLOW_MAX_ACTIONS; amount++) {
        action[dim] = (double)amount;
        list_actions(t, dim + 1, used + (amount != 0), action, room, count);
    }
}

static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    torus *t = data;
    const size_t dims = pa_get_size(options, "n_dim");
    size_t reach;
    PA_TRY(pa_leaf_read_reach(options, dims, &reach));
    *t = (torus){dims,
                 reach,
                 pa_get_real(options, "n_angles"),
                 pa_get_real(options, "length_traj"),
                 pa_get_real(options, "max_increment"),
                 shape};
    double action[100];
    size_t moves = 0;
    list_actions(t, 0, 0, action, NULL, &moves);
    shape->state_dim = dims + 1;
    shape->action_dim = shape->proxy_dim = dims;
    shape->action_count = moves + 1;
    shape->policy_input_dim = dims * (size_t)t->angles + 1;
    shape->max_traj_length = (size_t)t->steps + 1;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    list_actions(t, 0, 0, action, shape->action_space, &(size_t){0});
    for (size_t i = 0; i < dims; i++)
        shape->action_space[moves * dims + i] = t->largest + 1;
    return PULLARM_OK;
}

static double turned(const torus *t, double angle, double amount) {
    return angle + amount - t->angles * floor((angle + amount) / t->angles);
}

/* Whether undoing an action leaves a cell that the earlier steps can have reached. */
static bool can_undo(const torus *t, const double *state, const double *action) {
    const double steps = state[t->dims] - 1;
    double most = 0;
    double total = 0;
    for (size_t i = 0; i < t->dims; i++) {
        const double angle = turned(t, state[i], -action[i]);
        const double needed = ceil(fmin(angle, t->angles - angle) / t->largest);
        most = fmax(most, needed);
        total += needed;
    }
    return most <= steps && total <= steps * (double)t->reach;
}

static pullarm_status fill_mask(void *data, const double *state, bool backward, bool *mask) {
    const torus *t = data;
    const bool arrived = state[t->dims] == t->steps;
    for (size_t a = 0; a < t->shape->eos; a++)
        mask[a] = backward ? !can_undo(t, state, t->shape->action_space + a * t->dims) : arrived;
    mask[t->shape->eos] = backward || !arrived;
    return PULLARM_OK;
}

static pullarm_status step(void *data, double *state, const pullarm_flow_move *move, bool *valid) {
    const torus *t = data;
    const double sign = move->backward ? -1 : 1;
    *valid = move->backward ? can_undo(t, state, move->action) : state[t->dims] < t->steps;
    for (size_t i = 0; *valid && i < t->dims; i++)
        state[i] = turned(t, state[i], sign * move->action[i]);
    state[t->dims] += *valid ? sign : 0;
    return PULLARM_OK;
}

static pullarm_status validate(void *data, const double *state) {
    const torus *t = data;
    PA_TRY(pa_leaf_check_whole(state, t->dims, (size_t)t->angles - 1));
    const pullarm_status status = pa_leaf_check_whole(state + t->dims, 1, (size_t)t->steps);
    return PA_WITHIN(status, "the steps taken");
}

static pullarm_status policy_input(void *data, const double *state, double *input) {
    const torus *t = data;
    for (size_t i = 0; i < t->dims; i++)
        input[i * (size_t)t->angles + (size_t)state[i]] = 1;
    input[t->dims * (size_t)t->angles] = state[t->dims];
    return PULLARM_OK;
}

static pullarm_status fill_proxy(void *data, const double *state, double *proxy) {
    const torus *t = data;
    for (size_t i = 0; i < t->dims; i++)
        proxy[i] = state[i] * 2 * PA_PI / t->angles;
    return PULLARM_OK;
}

void pa_torus_write(const double *state, size_t dims, pullarm_flow_text *text) {
    pa_leaf_write_list(&text->text, state, dims);
    pa_text_add(&text->text, " | ");
    pa_leaf_write_number(&text->text, state[dims]);
}

pullarm_status pa_torus_read(const char *text, size_t dims, double *state) {
    const char *bar = strchr(text, '|');
    const char *end = text + strlen(text);
    const char *after =
        bar ? pa_scan_real(bar + 1 + strspn(bar + 1, PA_FLOW_BLANKS), end, &state[dims]) : NULL;
    if (!after || after[strspn(after, PA_FLOW_BLANKS)])
        return PA_INVALID("'%.80s' is not the angles and the steps taken, as in '[0 1] | 1'", text);
    char *angles = pa_copy_text(text, (size_t)(bar - text));
    const pullarm_status status =
        angles ? pa_leaf_read_lists(angles, 1, dims, state) : PULLARM_NO_MEMORY;
    free(angles);
    return status;
}

static pullarm_status write_text(void *data, const double *state, pullarm_flow_text *text) {
    pa_torus_write(state, ((const torus *)data)->dims, text);
    return PULLARM_OK;
}

static pullarm_status read_text(void *data, const char *text, double *state) {
    return pa_torus_read(text, ((const torus *)data)->dims, state);
}

static const pullarm_option options[] = {
    {"n_dim", PULLARM_INTEGER, "2", "[1, 100]", "Number of angles."},
    {"n_angles", PULLARM_INTEGER, "3", "[2, 1000000]", "Cells around each."},
    {"length_traj", PULLARM_INTEGER, "1", "[1, 1000000]", "Steps in every trajectory, before EOS."},
    {"max_increment", PULLARM_INTEGER, "1", "[1, 1000000]",
     "Most that an action turns an angle, either way."},
    {"max_dim_per_action", PULLARM_INTEGER, "1", "[-1, 100]",
     "Most angles that an action turns; -1 for all."},
    {0},
};

const pa_env_type pa_torus_env = {
    {"Torus", "A walk of fixed length on a torus of cells.", options, NULL},
    .rules = {.data_size = sizeof(torus),
              .init = init,
              .mask = fill_mask,
              .step = step,
              .validate = validate,
              .policy_input = policy_input,
              .proxy = fill_proxy,
              .write = write_text,
              .read = read_text},
};
