#include "base/item.h"

#include "base/options.h"

#include <string.h>

static const pullarm_option item_options[] = {
    {"name", PULLARM_STRING, NULL, NULL, ""},
    {"label", PULLARM_STRING | PULLARM_NULL, "null", NULL, ""},
    {"options", PULLARM_MAP, "{}", NULL, ""},
    {0},
};

pullarm_status pa_item_spell_out(pullarm_value **item, const char *kind, bool literal) {
    const char *text = (*item)->text ? (*item)->text : "";
    const char *equals = literal ? NULL : strchr(text, '=');
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    if ((*item)->type != PULLARM_MAP)
        pa_put_string(map, "name", equals ? equals + 1 : text);
    if (equals && equals > text)
        pa_put(map, "label", pa_value_new_string(text, (size_t)(equals - text)));
    pa_put_all(map, *item);
    pullarm_value *whole = NULL;
    pullarm_status status = pa_value_status(map);
    if (!status)
        status = pa_options_resolve(&(pa_schema){kind, {item_options}}, map, &whole);
    pullarm_value_destroy(map);
    PA_TRY(status);
    whole->line = (*item)->line;
    pullarm_value_destroy(*item);
    *item = whole;
    return PULLARM_OK;
}
