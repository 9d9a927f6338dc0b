#include "formats/tables.h"

pullarm_status pa_opened_open(pa_opened *opened, const pullarm_table *source,
                              const pullarm_value *path, const pullarm_value *options,
                              const pullarm_observer *observer) {
    if (source)
        return pa_table_from_arrow(&opened->table, source, options, observer);
    const pa_paths *paths = &opened->paths;
    PA_TRY(pa_paths_expand(path, &opened->paths));
    pa_paths_name(path, false, opened->name, sizeof opened->name);
    return pa_table_open(&opened->table,
                         &(pa_table_request){(const char *const *)paths->items, paths->count,
                                             paths->count > 1 ? opened->name : NULL, options,
                                             .observer = observer, .columns_only = true});
}

void pa_opened_close(pa_opened *opened) {
    pa_table_close(&opened->table);
    pa_paths_free(&opened->paths);
    pullarm_value_destroy(opened->options);
}

/* Each of an item's features is multiplied by each of a row's, so fewer are hashed. */
static pullarm_status resolve_item_options(const pullarm_value *options, pullarm_value **resolved) {
    pullarm_value *given = pa_value_new(PULLARM_MAP);
    pa_put_integer(given, "hash_features", 64);
    pa_put_integer(given, "text_features", 64);
    pa_put_copy(given, "encoding", pa_member(options, "encoding"));
    pa_put_copy(given, "device", pa_member(options, "device"));
    pa_put_all(given, pa_member(options, "item_options"));
    pullarm_status status = pa_value_status(given);
    if (!status)
        status =
            pa_options_resolve(&(pa_schema){"item_options", {pa_table_options}}, given, resolved);
    pullarm_value_destroy(given);
    return status;
}

pullarm_status pa_items_open(pa_opened *opened, const pullarm_table *source,
                             const pullarm_value *path, const pullarm_value *options,
                             const pullarm_observer *observer) {
    PA_TRY(resolve_item_options(options, &opened->options));
    return pa_opened_open(opened, source, path, opened->options, observer);
}

pullarm_status pa_catalogue_open(const pullarm_table *source, const pullarm_value *path,
                                 const pullarm_value *options, const pullarm_observer *observer,
                                 pa_vocabulary *names, pa_catalogue **catalogue) {
    *catalogue = NULL;
    if (!source && pullarm_value_type(path) == PULLARM_NULL)
        return PULLARM_OK;
    pa_opened items = {0};
    pullarm_status status = pa_items_open(&items, source, path, options, observer);
    if (!status)
        status = pa_catalogue_read(&items.table, names, catalogue);
    pa_opened_close(&items);
    return status;
}
