#include "flow/spec.h"

#include "base/memory.h"

#include <string.h>

pullarm_status pa_flow_spec_check(const pullarm_value *spec) {
    static const pullarm_option sections[] = {
        {"env", PULLARM_MAP | PULLARM_STRING, NULL, NULL, NULL},
        {"reward", PULLARM_MAP | PULLARM_STRING | PULLARM_NULL, "null", NULL, NULL},
        {"train", PULLARM_MAP | PULLARM_NULL, "null", NULL, NULL},
        {0},
    };
    const bool is_map = pullarm_value_type(spec) == PULLARM_MAP;
    pullarm_value *outline = pa_value_new(PULLARM_MAP); /* since a section may hold a large table */
    for (size_t i = 0; is_map && i < spec->count; i++) {
        const pullarm_value *item = spec->items[i];
        pullarm_value *section = item->type == PULLARM_MAP
                                     ? pa_put_new(outline, item->key, PULLARM_MAP)
                                     : pa_put_copy(outline, item->key, item);
        if (section)
            section->line = item->line;
    }
    pullarm_value *resolved = NULL;
    pullarm_status status = pa_value_status(outline);
    if (status == PULLARM_OK)
        status = pa_options_resolve(&(pa_schema){"a flow spec", {sections}},
                                    is_map ? outline : spec, &resolved);
    pullarm_value_destroy(resolved);
    pullarm_value_destroy(outline);
    return status;
}

bool pa_flow_has_functions(const pullarm_value *spec) {
    bool found = spec->type == PULLARM_CALLBACK;
    for (size_t i = 0; !found && i < spec->count; i++)
        found = pa_flow_has_functions(spec->items[i]);
    return found;
}

pullarm_status pa_flow_resolve(const pa_registry *registry, const pullarm_value *spec,
                               const char *example, const pa_component **component,
                               pullarm_value **options) {
    if (pullarm_value_string(spec))
        return pa_registry_resolve(registry, spec->text, NULL, component, options);
    if (!pa_find_string(spec, "type"))
        return PA_INVALID("each %s must be a map with a type, as in %s", registry->kind, example);
    pullarm_value given = *spec; /* borrows the other members, which may be a large table */
    PA_TRY(PA_ALLOC(given.items, spec->count));
    given.count = 0;
    for (size_t i = 0; i < spec->count; i++)
        if (strcmp(spec->items[i]->key, "type") != 0)
            given.items[given.count++] = spec->items[i];
    const pullarm_status status =
        pa_registry_resolve(registry, pa_find_string(spec, "type"), &given, component, options);
    free(given.items);
    return status;
}

void pa_flow_unresolve(const pa_component *component, const pullarm_value *options,
                       pullarm_value *map) {
    pa_put_string(map, "type", component->name);
    pa_put_all(map, options);
}

pullarm_value *pa_flow_results_new(const char *kind) {
    pullarm_value *results = pa_value_new(PULLARM_MAP);
    pa_put_integer(results, "format", 1);
    pa_put_string(results, "kind", kind);
    pa_put_string(results, "version", PULLARM_VERSION);
    return results;
}

pullarm_status pa_flow_results_finish(pullarm_status status, pullarm_value *map,
                                      pullarm_value **results) {
    if (status == PULLARM_OK)
        return pa_value_finish(map, results);
    pullarm_value_destroy(map);
    return status;
}
