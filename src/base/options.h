/* Components and their tables of options. The table alone drives validation, defaults, messages
 * and listings. */
#ifndef PA_BASE_OPTIONS_H
#define PA_BASE_OPTIONS_H

#include "base/value.h"

/* The first member of every type table: policies, datasets, flow environments and so on. */
typedef struct pa_component {
    const char *name;
    const char *summary;
    const pullarm_option *options; /* may be NULL */
    const pullarm_option *family;  /* further options, shared with its relatives; may be NULL */
} pa_component;

/* The options that a component has in all: its own, its family's, then those of its whole kind.
 * An earlier row hides a later one of the same name, which is how a default is overridden. */
enum { PA_SCHEMA_TABLES = 3 };
typedef struct pa_schema {
    const char *owner; /* named in messages */
    const pullarm_option *tables[PA_SCHEMA_TABLES];
} pa_schema;

const pullarm_option *pa_schema_find(const pa_schema *schema, const char *name);
/* The index-th option that is not hidden, or NULL past the last. */
const pullarm_option *pa_schema_at(const pa_schema *schema, size_t index);

/* Checks `given` (a map, or NULL) and makes a map of every option, in the tables' order, with
 * defaults filled in and each value of a type that its row names. Read it with pa_get_*. */
pullarm_status pa_options_resolve(const pa_schema *schema, const pullarm_value *given,
                                  pullarm_value **resolved);

/* Reads a boolean option that is not resolved yet, and so may be spelt `yes`. Accepts NULL. */
bool pa_option_is_true(const pullarm_value *given);

/* Appends {name, accepts, default, help} to `list` for each option; a required one has no default.
 */
void pa_schema_describe(const pa_schema *schema, pullarm_value *list);

#endif
