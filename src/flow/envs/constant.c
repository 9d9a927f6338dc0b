/* Numbers that no action changes: a condition that the policy and the reward can see. */
#include "flow/envs/leaf.h"

#include "base/number.h"

static pullarm_status init(void *data, const pullarm_value *options, pullarm_flow_shape *shape) {
    const pullarm_value *list = pa_member(options, "state");
    *(const pullarm_value **)data = list;
    if (list->count == 0)
        return PA_INVALID("state is empty; it must hold at least one number");
    shape->state_dim = shape->policy_input_dim = shape->proxy_dim = list->count;
    shape->action_dim = shape->action_count = shape->max_traj_length = 1;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    for (size_t i = 0; i < list->count; i++)
        shape->source[i] = pullarm_value_real(list->items[i]);
    return PULLARM_OK;
}

static pullarm_status fill_mask(void *data, const double *state, bool backward, bool *mask) {
    (void)data, (void)state;
    mask[0] = backward;
    return PULLARM_OK;
}

static pullarm_status write_text(void *data, const double *state, pullarm_flow_text *text) {
    const pullarm_value *list = *(const pullarm_value **)data;
    for (size_t i = 0; i < list->count; i++) {
        char spelling[PA_NUMBER_SIZE];
        pullarm_flow_text_add(text, i ? ", " : "[");
        if (list->items[i]->type == PULLARM_REAL)
            pullarm_flow_text_add(text, pa_format_real(spelling, state[i]));
        else
            pa_leaf_write_number(&text->text, state[i]);
    }
    pullarm_flow_text_add(text, "]");
    return PULLARM_OK;
}

static const pullarm_option options[] = {
    {"state", PULLARM_LIST, NULL, "(-inf, inf)", "The numbers."},
    {0},
};

const pa_env_type pa_constant_env = {
    {"Constant", "Fixed numbers, whose only action is EOS.", options, NULL},
    .rules = {.data_size = sizeof(const pullarm_value *),
              .init = init,
              .mask = fill_mask,
              .write = write_text},
};
