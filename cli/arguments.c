/* Flags to settings, and a command's help. */
#include "cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

pullarm_status refuse(const char *format, ...) {
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return pullarm_fail(PULLARM_INVALID, message);
}

static void print_flag(const flag *row) {
    char left[64];
    const char letter[] = {'-', row->letter, ',', ' ', '\0'};
    snprintf(left, sizeof left, "%s--%s %s", row->letter ? letter : "", row->name,
             row->placeholder ? row->placeholder : "");
    printf("  %-28s %s\n", left, row->help);
}

static void print_help(const command *which) {
    printf("usage: pullarm %s %s [flags]\n\n%s\n\n", which->name, which->words, which->summary);
    for (const flag *row = which->flags; row && row->name; row++)
        print_flag(row);
    print_flag(&(flag){.name = "json", .help = "print one JSON object instead of text"});
    printf("\nexample:\n  %s\n", which->example);
}

static bool has_option(const pullarm_value *component, const char *name, size_t length) {
    const pullarm_value *options = pullarm_value_get(component, "options");
    for (size_t i = 0; i < pullarm_value_count(options); i++) {
        const char *own = text_of(pullarm_value_at(options, i), "name");
        if (strlen(own) == length && memcmp(own, name, length) == 0)
            return true;
    }
    return false;
}

/* Whether --set might have been meant. */
static bool is_an_option(const command *which, const char *name, size_t length) {
    bool takes_set = false;
    for (const flag *row = which->flags; row && row->name; row++)
        takes_set |= strcmp(row->name, "set") == 0;
    pullarm_value *all = NULL;
    bool found = false;
    if (takes_set && pullarm_components(&all) == PULLARM_OK)
        for (size_t i = 0; i < pullarm_value_count(all); i++) {
            const pullarm_value *component = pullarm_value_at(all, i);
            found |= strcmp(text_of(component, "kind"), "settings") != 0 &&
                     has_option(component, name, length);
        }
    pullarm_value_destroy(all);
    return found;
}

/* Finds the flag that `argument` names, and the value glued to it, if any. */
static pullarm_status find_flag(const command *which, char *argument, const flag **found,
                                char **glued) {
    const bool is_long = argument[1] == '-';
    const size_t length = is_long ? strcspn(argument, "=") : 2;
    *glued = argument[length] ? argument + length + (argument[length] == '=') : NULL;
    const flag *nearest = NULL;
    size_t nearest_shared = 2;
    for (const flag *row = which->flags; row && row->name; row++) {
        size_t shared = 0;
        while (is_long && row->name[shared] && row->name[shared] == argument[2 + shared])
            shared++;
        *found = row;
        if (is_long ? shared + 2 == length && !row->name[shared] : row->letter == argument[1])
            return PULLARM_OK;
        nearest = shared > nearest_shared ? row : nearest;
        nearest_shared = shared > nearest_shared ? shared : nearest_shared;
    }
    if (is_long && is_an_option(which, argument + 2, length - 2))
        refuse("unknown flag %.*s; it is an option, so write --set %.*s=VALUE", (int)length,
               argument, (int)length - 2, argument + 2);
    else if (nearest)
        refuse("unknown flag %.*s; did you mean --%s?", (int)length, argument, nearest->name);
    else
        refuse("unknown flag %s; `pullarm %s --help` lists them", argument, which->name);
    return PULLARM_INVALID;
}

/* The list or map under `key`, made from `empty` if it is not there yet. */
static pullarm_status child_of(pullarm_value *parent, const char *key, const char *empty,
                               pullarm_value **child) {
    if (!pullarm_value_get(parent, key))
        TRY(pullarm_value_set(parent, key, empty));
    *child = (pullarm_value *)pullarm_value_get(parent, key);
    return PULLARM_OK;
}

static pullarm_status add_names(pullarm_value *list, char *text) {
    for (char *rest = text, *name; (name = strsep(&rest, ","));) {
        name += strspn(name, " ");
        for (size_t end = strlen(name); end > 0 && name[end - 1] == ' '; end--)
            name[end - 1] = '\0';
        if (name[0])
            TRY(pullarm_value_set_string(list, NULL, name));
    }
    return PULLARM_OK;
}

static pullarm_status add_assignment(pullarm_value *map, char *text) {
    char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return refuse("'%s' is not KEY=VALUE", text);
    *equals = '\0';
    const char *value = equals + 1;
    const bool blank = value[strspn(value, " \t")] == '\0';
    if (blank || (value[1] == '\0' && strchr("\"'", value[0]))) /* a separator or a quote itself */
        return pullarm_value_set_string(map, text, value);
    return pullarm_value_set(map, text, value);
}

