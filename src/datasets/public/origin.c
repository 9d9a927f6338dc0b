/* What users may ask about a public dataset without playing it. */
#include "base/memory.h"
#include "datasets/public/files.h"

static pullarm_status find_public(const char *name, const pa_dataset_type **type) {
    PA_TRY(pa_registry_find(&pa_datasets, name, (const pa_component **)type));
    if (!(*type)->origin)
        return PA_INVALID("%s has nothing to download; `pullarm list %s` describes it", name, name);
    return PULLARM_OK;
}

static void describe(const pullarm_dataset *dataset, pullarm_value *map) {
    const pa_origin *origin = dataset->type->origin;
    pa_put_integer(map, "format", 1);
    pa_put_string(map, "kind", "data info");
    pa_put_string(map, "version", PULLARM_VERSION);
    pa_put_string(map, "name", dataset->type->component.name);
    pa_put_string(map, "summary", dataset->type->component.summary);
    pa_put_string(map, "credit", origin->credit);
    pa_put_string(map, "licence", origin->licence);
    pa_put_string(map, "home", origin->home);
    pullarm_value *list = pa_put_new(map, "downloads", PULLARM_LIST);
    for (const pa_download *each = origin->downloads; each->name; each++) {
        char path[PA_PATH_SIZE];
        pullarm_value *entry = pa_put_new(list, NULL, PULLARM_MAP);
        pa_put_string(entry, "name", each->name);
        pa_put_string(entry, "url", each->url);
        pa_put_integer(entry, "bytes", (int64_t)each->bytes);
        pa_put_string(entry, "sha256", each->sha256);
        pa_put_string(entry, "member", each->member);
        pa_put_string(entry, "path", pa_data_look(dataset, each->name, path) ? path : NULL);
    }
}

pullarm_status pullarm_dataset_info(const char *name, const pullarm_value *options,
                                    pullarm_value **info) {
    PA_REQUIRE(name);
    PA_REQUIRE(info);
    pullarm_dataset unopened = {0};
    PA_TRY(find_public(name, &unopened.type));
    const pa_schema schema = pa_registry_schema(&pa_datasets, &unopened.type->component);
    PA_TRY(pa_options_resolve(&schema, options, &unopened.options));
    pullarm_value *map = pa_value_new(PULLARM_MAP);
    describe(&unopened, map);
    pullarm_value_destroy(unopened.options);
    return pa_value_finish(map, info);
}

pullarm_status pullarm_dataset_fetch(const char *name, const pullarm_value *options,
                                     const pullarm_observer *observer) {
    PA_REQUIRE(name);
    pullarm_observer watcher;
    PA_TRY(pa_observer_read(&watcher, observer));
    const pa_dataset_type *type;
    pullarm_dataset *dataset;
    char path[PA_PATH_SIZE];
    PA_TRY(find_public(name, &type));
    PA_TRY(pa_dataset_open(type, options, &watcher, &dataset));
    const pa_data_file *late = type->origin->needed_late;
    const pullarm_status status =
        late ? pa_data_find(dataset, late, NULL, &watcher, path) : PULLARM_OK;
    pullarm_dataset_destroy(dataset);
    return status;
}
