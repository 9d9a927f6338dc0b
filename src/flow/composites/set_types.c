/* Building a SetFix and a SetFlex. */
#include "flow/composites/sets.h"

#include <string.h>

static pullarm_status make_rules(pa_stage *set, size_t slots, bool flexible) {
    pa_set_rules *rules;
    PA_TRY(PA_ALLOC(rules, 1));
    set->data = rules;
    *rules =
        (pa_set_rules){set, slots, pa_get_bool(set->options, "can_alternate_subenvs"), flexible,
                       .composes = flexible && (!pa_has(set->options, "subenvs") ||
                                                pa_get_bool(set->options, "do_random_subenvs"))};
    return PULLARM_OK;
}

/* Its actions are (i, 0, ...) for each toggle, and an EOS of all -1. */
static pullarm_status make_toggles(pa_stage *set, size_t heading) {
    PA_TRY(PA_ALLOC(set->toggles, 1));
    pa_stage *toggles = set->toggles;
    *toggles = (pa_stage){.type = &pa_toggles_env,
                          .parent = set,
                          .kind = -1,
                          .depth = set->depth + 1,
                          .mask_at = set->flag_count,
                          .output_at = set->shape.policy_output_dim,
                          .data = set->data};
    memcpy(toggles->name, set->name, sizeof set->name);
    pullarm_flow_shape *shape = &toggles->shape;
    *shape = (pullarm_flow_shape){.state_dim = heading,
                                  .action_dim = set->shape.action_dim - 1,
                                  .action_count = set->flag_count + 1,
                                  .max_traj_length = 1};
    PA_TRY(pullarm_flow_shape_allocate(shape));
    for (size_t a = 0; a < set->flag_count; a++)
        shape->action_space[a * shape->action_dim] = (double)a;
    for (size_t i = 0; i < shape->action_dim; i++)
        shape->action_space[shape->eos * shape->action_dim + i] = -1;
    shape->source[PA_SET_ACTIVE] = -1;
    return pa_stage_index_actions(toggles);
}

/* The toggles come first among the actions, and last among the policy outputs. */
static pullarm_status assemble(pa_stage *set) {
    const pa_set_rules *rules = pa_set_rules_of(set);
    pullarm_flow_shape *shape = &set->shape;
    const size_t heading = PA_SET_DONES + rules->slots * (1 + rules->flexible);
    set->flag_count = rules->alternates ? rules->slots : set->kind_count;
    shape->state_dim = heading;
    shape->action_count = set->flag_count + 1;
    shape->mask_dim = 2 * set->flag_count + 1;
    shape->policy_input_dim = 2 * rules->slots + 1 + (rules->flexible ? set->kind_count : 0);
    pa_measure_stages(set);
    PA_TRY(make_toggles(set, heading));
    shape->policy_output_dim += set->flag_count + 1;
    shape->max_traj_length = 3 * shape->max_traj_length + 1;
    PA_TRY(pullarm_flow_shape_allocate(shape));
    pa_copy_stages(set);
    pa_copy_stage(set, set->toggles);
    shape->eos = set->flag_count;
    return PULLARM_OK;
}

static pullarm_status assemble_fixed(pa_stage *set) {
    pa_sort_kinds(set);
    PA_TRY(make_rules(set, set->stage_count, false));
    return assemble(set);
}

/* A kind's index in a list of specs; their count if it is none. */
static size_t find_kind(const pullarm_value *kinds, const pullarm_value *element) {
    if (element->type == PULLARM_INTEGER)
        return PA_MIN((size_t)element->integer, kinds->count);
    size_t kind = 0;
    while (kind < kinds->count && pa_value_hash(kinds->items[kind], 0) != pa_value_hash(element, 0))
        kind++;
    return kind;
}

/* Leaves the kinds in `envs_unique`, and their indices in `subenvs`. */
static pullarm_status spell_out_kinds(pullarm_value *options) {
    const pullarm_value *elements = pa_member(options, "subenvs");
    const bool listed = pa_has(options, "envs_unique");
    pullarm_value *kinds = listed ? pa_member(options, "envs_unique")
                                  : pa_put_new(options, "envs_unique", PULLARM_LIST);
    PA_TRY(pa_value_status(options));
    if (elements->count > pa_get_size(options, "max_elements"))
        return PA_INVALID("subenvs has %zu elements, which is over max_elements", elements->count);
    pullarm_value *indices = pa_value_new(elements->type);
    for (size_t i = 0; i < elements->count; i++) {
        const size_t kind = find_kind(kinds, elements->items[i]);
        if (kind == kinds->count && (listed || elements->items[i]->type == PULLARM_INTEGER)) {
            pullarm_value_destroy(indices);
            return PA_INVALID("element %zu of subenvs is none of envs_unique, nor the index of one",
                              i);
        }
        if (kind == kinds->count)
            pa_put_copy(kinds, NULL, elements->items[i]);
        pa_put_integer(indices, NULL, (int64_t)kind);
    }
    pa_put(options, "subenvs", indices);
    PA_TRY(pa_value_status(options));
    return kinds->count ? PULLARM_OK : PA_INVALID("it needs envs_unique, or subenvs");
}

