#include "cli.h"

#include <stdio.h>
#include <string.h>

static void print_info(const pullarm_value *info) {
    const pullarm_value *downloads = pullarm_value_get(info, "downloads");
    clear_progress();
    printf("%s: %s\n\n", string_in(info, "name"), string_in(info, "summary"));
    printf("credit   %s\nlicence  %s\nhome     %s\n", string_in(info, "credit"),
           string_in(info, "licence"), string_in(info, "home"));
    for (size_t i = 0; i < pullarm_value_count(downloads); i++) {
        const pullarm_value *each = pullarm_value_at(downloads, i);
        const double bytes = pullarm_value_real(pullarm_value_get(each, "bytes"));
        printf(bytes < 1e6 ? "\n%s, %.0f kB\n" : "\n%s, %.1f MB\n", string_in(each, "name"),
               bytes / (bytes < 1e6 ? 1e3 : 1e6));
        printf("  from %s\n", string_in(each, "url"));
        if (string_in(each, "path"))
            printf("  at   %s\n", string_in(each, "path"));
    }
}

static pullarm_status data(invocation *call) {
    const char *verb = call->words[0];
    const char *name = call->words[1];
    const bool get = strcmp(verb, "get") == 0;
    if (!get && strcmp(verb, "info") != 0)
        return refuse("unknown action '%s'; it must be get or info", verb);
    const pullarm_value *options = pullarm_value_get(call->settings, "options");
    if (get)
        TRY(pullarm_dataset_fetch(name, options, terminal_observer()));
    pullarm_value *info;
    TRY(pullarm_dataset_info(name, options, &info));
    const pullarm_status status = get ? pullarm_value_set(info, "kind", "data get") : PULLARM_OK;
    if (!status && call->json)
        return print_json(info);
    if (!status)
        print_info(info);
    pullarm_value_destroy(info);
    return status;
}

static const flag flags[] = {
    {"data", 0, FLAG_TEXT, "options.data", "DIR", "folder that may hold it already (PULLARM_DATA)"},
    {"out", 0, FLAG_TEXT, "options.dest_path", "DIR", "download into this folder, not the cache"},
    {"set", 0, FLAG_ASSIGNMENT, "options", "KEY=VALUE", "an option of the dataset"},
    {0},
};

const command data_command = {
    .name = "data",
    .words = "get|info NAME",
    .min_words = 2,
    .max_words = 2,
    .summary = "download a dataset, or show its size, licence and credit",
    .example = "pullarm data get movielens --set version=ml-32m",
    .flags = flags,
    .run = data,
};
