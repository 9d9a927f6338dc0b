/* Spells out the datasets, policies and swept values of the settings. */
#include "base/file.h"
#include "base/item.h"
#include "base/memory.h"
#include "base/overrides.h"
#include "datasets/lookup.h"
#include "experiment/plan.h"

#include <string.h>

enum { MAX_ENTRANTS = 10000, MAX_SWEPT_KEYS = 16 };
enum { POLICY, DATASET, RULES, TARGETS };

static const char default_policies[] =
    "[auto, {name: lin_ucb, options: {scale: standard}}, "
    "{name: lin_ts, options: {scale: standard}}, {name: squarecb, options: {scale: standard}}, "
    "random]";

static pullarm_status spell_out_policy(const pullarm_value *block, pullarm_value **item) {
    (void)block;
    PA_TRY(pa_item_spell_out(item, "policy", false));
    const char *name = pa_get_string(*item, "name");
    const pa_component *component;
    pullarm_status status = pa_registry_find(&pa_policies, name, &component);
    if (status && pa_is_file(name))
        status = PA_INVALID("%.200s is a file, but each run trains its policies afresh; `pullarm "
                            "evaluate` scores a saved one on a log",
                            name);
    return pa_at_line(status, *item);
}

static pullarm_status spell_out_dataset(const pullarm_value *block, pullarm_value **item) {
    if (pa_has(*item, "open"))
        return PULLARM_OK;
    PA_TRY(pa_item_spell_out(item, "dataset", true));
    const pa_dataset_type *type;
    PA_TRY(pa_at_line(pa_dataset_look_up(pa_get_string(*item, "name"), pa_get_string(block, "data"),
                                         pa_member(*item, "options"), &type),
                      *item));
    return pullarm_value_set_string(*item, "name", type->component.name);
}

/* Makes block[key] a list of maps of name, label and options. */
static pullarm_status spell_out_all(pullarm_value *block, const char *key,
                                    pullarm_status (*spell_out)(const pullarm_value *block,
                                                                pullarm_value **item)) {
    pullarm_value *list = pa_member(block, key);
    if (list->type != PULLARM_LIST) {
        list = pa_value_new(PULLARM_LIST);
        pa_put_copy(list, NULL, pa_member(block, key));
        pa_put(block, key, list);
        PA_TRY(pa_value_status(block));
    }
    if (list->count == 0 || list->count > MAX_ENTRANTS)
        return pa_at_line(
            PA_INVALID("%s lists %zu; it must list 1 to %d", key, list->count, MAX_ENTRANTS), list);
    for (size_t i = 0; i < list->count; i++)
        PA_TRY(spell_out(block, &list->items[i]));
    return PULLARM_OK;
}

static const pa_component *component_of(const pa_registry *registry, const pullarm_value *item) {
    return item ? pa_registry_lookup(registry, pa_get_string(item, "name")) : NULL;
}

/* Reaches nothing if `item` is NULL. */
static pa_override_target target_of(const pa_registry *registry, const pullarm_value *item) {
    const pa_schema schema = item ? pa_registry_schema(registry, component_of(registry, item))
                                  : (pa_schema){.owner = "the open dataset"};
    return (pa_override_target){schema, registry->kind, pa_get_string(item, "label"), NULL};
}

static pa_override_target rules_target(void) {
    return (pa_override_target){{"run", {pa_protocol_options}}, "run", NULL, NULL};
}

static pullarm_status check_sweep(const pullarm_value *sweep) {
    if (sweep->count > MAX_SWEPT_KEYS)
        return PA_INVALID("%zu keys are swept; the limit is %d", sweep->count, MAX_SWEPT_KEYS);
    return pa_sweep_check(sweep);
}

/* Everything in any block that a key could reach. */
typedef struct target_list {
    pa_override_target *items;
    size_t count, capacity;
} target_list;

static pullarm_status add_target(target_list *list, pa_override_target target) {
    PA_TRY(PA_RESERVE(list->items, list->capacity, list->count + 1));
    list->items[list->count++] = target;
    return PULLARM_OK;
}

/* A policy on a dataset, and the swept keys that reach the two. */
typedef struct pairing {
    const pullarm_value *block, *policy, *dataset, *open;
    pa_override_target targets[TARGETS];
    const pullarm_value *swept[MAX_SWEPT_KEYS];
    size_t swept_count;
    bool unasked;
} pairing;

/* Puts the `number`-th combination of the swept values into `values`, and names it in `spec`. */
static void combine(const pairing *pair, size_t number, pullarm_value *values,
                    pullarm_value *spec) {
    pa_text names[2] = {{0}, {0}};
    for (size_t i = 0; i < pair->swept_count; i++) {
        const pullarm_value *list = pair->swept[i];
        const pullarm_value *value = list->items[number % list->count];
        number /= list->count;
        pa_put_copy(values, list->key, value);
        pa_text *name = &names[pa_override_reaches(list->key, &pair->targets[POLICY])];
        pa_sweep_label(name, list->key, value);
    }
    pa_put_string(spec, "setting", names[0].data ? names[0].data : "");
    pa_put_string(spec, "variant", names[1].data ? names[1].data : "");
    spec->failed |= names[0].failed || names[1].failed;
    pa_text_free(&names[0]);
    pa_text_free(&names[1]);
}

