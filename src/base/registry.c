#include "base/registry.h"

#include "base/memory.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t added_lock = PTHREAD_MUTEX_INITIALIZER;

const pa_component *pa_registry_at(const pa_registry *registry, size_t index) {
    for (const pa_component *const *builtin = registry->builtin; *builtin; builtin++)
        if (index-- == 0)
            return *builtin;
    pthread_mutex_lock(&added_lock);
    const pa_component *added = index < registry->added_count ? registry->added[index] : NULL;
    pthread_mutex_unlock(&added_lock);
    return added;
}

const pa_component *pa_registry_lookup(const pa_registry *registry, const char *name) {
    for (size_t i = 0;; i++) {
        const pa_component *component = pa_registry_at(registry, i);
        if (!component || strcmp(component->name, name) == 0)
            return component;
    }
}

pullarm_status pa_registry_find(const pa_registry *registry, const char *name,
                                const pa_component **component) {
    *component = pa_registry_lookup(registry, name);
    if (*component)
        return PULLARM_OK;
    pa_suggestion suggestion = {.word = name};
    pa_listing names = {0};
    const pa_component *known;
    for (size_t i = 0; (known = pa_registry_at(registry, i)); i++) {
        pa_suggestion_offer(&suggestion, known->name);
        pa_listing_add(&names, "%s", known->name);
    }
    if (suggestion.best)
        pa_error_set("unknown %s '%.80s'; did you mean '%s'?", registry->kind, name,
                     suggestion.best);
    else
        pa_error_set("unknown %s '%.80s'; choose from %s", registry->kind, name, names.text);
    return PULLARM_INVALID;
}

static pullarm_status check_newcomer(const pa_registry *registry, const pa_component *component) {
    const char *name = component->name;
    if (!name || !*name || strpbrk(name, " ,.=/"))
        return PA_INVALID("a %s needs a name, without blanks and any of , . = /", registry->kind);
    for (const pa_component *const *builtin = registry->builtin; *builtin; builtin++)
        if (strcmp((*builtin)->name, name) == 0)
            return PA_INVALID("'%s' is a built-in %s; choose another name", name, registry->kind);
    const pa_schema common = {name, {registry->common}};
    for (const pullarm_option *row = component->options; row && row->name; row++)
        if (pa_schema_find(&common, row->name))
            return PA_INVALID("%s: every %s has an option '%s' already; choose another name", name,
                              registry->kind, row->name);
    return PULLARM_OK;
}

static pullarm_status add_copy(pa_registry *registry, const pa_component *component, size_t size) {
    /* Every copy stays listed, so that a leak checker has nothing to report. */
    static pa_component **copies;
    static size_t copy_count;
    static size_t copy_capacity;
    size_t at = 0;
    while (at < registry->added_count && strcmp(registry->added[at]->name, component->name) != 0)
        at++;
    PA_TRY(PA_RESERVE(copies, copy_capacity, copy_count + 1));
    PA_TRY(PA_RESERVE(registry->added, registry->added_capacity, at + 1));
    pa_component *copy = pa_allocate(1, size);
    if (!copy)
        return PULLARM_NO_MEMORY;
    memcpy(copy, component, size);
    copy->summary = copy->summary ? copy->summary : "";
    registry->added[at] = copies[copy_count++] = copy;
    registry->added_count += at == registry->added_count;
    return PULLARM_OK;
}

pullarm_status pa_registry_add(pa_registry *registry, const pa_component *component, size_t size) {
    PA_TRY(check_newcomer(registry, component));
    pthread_mutex_lock(&added_lock);
    const pullarm_status status = add_copy(registry, component, size);
    pthread_mutex_unlock(&added_lock);
    return status;
}

pullarm_status pa_registry_resolve(const pa_registry *registry, const char *name,
                                   const pullarm_value *given, const pa_component **component,
                                   pullarm_value **resolved) {
    PA_TRY(pa_registry_find(registry, name, component));
    const pa_schema schema = pa_registry_schema(registry, *component);
    return pa_options_resolve(&schema, given, resolved);
}

void pa_registry_describe(const pa_registry *registry, pullarm_value *list) {
    const pa_component *component;
    for (size_t i = 0; (component = pa_registry_at(registry, i)); i++) {
        const pa_schema schema = pa_registry_schema(registry, component);
        pullarm_value *entry = pa_put_new(list, NULL, PULLARM_MAP);
        pa_put_string(entry, "kind", registry->kind);
        pa_put_string(entry, "name", component->name);
        pa_put_string(entry, "summary", component->summary);
        pa_schema_describe(&schema, pa_put_new(entry, "options", PULLARM_LIST));
    }
}
