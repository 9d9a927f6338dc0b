#include "datasets/lookup.h"

pullarm_status pa_dataset_look_up(const char *name, const char *data, pullarm_value *options,
                                  const pa_dataset_type **type) {
    const bool table = pa_names_a_table(name);
    const pa_component *component;
    PA_TRY(pa_registry_find(&pa_datasets, table ? "table" : name, &component));
    *type = (const pa_dataset_type *)component;
    const pa_schema schema = pa_registry_schema(&pa_datasets, component);
    if (table)
        pa_put_string(options, "path", name);
    if (data && pa_schema_find(&schema, "data"))
        pa_put_string(options, "data", data);
    return pa_value_status(options);
}
