#include "llm/chat/secrets.h"

#include "base/memory.h"

#include <string.h>
#include <strings.h>

/* A shorter key is a placeholder for a server that takes any, and could be part of a move. */
enum { MIN_SECRET_LENGTH = 6, LONGEST_WORD = 15 };

bool pa_names_a_credential(const char *name, size_t length) {
    static const char *const signs[] = {"auth",   "key",        "token",     "secret", "pass",
                                        "cookie", "credential", "signature", "jwt"};
    for (const char *at = name; at < name + length; at++)
        for (size_t i = 0; i < PA_COUNT(signs); i++)
            if (strncasecmp(at, signs[i], strlen(signs[i])) == 0)
                return true;
    return false;
}

void pa_secrets_add(pullarm_value *secrets, const char *secret, size_t length) {
    if (length >= MIN_SECRET_LENGTH)
        pa_put(secrets, NULL, pa_value_new_string(secret, length));
}

/* A word is no secret if it could be an ordinary one, as in "X-Title: bandit": starring that out of
 * a model's replies would change its game. */
void pa_secrets_add_named(pullarm_value *secrets, const char *name, size_t length,
                          const char *value) {
    const char *end = value + strlen(value);
    while (end > value && end[-1] == ' ')
        end--;
    const char *word = end;
    while (word > value && word[-1] != ' ')
        word--;
    const char *letter = word;
    while (letter < end && (*letter | 0x20) >= 'a' && (*letter | 0x20) <= 'z')
        letter++;
    if (letter < end || end - word > LONGEST_WORD || pa_names_a_credential(name, length))
        pa_secrets_add(secrets, word, (size_t)(end - word));
}

/* Members such as max_tokens and stop_token_ids speak of other tokens. */
static bool may_hold_credential(const pullarm_value *member) {
    const char *key = member->key;
    if (!key || (strstr(key, "token") && !(member->type & (PULLARM_STRING | PULLARM_MAP))))
        return false;
    return pa_names_a_credential(key, strlen(key)) || strstr(key, "headers") ||
           strcmp(key, "extra_query") == 0;
}

static void add_within(pullarm_value *secrets, const pullarm_value *value, const char *name,
                       bool suspect) {
    if (suspect && value->type == PULLARM_STRING)
        pa_secrets_add_named(secrets, name, strlen(name), value->text);
    for (size_t i = 0; i < value->count; i++) {
        const pullarm_value *item = value->items[i];
        add_within(secrets, item, item->key ? item->key : name,
                   suspect || may_hold_credential(item));
    }
}

void pa_secrets_add_arguments(pullarm_value *secrets, const pullarm_value *arguments) {
    add_within(secrets, arguments, "", false);
}

void pa_secrets_redact(const pullarm_value *secrets, char *text, size_t length) {
    for (size_t i = 0; text && i < pullarm_value_count(secrets); i++) {
        const pullarm_value *secret = secrets->items[i];
        for (size_t at = 0; at + secret->length <= length; at++)
            if (text[at] == secret->text[0] && memcmp(text + at, secret->text, secret->length) == 0)
                memset(text + at, '*', secret->length);
    }
}

void pa_secrets_redact_all(const pullarm_value *secrets, pullarm_value *value) {
    if (pullarm_value_type(value) == PULLARM_STRING)
        pa_secrets_redact(secrets, value->text, value->length);
    for (size_t i = 0; i < pullarm_value_count(value); i++) {
        char *key = value->items[i]->key;
        pa_secrets_redact(secrets, key, key ? strlen(key) : 0);
        pa_secrets_redact_all(secrets, value->items[i]);
    }
}

void pa_remove_credentials(pullarm_value *arguments) {
    for (size_t i = pullarm_value_count(arguments); i-- > 0;)
        if (may_hold_credential(arguments->items[i]))
            pa_remove(arguments, arguments->items[i]->key);
        else
            pa_remove_credentials(arguments->items[i]);
}