static pullarm_status add_sweep(pullarm_value *map, const char *text) {
    const size_t key = strcspn(text, "=");
    if (!text[key])
        return refuse("'%s' is not KEY=A,B,C", text);
    const size_t size = strlen(text) + sizeof "[]";
    char *bracketed = malloc(size);
    if (!bracketed)
        return pullarm_fail(PULLARM_NO_MEMORY, "out of memory");
    snprintf(bracketed, size, "%.*s=[%s]", (int)key, text, text + key + 1);
    const pullarm_status status = add_assignment(map, bracketed);
    free(bracketed);
    return status;
}

static pullarm_status store(pullarm_value *parent, const flag *row, char *text) {
    const char *key = row->key;
    const char *dot = strchr(key, '.');
    if (dot) {
        char inner[64];
        snprintf(inner, sizeof inner, "%.*s", (int)(dot - key), key);
        TRY(child_of(parent, inner, "{}", &parent));
        key = dot + 1;
    }
    /* Scripts override a flag in this way, but `-m A -b X -m B -b Y` would not do what it seems. */
    if ((row->kind == FLAG_TEXT || row->kind == FLAG_VALUE) && pullarm_value_get(parent, key))
        fprintf(stderr, "note: --%s takes one value, so only its last counts\n", row->name);
    switch (row->kind) {
    case FLAG_SWITCH:
        return pullarm_value_set(parent, key, "true");
    case FLAG_TEXT:
        return pullarm_value_set_string(parent, key, text);
    case FLAG_VALUE:
        return pullarm_value_set(parent, key, text);
    case FLAG_TEXTS:
        TRY(child_of(parent, key, "[]", &parent));
        return pullarm_value_set_string(parent, NULL, text);
    case FLAG_NAMES:
        TRY(child_of(parent, key, "[]", &parent));
        return add_names(parent, text);
    case FLAG_ASSIGNMENT:
        TRY(child_of(parent, key, "{}", &parent));
        return add_assignment(parent, text);
    case FLAG_SWEEP:
        TRY(child_of(parent, key, "{}", &parent));
        return add_sweep(parent, text);
    }
    return PULLARM_OK;
}

/* Reads the flag at **at, and moves on past its value. */
static pullarm_status read_flag(const command *which, char ***at, pullarm_value *settings) {
    const flag *row = NULL;
    char *text = NULL;
    TRY(find_flag(which, **at, &row, &text));
    if (row->kind == FLAG_SWITCH && text)
        return refuse("--%s takes no value", row->name);
    if (row->kind != FLAG_SWITCH && !text) {
        text = *++*at;
        if (!text || strncmp(text, "--", 2) == 0)
            return refuse("--%s needs a value: --%s %s", row->name, row->name, row->placeholder);
    }
    const pullarm_status status = store(settings, row, text);
    return status == PULLARM_INVALID ? refuse("--%s: %s", row->name, pullarm_last_error()) : status;
}

pullarm_status parse_arguments(const command *which, char **arguments, invocation *call,
                               bool *helped) {
    *call = (invocation){.words = arguments};
    TRY(pullarm_value_parse("{}", &call->settings));
    bool flags_ended = false;
    for (char **at = arguments; *at; at++) {
        if (flags_ended || (*at)[0] != '-' || (*at)[1] == '\0') {
            call->words[call->word_count++] = *at;
        } else if (strcmp(*at, "--") == 0) {
            flags_ended = true;
        } else if (strcmp(*at, "--json") == 0) {
            call->json = true;
        } else if (strcmp(*at, "--help") == 0 || strcmp(*at, "-h") == 0) {
            print_help(which);
            *helped = true;
            return PULLARM_OK;
        } else {
            TRY(read_flag(which, &at, call->settings));
        }
    }
    if (call->word_count > which->max_words)
        return refuse("unexpected '%s'; the form is: pullarm %s %s [flags]",
                      call->words[which->max_words], which->name, which->words);
    if (call->word_count < which->min_words)
        return refuse("the form is: pullarm %s %s [flags]", which->name, which->words);
    return PULLARM_OK;
}

pullarm_status store_words(const invocation *call, const char *key) {
    if (call->word_count == 1)
        return pullarm_value_set_string(call->settings, key, call->words[0]);
    pullarm_value *list;
    TRY(child_of(call->settings, key, "[]", &list));
    for (size_t i = 0; i < call->word_count; i++)
        TRY(pullarm_value_set_string(list, NULL, call->words[i]));
    return PULLARM_OK;
}
