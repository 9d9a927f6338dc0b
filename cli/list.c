#include "cli.h"

#include <stdio.h>
#include <string.h>

static const char *field(const pullarm_value *map, const char *key) {
    const char *text = pullarm_value_string(pullarm_value_get(map, key));
    return text ? text : "";
}

static pullarm_status print_option(const pullarm_value *option) {
    const pullarm_value *fallback = pullarm_value_get(option, "default");
    char *json = NULL;
    TRY(pullarm_value_format(fallback, &json));
    const char *word = pullarm_value_string(fallback);
    printf("  %s %s%s\n      %s\n      takes %s\n", field(option, "name"), fallback ? "= " : "",
           !fallback         ? "(required)"
           : word && word[0] ? word
                             : json,
           field(option, "help"), field(option, "accepts"));
    pullarm_free(json);
    return PULLARM_OK;
}

static pullarm_status print_component(const pullarm_value *component) {
    const pullarm_value *options = pullarm_value_get(component, "options");
    printf("%s (%s): %s\n\n", field(component, "name"), field(component, "kind"),
           field(component, "summary"));
    for (size_t i = 0; i < pullarm_value_count(options); i++)
        TRY(print_option(pullarm_value_at(options, i)));
    return PULLARM_OK;
}

static void print_names(const pullarm_value *components) {
    const char *kind = "";
    for (size_t i = 0; i < pullarm_value_count(components); i++) {
        const pullarm_value *component = pullarm_value_at(components, i);
        if (strcmp(kind, field(component, "kind")) != 0) {
            kind = field(component, "kind");
            printf("%s%s\n", i ? "\n" : "", kind);
        }
        printf("  %-24s %s\n", field(component, "name"), field(component, "summary"));
    }
    puts("\n`pullarm list NAME` shows one's options.");
}

static pullarm_status show(const invocation *call, const pullarm_value *all, pullarm_value **page) {
    const char *name = call->word_count ? call->words[0] : NULL;
    TRY(pullarm_value_parse("{format: 1, components: []}", page));
    pullarm_value *chosen = (pullarm_value *)pullarm_value_get(*page, "components");
    for (size_t i = 0; i < pullarm_value_count(all); i++)
        if (!name || strcmp(name, field(pullarm_value_at(all, i), "name")) == 0)
            TRY(pullarm_value_set_value(chosen, NULL, pullarm_value_at(all, i)));
    if (pullarm_value_count(chosen) == 0)
        return refuse("nothing is called '%s'; `pullarm list` shows the names", name);
    if (!call->json && !name)
        print_names(chosen);
    for (size_t i = 0; !call->json && name && i < pullarm_value_count(chosen); i++)
        TRY(print_component(pullarm_value_at(chosen, i)));
    return PULLARM_OK;
}

static pullarm_status list(invocation *call) {
    pullarm_value *all;
    pullarm_value *page = NULL;
    TRY(pullarm_components(&all));
    const pullarm_status status = show(call, all, &page);
    pullarm_value_destroy(all);
    if (!status && call->json)
        return print_json(page);
    pullarm_value_destroy(page);
    return status;
}

const command list_command = {
    .name = "list",
    .words = "[NAME]",
    .max_words = 1,
    .summary = "show the components, or the options of one",
    .example = "pullarm list lin_ucb",
    .run = list,
};
