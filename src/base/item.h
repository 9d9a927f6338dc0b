/* An item of a list of policies, models or datasets, in any of the ways to give one. */
#ifndef PA_BASE_ITEM_H
#define PA_BASE_ITEM_H

#include "base/value.h"

/* Replaces NAME, LABEL=NAME or a map by a map of name, label (or null) and options. A `literal`
 * text is all name, as a file's is. `kind` is for messages. A failure changes nothing. */
pullarm_status pa_item_spell_out(pullarm_value **item, const char *kind, bool literal);

/* What it goes by in results. */
static inline const char *pa_item_label(const pullarm_value *item) {
    return pa_get_string(item, pa_has(item, "label") ? "label" : "name");
}

#endif
