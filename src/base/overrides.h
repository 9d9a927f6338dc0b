/* What the setting `set` means: a bare key reaches every component that has the option, and
 * SCOPE.KEY reaches those that answer to SCOPE. */
#ifndef PA_BASE_OVERRIDES_H
#define PA_BASE_OVERRIDES_H

#include "base/options.h"

typedef struct pa_override_target {
    pa_schema schema;       /* its owner is a scope */
    const char *kind;       /* a scope too: "policy". A bare key must not span two kinds. */
    const char *label;      /* a third scope, which may hold dots: "subenvs.1". May be NULL. */
    pullarm_value *options; /* the map that receives the values */
} pa_override_target;

/* Applies a map of keys to values, or NULL. The narrower scope wins, whatever the order. A key
 * that reaches nothing is an error. The values are checked later, by pa_options_resolve. */
pullarm_status pa_overrides_apply(const pullarm_value *overrides, const pa_override_target *targets,
                                  size_t count);

/* Its two halves, for keys that are checked against many targets and assigned to a few. */
pullarm_status pa_overrides_check(const pullarm_value *overrides, const pa_override_target *targets,
                                  size_t count);
pullarm_status pa_overrides_assign(const pullarm_value *overrides,
                                   const pa_override_target *targets, size_t count);
bool pa_override_reaches(const char *key, const pa_override_target *target);

/* A key without its scope. */
const char *pa_override_option(const char *key);

/* The setting `sweep` is such a map with a list of values for each key. */
pullarm_status pa_sweep_check(const pullarm_value *sweep);
/* Adds " OPTION=VALUE" to a variant's label. */
void pa_sweep_label(pa_text *label, const char *key, const pullarm_value *value);

#endif
