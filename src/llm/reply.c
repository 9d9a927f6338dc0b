#include "llm/reply.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/* Moves past `word`, given in lower case, if it comes next in any case. */
static bool take(const char **at, const char *end, const char *word) {
    const char *next = *at;
    for (; *word; word++, next++)
        if (next == end || (*next >= 'A' && *next <= 'Z' ? *next | 0x20 : *next) != *word)
            return false;
    *at = next;
    return true;
}

size_t pa_sound_length(const char *bytes, size_t length) {
    size_t at = 0;
    for (size_t size; at < length && bytes[at]; at += size) {
        uint32_t code;
        size = (uint8_t)bytes[at] < 0x80 ? 1 : pa_utf8_decode(bytes + at, length - at, &code);
        if (size == 0)
            break;
    }
    return at;
}

pa_span pa_reply_visible(const char *reply, size_t length) {
    const char *end = reply + length;
    pa_span visible = {reply, end};
    for (const char *at = reply; at < end;) {
        const char *tag = at;
        if (take(&at, end, "</think>"))
            visible = (pa_span){at, end};
        else if (take(&at, end, "<think>"))
            visible.end = PA_MIN(visible.end, tag);
        else
            at++;
    }
    while (visible.begin < visible.end && is_space(*visible.begin))
        visible.begin++;
    while (visible.begin < visible.end && is_space(visible.end[-1]))
        visible.end--;
    return visible;
}

/* Beyond ASCII, all but the blocks of punctuation, symbols and emoji count as letters. */
static bool is_wide_letter(uint32_t code) {
    static const uint32_t others[][2] = {
        {0x80, 0xBF},     {0xD7, 0xD7},     {0xF7, 0xF7},     {0x2000, 0x2BFF}, {0x3000, 0x303F},
        {0xFE00, 0xFE6F}, {0xFEFF, 0xFF0F}, {0xFF1A, 0xFF20}, {0xFFF0, 0xFFFF}, {0x1F000, 0x1FFFF}};
    for (size_t i = 0; i < PA_COUNT(others); i++)
        if (code >= others[i][0] && code <= others[i][1])
            return false;
    return true;
}

/* Whether a letter or a digit is at `at`, which is before `end`. Sets its length either way. */
static bool is_word_character(const char *at, const char *end, size_t *size) {
    uint32_t code = 0;
    *size = PA_MAX(pa_utf8_decode(at, (size_t)(end - at), &code), 1);
    const uint32_t lower = code | 0x20;
    return code >= 0x80 ? is_wide_letter(code) : is_digit(*at) || (lower >= 'a' && lower <= 'z');
}

static bool word_goes_on(const char *at, const char *end) {
    size_t size;
    return at < end && is_word_character(at, end, &size);
}

static const char *skip_separators(const char *at, const char *end) {
    while (at < end) {
        if (*at && strchr(" \t*`:#{}", *at))
            at++;
        else if (!take(&at, end, "\xC2\xA0") && !take(&at, end, "\xE2\x80\xAF")) /* no-break */
            break;
    }
    return at;
}

/* Reads the command at `at`, and returns where it ends, or NULL if there is none. A number too
 * large for any arm stays large. */
static const char *read_command(const char *at, const char *end, int64_t *number) {
    if (!take(&at, end, "pull") || word_goes_on(at, end))
        return NULL;
    at = skip_separators(at, end);
    if (take(&at, end, "arm"))
        at = skip_separators(at, end);
    const bool negative = take(&at, end, "-");
    if (!negative)
        take(&at, end, "+");
    if (at == end || !is_digit(*at))
        return NULL;
    int64_t size = 0;
    for (; at < end && is_digit(*at); at++)
        size = PA_MIN(10 * size + (*at - '0'), INT64_C(1) << 56);
    if (word_goes_on(at, end) || (end - at > 1 && at[0] == '.' && is_digit(at[1])))
        return NULL;
    *number = negative ? -size : size;
    return at;
}

/* The commands found so far. */
typedef struct findings {
    bool any, any_alone, ambiguous;
    int64_t last, last_alone;
} findings;

/* Returns the start of the next line. */
static const char *read_line(const char *at, const char *end, findings *found) {
    size_t commands = 0;
    bool other_words = false;
    bool in_word = false;
    while (at < end && *at != '\n' && *at != '\r') {
        int64_t number = 0;
        const char *after = in_word ? NULL : read_command(at, end, &number);
        if (after) {
            found->ambiguous |= found->any && number != found->last;
            found->any = true;
            found->last = number;
            commands++;
            at = after;
            continue;
        }
        size_t size;
        /* An underscore continues a name such as last_pull, but opens no word in _pull 3_. */
        in_word = is_word_character(at, end, &size) || (in_word && *at == '_');
        other_words |= in_word;
        at += size;
    }
    if (commands == 1 && !other_words) {
        found->any_alone = true;
        found->last_alone = found->last;
    }
    return at + (at < end);
}

pa_reading pa_reply_read(pa_span visible, size_t arms, pa_reading_rule rule) {
    findings found = {0};
    for (const char *at = visible.begin; at < visible.end;)
        at = read_line(at, visible.end, &found);
    int64_t number = found.any_alone ? found.last_alone : found.last;
    bool named = rule == PA_READ_OWN_LINE ? found.any_alone : found.any;
    if (rule == PA_READ_BARE)
        named = read_command(visible.begin, visible.end, &number) == visible.end;
    const bool valid = named && number >= 0 && (uint64_t)number < arms;
    return (pa_reading){valid ? (uint32_t)number : PA_NO_ARM, found.ambiguous};
}
