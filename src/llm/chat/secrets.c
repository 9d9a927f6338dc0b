#include "llm/chat/secrets.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>
#include <strings.h>

/* A short secret may be a placeholder such as "x" or "EMPTY", and so part of a word or a move. */
enum { LONGEST_SHORT_SECRET = 5, LONGEST_WORD = 15 };

static bool is_in_word(char c) { return pa_is_letter(c) || pa_is_digit(c); }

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
    if (length)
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
    while (letter < end && pa_is_letter(*letter))
        letter++;
    if (end - word > (letter < end ? LONGEST_SHORT_SECRET : LONGEST_WORD) ||
        pa_names_a_credential(name, length))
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

/* Letters and digits together, as in "q7x9z", are no word and no number. */
static bool looks_like_key(const pullarm_value *secret) {
    bool letters = false;
    bool digits = false;
    for (size_t i = 0; i < secret->length; i++) {
        letters |= pa_is_letter(secret->text[i]);
        digits |= pa_is_digit(secret->text[i]);
    }
    return letters && digits && secret->length > strlen("2nd");
}

/* As in `Bearer x`, `api-key: x` and `"token": "x"`. */
static bool follows_credential_name(const char *text, const char *at) {
    while (at > text && at[-1] && strchr(" :=\"'\\", at[-1]))
        at--;
    const char *word = at;
    while (word > text && pa_is_letter(word[-1]))
        word--;
    const size_t length = (size_t)(at - word);
    return pa_names_a_credential(word, length) ||
           (length == strlen("Bearer") && strncasecmp(word, "Bearer", length) == 0);
}

static void redact(const pullarm_value *secrets, char *text, size_t length, bool every_word) {
    for (size_t i = 0; text && i < pullarm_value_count(secrets); i++) {
        const pullarm_value *secret = secrets->items[i];
        for (size_t at = 0, end = secret->length; end <= length; at++, end++) {
            if (text[at] != secret->text[0] || memcmp(text + at, secret->text, secret->length) != 0)
                continue;
            const bool whole_word =
                !(at > 0 && is_in_word(text[at - 1])) && !(end < length && is_in_word(text[end]));
            if (secret->length > LONGEST_SHORT_SECRET ||
                (whole_word && (every_word || looks_like_key(secret) ||
                                follows_credential_name(text, text + at))))
                memset(text + at, '*', secret->length);
        }
    }
}

void pa_secrets_redact(const pullarm_value *secrets, char *text, size_t length) {
    redact(secrets, text, length, false);
}

void pa_secrets_redact_error(const pullarm_value *secrets, char *text, size_t length) {
    redact(secrets, text, length, true);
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
