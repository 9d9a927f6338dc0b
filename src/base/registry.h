/* The components of one kind, by name: those built in, and those that users add. Thread-safe. */
#ifndef PA_BASE_REGISTRY_H
#define PA_BASE_REGISTRY_H

#include "base/options.h"

typedef struct pa_registry {
    const char *kind;                   /* "policy" */
    const pa_component *const *builtin; /* ends with NULL */
    const pullarm_option *common;       /* options that all of them have; may be NULL */
    const pa_component **added;
    size_t added_count, added_capacity;
} pa_registry;

/* NULL past the last one. */
const pa_component *pa_registry_at(const pa_registry *registry, size_t index);
/* NULL for an unknown name. */
const pa_component *pa_registry_lookup(const pa_registry *registry, const char *name);
/* Fails for an unknown name, suggesting the nearest. */
pullarm_status pa_registry_find(const pa_registry *registry, const char *name,
                                const pa_component **component);

/* Checks a user's component, and adds a copy of the `size` bytes that start with it. It takes the
 * place of an added one of the same name, as a notebook that runs a cell again expects; a built-in
 * name is refused. The copy is never freed: handles may outlive its place here. */
pullarm_status pa_registry_add(pa_registry *registry, const pa_component *component, size_t size);

static inline pa_schema pa_registry_schema(const pa_registry *registry,
                                           const pa_component *component) {
    return (pa_schema){component->name, {component->options, component->family, registry->common}};
}

/* pa_registry_find, then pa_options_resolve. */
pullarm_status pa_registry_resolve(const pa_registry *registry, const char *name,
                                   const pullarm_value *given, const pa_component **component,
                                   pullarm_value **resolved);

/* Appends {kind, name, summary, options} to `list` for each component. */
void pa_registry_describe(const pa_registry *registry, pullarm_value *list);

#endif
