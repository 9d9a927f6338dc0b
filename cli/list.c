#include "cli.h"

#include <stdio.h>
#include <string.h>

#define HEAD "format: 1, kind: list, version: '" PULLARM_VERSION "'"

static pullarm_status print_option(const pullarm_value *option) {
    const pullarm_value *fallback = pullarm_value_get(option, "default");
    char *json = NULL;
    TRY(pullarm_value_format(fallback, &json));
    const char *word = pullarm_value_string(fallback);
    printf("  %s %s%s\n      %s\n      takes %s\n", text_of(option, "name"), fallback ? "= " : "",
           !fallback         ? "(required)"
           : word && word[0] ? word
                             : json,
           text_of(option, "help"), text_of(option, "accepts"));
    pullarm_free(json);
    return PULLARM_OK;
}

static pullarm_status print_component(const pullarm_value *component) {
    const pullarm_value *options = pullarm_value_get(component, "options");
    printf("%s (%s): %s\n\n", text_of(component, "name"), text_of(component, "kind"),
           text_of(component, "summary"));
    for (size_t i = 0; i < pullarm_value_count(options); i++)
        TRY(print_option(pullarm_value_at(options, i)));
    return PULLARM_OK;
}

static void print_names(const pullarm_value *components) {
    const char *kind = "";
    for (size_t i = 0; i < pullarm_value_count(components); i++) {
        const pullarm_value *component = pullarm_value_at(components, i);
        if (strcmp(kind, text_of(component, "kind")) != 0) {
            kind = text_of(component, "kind");
            printf("%s%s\n", i ? "\n" : "", kind);
        }
        printf("  %-24s %s\n", text_of(component, "name"), text_of(component, "summary"));
    }
    puts("\n`pullarm list NAME` shows one's options.");
}

static pullarm_status show(const invocation *call, const pullarm_value *all, pullarm_value **page) {
    const char *name = call->word_count ? call->words[0] : NULL;
    TRY(pullarm_value_parse("{" HEAD ", components: []}", page));
    pullarm_value *chosen = (pullarm_value *)pullarm_value_get(*page, "components");
    for (size_t i = 0; i < pullarm_value_count(all); i++)
        if (!name || strcmp(name, text_of(pullarm_value_at(all, i), "name")) == 0)
            TRY(pullarm_value_set_value(chosen, NULL, pullarm_value_at(all, i)));
    if (pullarm_value_count(chosen) == 0)
        return refuse("nothing is called '%s'; `pullarm list` shows the names", name);
    if (!call->json && !name)
        print_names(chosen);
    for (size_t i = 0; !call->json && name && i < pullarm_value_count(chosen); i++)
        TRY(print_component(pullarm_value_at(chosen, i)));
    return PULLARM_OK;
}

/* Each as JSON, since the names in them are the user's and may hold anything. */
static pullarm_status print_members(const pullarm_value *map) {
    for (size_t i = 0; i < pullarm_value_count(map); i++) {
        char *json;
        TRY(pullarm_value_format(pullarm_value_at(map, i), &json));
        printf("%-15s %s\n", pullarm_value_key(pullarm_value_at(map, i)), json);
        pullarm_free(json);
    }
    return PULLARM_OK;
}

static pullarm_status print_as_json(const pullarm_value *description) {
    pullarm_value *page;
    TRY(pullarm_value_parse("{" HEAD "}", &page));
    const pullarm_status status = pullarm_value_set_value(page, "policy", description);
    if (!status)
        return print_json(page);
    pullarm_value_destroy(page);
    return status;
}

static pullarm_status show_saved_policy(const char *path, bool json) {
    pullarm_policy *policy;
    pullarm_value *description = NULL;
    TRY(pullarm_policy_load(path, &policy));
    pullarm_status status = pullarm_policy_describe(policy, &description);
    if (!status)
        status = json ? print_as_json(description) : print_members(description);
    pullarm_value_destroy(description);
    pullarm_policy_destroy(policy);
    return status;
}

static pullarm_status list(invocation *call) {
    if (call->word_count && strpbrk(call->words[0], "./"))
        return show_saved_policy(call->words[0], call->json);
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
    .words = "[NAME | ./POLICY_FILE]",
    .max_words = 1,
    .summary = "show the components, the options of one, or a saved policy",
    .example = "pullarm list lin_ucb",
    .run = list,
};