static pullarm_status fill_spec(pairing *pair, size_t number, pullarm_value *spec) {
    pullarm_value *policy = pa_put_copy(spec, "policy", pa_member(pair->policy, "options"));
    pullarm_value *dataset =
        pa_put_copy(spec, "dataset", pa_member(pair->block, "dataset_options"));
    pullarm_value *rules = pa_put_new(spec, "run", PULLARM_MAP);
    pa_put_all(dataset, pa_member(pair->dataset, "options"));
    for (const pullarm_option *row = pa_protocol_options; row->name; row++)
        pa_put_copy(rules, row->name, pa_member(pair->block, row->name));
    pa_put_string(spec, "label", pa_item_label(pair->policy));
    pa_put_copy(spec, "dataset_label", pa_member(pair->dataset, "label"));
    pa_put_copy(spec, "open", pair->open);
    pullarm_value *values = pa_put_new(spec, "swept", PULLARM_MAP);
    combine(pair, number, values, spec);
    PA_TRY(pa_value_status(spec));
    pair->targets[POLICY].options = policy;
    pair->targets[DATASET].options = dataset;
    pair->targets[RULES].options = rules;
    PA_TRY(pa_overrides_assign(pa_member(pair->block, "set"), pair->targets, TARGETS));
    return pa_overrides_assign(values, pair->targets, TARGETS);
}

static pullarm_status add_pairing(pullarm_experiment *plan, pairing *pair) {
    const pullarm_value *sweep = pa_member(pair->block, "sweep");
    size_t combinations = 1;
    bool tuned = false;
    for (size_t i = 0; i < sweep->count; i++)
        for (size_t t = 0; t < TARGETS; t++)
            if (pa_override_reaches(sweep->items[i]->key, &pair->targets[t])) {
                pair->swept[pair->swept_count++] = sweep->items[i];
                combinations = pa_times(combinations, sweep->items[i]->count);
                tuned |= t == POLICY && sweep->items[i]->count > 1;
                break;
            }
    if (combinations > MAX_ENTRANTS - plan->entrant_count)
        return PA_INVALID("the sweep makes over %d combinations, which is the limit", MAX_ENTRANTS);
    PA_TRY(PA_RESERVE(plan->entrants, plan->entrant_capacity, plan->entrant_count + combinations));
    for (size_t number = 0; number < combinations; number++) {
        pullarm_value *spec = pa_value_new(PULLARM_MAP);
        if (!spec)
            return PULLARM_NO_MEMORY;
        plan->entrants[plan->entrant_count++] = (pa_entrant){
            .settings = pair->block,
            .type = (const pa_policy_type *)component_of(&pa_policies, pair->policy),
            .dataset_type = (const pa_dataset_type *)component_of(&pa_datasets, pair->dataset),
            .spec = spec,
            .tuned = tuned,
            .unasked = pair->unasked,
        };
        PA_TRY(fill_spec(pair, number, spec));
    }
    return PULLARM_OK;
}

static pullarm_status add_block(pullarm_experiment *plan, pullarm_value *block,
                                bool dataset_is_open, target_list *all) {
    PA_TRY(check_sweep(pa_member(block, "sweep")));
    const bool unasked = !pa_has(block, "policies");
    if (unasked)
        PA_TRY(pullarm_value_set(block, "policies", default_policies));
    PA_TRY(spell_out_all(block, "policies", spell_out_policy));
    if (!dataset_is_open)
        PA_TRY(spell_out_all(block, "dataset", spell_out_dataset));
    const pullarm_value *policies = pa_member(block, "policies");
    const pullarm_value *datasets = dataset_is_open ? NULL : pa_member(block, "dataset");
    for (size_t d = 0; d < (datasets ? datasets->count : 1); d++) {
        const pullarm_value *open = pa_member(pullarm_value_at(datasets, d), "open");
        const pullarm_value *dataset =
            pullarm_value_type(open) == PULLARM_NULL ? pullarm_value_at(datasets, d) : NULL;
        for (size_t p = 0; p < policies->count; p++) {
            pairing pair = {.block = block, .policy = policies->items[p], .dataset = dataset};
            pair.targets[POLICY] = target_of(&pa_policies, pair.policy);
            pair.targets[DATASET] = target_of(&pa_datasets, dataset);
            pair.targets[RULES] = rules_target();
            pair.unasked = unasked;
            pair.open = open;
            PA_TRY(add_pairing(plan, &pair));
            if (d == 0)
                PA_TRY(add_target(all, pair.targets[POLICY]));
        }
        PA_TRY(add_target(all, target_of(&pa_datasets, dataset)));
    }
    return PULLARM_OK;
}

pullarm_status pa_plan_sweep(pullarm_experiment *plan, bool dataset_is_open) {
    target_list all = {0};
    pullarm_status status = add_target(&all, rules_target());
    for (size_t i = 0; i < plan->blocks->count && !status; i++)
        status = add_block(plan, plan->blocks->items[i], dataset_is_open, &all);
    if (!status)
        status = pa_overrides_check(pa_member(plan->settings, "set"), all.items, all.count);
    if (!status)
        status = pa_overrides_check(pa_member(plan->settings, "sweep"), all.items, all.count);
    free(all.items);
    return status;
}
