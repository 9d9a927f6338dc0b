/* What the settings may say in short: a folder for its tables, and always:ARM for a policy. */
#include "base/file.h"
#include "base/item.h"
#include "base/memory.h"
#include "experiment/plan.h"
#include "io/text_file.h"

#include <dirent.h>
#include <string.h>

static pullarm_status spell_out_always(pullarm_value **item) {
    static const char prefix[] = "always:";
    PA_TRY(pa_item_spell_out(item, "policy", false));
    const char *name = pa_get_string(*item, "name");
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return PULLARM_OK;
    if (!pa_has(*item, "label"))
        pa_put_string(*item, "label", name);
    pa_put_string(pa_member(*item, "options"), "arm", name + strlen(prefix));
    pa_put_string(*item, "name", "always");
    return pa_value_status(*item);
}

static int may_be_table(const struct dirent *entry) { return !pa_is_incidental(entry->d_name); }

static int by_name(const struct dirent **a, const struct dirent **b) {
    return strcmp((*a)->d_name, (*b)->d_name);
}

/* `item` names the folder, and lends its options to each table. */
static pullarm_status add_tables(const pullarm_value *item, const char *folder,
                                 pullarm_value *list) {
    if (pa_has(item, "label"))
        return PA_INVALID("%s is a folder, whose tables go by their own names, not a label",
                          folder);
    struct dirent **entries;
    const int count = scandir(folder, &entries, may_be_table, by_name);
    if (count < 0)
        return PA_SYSTEM("read", folder);
    const size_t before = list->count;
    pullarm_status status = PULLARM_OK;
    for (int i = 0; i < count; i++) {
        char path[PA_PATH_SIZE];
        status = status ? status : pa_path_join(path, folder, entries[i]->d_name);
        if (!status && pa_is_file(path)) {
            pullarm_value *table = pa_put_new(list, NULL, PULLARM_MAP);
            pa_put_all(table, item);
            pa_put_string(table, "name", path);
        }
        free(entries[i]);
    }
    free(entries);
    PA_TRY(status ? status : pa_value_status(list));
    return list->count > before ? PULLARM_OK : PA_INVALID("the folder %s holds no table", folder);
}

static pullarm_status add_dataset(const pullarm_value *item, pullarm_value *list) {
    const char *name =
        pullarm_value_string(item->type == PULLARM_MAP ? pa_member(item, "name") : item);
    if (name && pa_names_a_table(name) && pa_is_folder(name))
        return pa_at_line(add_tables(item, name, list), item);
    pa_put_copy(list, NULL, item);
    return pa_value_status(list);
}

static pullarm_status spell_out_folders(pullarm_value *block) {
    const pullarm_value *given = pa_member(block, "dataset");
    const bool listed = given->type == PULLARM_LIST;
    pullarm_value *list = pa_value_new(PULLARM_LIST);
    if (!list)
        return PULLARM_NO_MEMORY;
    list->line = given->line;
    pullarm_status status = PULLARM_OK;
    for (size_t i = 0; i < (listed ? given->count : 1) && !status; i++)
        status = add_dataset(listed ? given->items[i] : given, list);
    pa_put(block, "dataset", list);
    return status ? status : pa_value_status(block);
}

pullarm_status pa_spell_out_shorthand(pullarm_value *block) {
    pullarm_value *policies = pa_member(block, "policies");
    for (size_t i = 0; i < pullarm_value_count(policies); i++)
        PA_TRY(spell_out_always(&policies->items[i]));
    return spell_out_folders(block);
}
