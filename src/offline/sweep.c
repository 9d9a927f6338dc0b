#include "offline/sweep.h"

#include "base/item.h"
#include "base/overrides.h"
#include "offline/request.h"

/* Reaches nothing unless the entry is a policy that learns. */
static pa_override_target scope_of(const pullarm_value *entry) {
    const pa_component *component = pa_registry_lookup(&pa_policies, pa_get_string(entry, "name"));
    const bool learns = component && strcmp(component->name, "random") != 0;
    return (pa_override_target){learns ? pa_registry_schema(&pa_policies, component)
                                       : (pa_schema){.owner = "a fixed policy"},
                                "policy", pa_item_label(entry), NULL};
}

static void add_variant(pullarm_value *variants, const pullarm_value *entry, const char *key,
                        const pullarm_value *value) {
    pullarm_value *variant = pa_put_copy(variants, NULL, entry);
    pa_text label = {0};
    pa_text_add(&label, pa_item_label(entry));
    pa_sweep_label(&label, key, value);
    pa_put_copy(pa_member(variant, "options"), pa_override_option(key), value);
    pa_put(variant, "label", label.failed ? NULL : pa_value_new_string(label.data, label.length));
    pa_text_free(&label);
}

/* `variants` starts as the one entry, whose own label is the scope of every key. */
static pullarm_status vary(pullarm_value **variants, const pa_override_target *scope,
                           const pullarm_value *values) {
    if (!pa_override_reaches(values->key, scope))
        return PULLARM_OK;
    if (pa_times((*variants)->count, values->count) > PA_MAX_TARGETS)
        return PA_INVALID("the sweep makes over %d policies, which is the limit", PA_MAX_TARGETS);
    pullarm_value *more = pa_value_new(PULLARM_LIST);
    for (size_t i = 0; i < (*variants)->count; i++)
        for (size_t j = 0; j < values->count; j++)
            add_variant(more, (*variants)->items[i], values->key, values->items[j]);
    pullarm_value_destroy(*variants);
    return pa_value_finish(more, variants);
}

static pullarm_status expand(const pullarm_value *sweep, const pullarm_value *entry,
                             pullarm_value *all) {
    const pa_override_target scope = scope_of(entry);
    pullarm_value *variants = pa_value_new(PULLARM_LIST);
    pa_put_copy(variants, NULL, entry);
    pullarm_status status = pa_value_status(variants);
    for (size_t i = 0; i < sweep->count && !status; i++)
        status = vary(&variants, &scope, sweep->items[i]);
    for (size_t i = 0; !status && i < variants->count && all->count <= PA_MAX_TARGETS; i++)
        pa_put_copy(all, NULL, variants->items[i]);
    pullarm_value_destroy(variants);
    return status;
}

static pullarm_status check(const pullarm_value *sweep, const pullarm_value *policies) {
    PA_TRY(pa_sweep_check(sweep));
    pa_override_target *scopes;
    PA_TRY(PA_ALLOC(scopes, policies->count));
    for (size_t i = 0; i < policies->count; i++)
        scopes[i] = scope_of(policies->items[i]);
    const pullarm_status status = pa_overrides_check(sweep, scopes, policies->count);
    free(scopes);
    return status;
}

pullarm_status pa_sweep_policies(pullarm_value *settings) {
    const pullarm_value *sweep = pa_member(settings, "sweep");
    const pullarm_value *policies = pa_member(settings, "policies");
    if (sweep->count == 0)
        return PULLARM_OK;
    PA_TRY(check(sweep, policies));
    pullarm_value *all;
    PA_TRY(pa_value_finish(pa_value_new(PULLARM_LIST), &all));
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; i < policies->count && !status; i++)
        status = expand(sweep, policies->items[i], all);
    pa_put(settings, "policies", all);
    return status ? status : pa_value_status(settings);
}
