/* The library's messages, with each `key=value` turned into what a user would type. */
#include "cli.h"

#include <stdio.h>
#include <string.h>

#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_."

static const command *speaker;

void speak_for(const command *which) { speaker = which; }

static const flag *flag_for(const char *key, size_t length) {
    for (const flag *row = speaker ? speaker->flags : NULL; row && row->name; row++) {
        const char *dot = strrchr(row->key, '.');
        const char *own = dot ? dot + 1 : row->key;
        if (strlen(own) == length && memcmp(own, key, length) == 0)
            return row;
    }
    return NULL;
}

/* As one word for the shell. */
static void print_quoted(const char *text, size_t length) {
    const bool plain = length && strspn(text, WORD ",:/=@%+-") >= length;
    fputs(plain ? "" : "'", stderr);
    for (size_t i = 0; i < length; i++)
        fprintf(stderr, text[i] == '\'' ? "'\\%c'" : "%c", text[i]);
    fputs(plain ? "" : "'", stderr);
}

/* Prints the option that `text` starts with, if it does, and returns how much of it that took. */
static size_t print_option(const char *text) {
    if (text[0] != '`')
        return 0;
    const char *key = text + 1;
    const size_t length = strspn(key, WORD);
    const char *end = strchr(key, '`');
    if (!length || key[length] != '=' || !end)
        return 0;
    const char *value = key + length + 1;
    const flag *row = flag_for(key, length);
    if (row && row->kind == FLAG_SWITCH) {
        fprintf(stderr, strncmp(value, "true`", 5) == 0 ? "--%s" : "no --%s", row->name);
    } else {
        const char *word = row ? value : key;
        fprintf(stderr, "--%s ", row ? row->name : "set");
        print_quoted(word, (size_t)(end - word));
    }
    return (size_t)(end + 1 - text);
}

void print_message(const char *prefix, const char *text) {
    fprintf(stderr, "%s: ", prefix);
    while (*text) {
        size_t taken = print_option(text);
        if (!taken) {
            taken = 1 + strcspn(text + 1, "`");
            fwrite(text, 1, taken, stderr);
        }
        text += taken;
    }
    fputc('\n', stderr);
}
