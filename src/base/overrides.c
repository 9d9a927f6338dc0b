#include "base/overrides.h"

#include "base/memory.h"

#include <string.h>

typedef enum reach { MISSES, BARE, BY_KIND, BY_NAME, BY_LABEL } reach;

const char *pa_override_option(const char *key) {
    const char *dot = strrchr(key, '.');
    return dot ? dot + 1 : key;
}

static bool scoped_to(const char *key, const char *scope) {
    const size_t length = (size_t)(pa_override_option(key) - key) - 1;
    return scope && strlen(scope) == length && memcmp(key, scope, length) == 0;
}

static reach scope_reach(const char *key, const pa_override_target *target) {
    if (pa_override_option(key) == key)
        return BARE;
    if (scoped_to(key, target->schema.owner))
        return BY_NAME;
    if (scoped_to(key, target->label))
        return BY_LABEL;
    return scoped_to(key, target->kind) ? BY_KIND : MISSES;
}

static reach key_reach(const char *key, const pa_override_target *target) {
    return pa_schema_find(&target->schema, pa_override_option(key)) ? scope_reach(key, target)
                                                                    : MISSES;
}

static pullarm_status refuse_unknown(const char *key, const pa_override_target *targets,
                                     size_t count) {
    pa_suggestion suggestion = {.word = pa_override_option(key)};
    pa_listing in_scope = {0};
    pa_listing all = {0};
    for (size_t t = 0; t < count; t++) {
        const char *name = targets[t].label ? targets[t].label : targets[t].schema.owner;
        pa_listing_add(&all, "%s", name);
        if (scope_reach(key, &targets[t]) == MISSES)
            continue;
        pa_listing_add(&in_scope, "%s", name);
        for (size_t i = 0; pa_schema_at(&targets[t].schema, i); i++)
            pa_suggestion_offer(&suggestion, pa_schema_at(&targets[t].schema, i)->name);
    }
    const int scope = (int)(pa_override_option(key) - key);
    if (!in_scope.count)
        pa_error_set("cannot set '%.80s': it names none of %s", key,
                     all.count ? all.text : "these");
    else if (suggestion.best)
        pa_error_set("nothing here has the option '%.80s'; did you mean '%.*s%s'?", key, scope, key,
                     suggestion.best);
    else
        pa_error_set("'%.80s' is not an option of %s; `pullarm list NAME` shows each one's options",
                     pa_override_option(key), in_scope.text);
    return PULLARM_INVALID;
}

static pullarm_status check_key(const char *key, const pa_override_target *targets, size_t count) {
    const char *kind = NULL;
    for (size_t t = 0; t < count; t++) {
        if (key_reach(key, &targets[t]) == MISSES)
            continue;
        if (kind && strcmp(kind, targets[t].kind) != 0)
            return PA_INVALID("'%s' has two meanings here; write %s.%s or %s.%s", key, kind,
                              pa_override_option(key), targets[t].kind, pa_override_option(key));
        kind = targets[t].kind;
    }
    return kind ? PULLARM_OK : refuse_unknown(key, targets, count);
}

bool pa_override_reaches(const char *key, const pa_override_target *target) {
    return key_reach(key, target) != MISSES;
}

static size_t key_count(const pullarm_value *overrides) {
    return pullarm_value_type(overrides) == PULLARM_MAP ? overrides->count : 0;
}

pullarm_status pa_overrides_check(const pullarm_value *overrides, const pa_override_target *targets,
                                  size_t count) {
    for (size_t i = 0; i < key_count(overrides); i++)
        PA_TRY(
            pa_at_line(check_key(overrides->items[i]->key, targets, count), overrides->items[i]));
    return PULLARM_OK;
}

pullarm_status pa_overrides_assign(const pullarm_value *overrides,
                                   const pa_override_target *targets, size_t count) {
    for (reach pass = BARE; pass <= BY_LABEL; pass++)
        for (size_t i = 0; i < key_count(overrides); i++) {
            const pullarm_value *value = overrides->items[i];
            for (size_t t = 0; t < count; t++)
                if (key_reach(value->key, &targets[t]) == pass)
                    PA_TRY(pullarm_value_set_value(targets[t].options,
                                                   pa_override_option(value->key), value));
        }
    return PULLARM_OK;
}

pullarm_status pa_overrides_apply(const pullarm_value *overrides, const pa_override_target *targets,
                                  size_t count) {
    PA_TRY(pa_overrides_check(overrides, targets, count));
    return pa_overrides_assign(overrides, targets, count);
}

pullarm_status pa_sweep_check(const pullarm_value *sweep) {
    for (size_t i = 0; i < sweep->count; i++)
        if (sweep->items[i]->type != PULLARM_LIST || sweep->items[i]->count == 0)
            return pa_at_line(PA_INVALID("sweep: %.80s must hold a list of the values to try",
                                         sweep->items[i]->key),
                              sweep->items[i]);
    return PULLARM_OK;
}

void pa_sweep_label(pa_text *label, const char *key, const pullarm_value *value) {
    pa_text_printf(label, " %s=", pa_override_option(key));
    if (value->type == PULLARM_STRING)
        pa_text_add(label, value->text);
    else
        pa_value_write(label, value);
}