static pullarm_status plan_flexible(pa_stage *set, pullarm_value *specs) {
    PA_TRY(spell_out_kinds(set->options));
    const pullarm_value *kinds = pa_member(set->options, "envs_unique");
    const size_t slots = pa_get_size(set->options, "max_elements");
    if (kinds->count * slots > PA_FLOW_MAX_LEAVES)
        return PA_INVALID("its kinds times max_elements are over %d, which is the limit",
                          PA_FLOW_MAX_LEAVES);
    for (size_t i = 0; i < kinds->count * slots; i++)
        pa_put_copy(specs, NULL, kinds->items[i / slots]);
    PA_TRY(pa_value_status(specs));
    return make_rules(set, slots, true);
}

static pullarm_status assemble_flexible(pa_stage *set) {
    const pa_set_rules *rules = pa_set_rules_of(set);
    size_t longest = 0;
    set->kind_count = set->stage_count / rules->slots;
    for (size_t i = 0; i < set->stage_count; i++) {
        set->stages[i].kind = (ptrdiff_t)(i / rules->slots);
        longest = PA_MAX(longest, set->stages[i].shape.max_traj_length);
    }
    PA_TRY(assemble(set));
    set->shape.max_traj_length =
        3 * longest * rules->slots + 1 + (rules->composes ? rules->slots + set->kind_count : 0);
    const pullarm_value *elements = pa_member(set->options, "subenvs");
    for (size_t slot = 0; slot < rules->slots; slot++) {
        const bool empty = rules->composes || slot >= elements->count;
        set->shape.source[PA_SET_DONES + slot] = empty;
        set->shape.source[pa_set_kinds_at(rules) + slot] =
            empty ? -1 : pullarm_value_real(elements->items[slot]);
    }
    return PULLARM_OK;
}

static void describe_flexible(const pa_stage *set, pullarm_value *spec) {
    pullarm_value *kinds = pa_put_new(spec, "envs_unique", PULLARM_LIST);
    for (size_t i = 0; i < set->stage_count; i += pa_set_rules_of(set)->slots)
        pa_stage_spec(&set->stages[i], pa_put_new(kinds, NULL, PULLARM_MAP));
}

#define SET_PLAY                                                                                   \
    .complete = pa_set_find_exchangeable, .validate = pa_set_validate,                             \
    .at_source = pa_set_at_source, .has_finished = pa_set_has_finished, .descend = pa_set_descend, \
    .follow = pa_set_follow, .flag_of = pa_set_flag_of, .flagged = pa_set_flagged,                 \
    .policy_input = pa_set_policy_input, .sort = pa_set_sort, .write = pa_set_write,               \
    .read = pa_set_read

static const pa_composite fixed = {pa_plan_subenvs, assemble_fixed, .describe = pa_describe_subenvs,
                                   SET_PLAY};
static const pa_composite flexible = {plan_flexible, assemble_flexible,
                                      .describe = describe_flexible, SET_PLAY};

#define CAN_ALTERNATE                                                                              \
    {                                                                                              \
        "can_alternate_subenvs", PULLARM_BOOL, "true", NULL,                                       \
            "Elements take turns, an action at a time. If not, each runs to its end, and the "     \
            "order of twins does not matter."                                                      \
    }

static const pullarm_option fixed_options[] = {
    {"subenvs", PULLARM_LIST, NULL, NULL, "The elements: each a map with a type."},
    CAN_ALTERNATE,
    {0},
};

static const pullarm_option flexible_options[] = {
    {"max_elements", PULLARM_INTEGER, NULL, "[1, 1024]", "Most elements in an object."},
    {"envs_unique", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "The kinds of element, each a map with a type; null for those of subenvs."},
    {"subenvs", PULLARM_LIST | PULLARM_NULL, "null", NULL,
     "The elements, as such maps or as indices of kinds; null lets the policy choose them."},
    {"do_random_subenvs", PULLARM_BOOL, "false", NULL,
     "Lets the policy choose the elements, whatever subenvs says."},
    CAN_ALTERNATE,
    {0},
};

const pa_env_type pa_set_fix_env = {
    .component = {"SetFix", "Environments run in any order, as elements of one object.",
                  fixed_options, pa_constraint_options},
    .composite = &fixed,
};

const pa_env_type pa_set_flex_env = {
    .component = {"SetFlex", "A Set whose elements vary in number and kind.", flexible_options,
                  NULL},
    .composite = &flexible,
};
