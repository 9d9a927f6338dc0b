#include "llm/game/command.h"

#include "base/memory.h"
#include "base/text.h"

enum { MAX_SEPARATORS = 64 }; /* in a row, so that no reply takes long to read */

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

/* Whether `text`, which is not empty, starts with a letter or a digit. Sets its size either way. */
static bool is_word_character(pa_span text, size_t *size) {
    uint32_t code = 0;
    *size = PA_MAX(pa_utf8_decode(text.begin, (size_t)(text.end - text.begin), &code), 1);
    const uint32_t lower = code | 0x20;
    return code >= 0x80 ? is_wide_letter(code)
                        : pa_is_digit(*text.begin) || (lower >= 'a' && lower <= 'z');
}

static bool word_goes_on(pa_span text) {
    size_t size;
    return text.begin < text.end && is_word_character(text, &size);
}

/* Skips blanks and markup, up to the character `wanted`. A command that has a text to end it may
 * span lines. */
static void skip_separators(const pa_syntax *syntax, pa_span *text, char wanted) {
    const char *marks = syntax->after.begin < syntax->after.end ? " \t*`:#{}\r\n" : " \t*`:#{}";
    for (size_t i = 0; i < MAX_SEPARATORS && text->begin < text->end; i++) {
        const char c = *text->begin;
        if (c && c != wanted && strchr(marks, c))
            text->begin++;
        else if (!pa_span_take(text, "\u00A0") && !pa_span_take(text, "\u202F")) /* no-break */
            return;
    }
}

/* Moves past `literal`, in any case and with any separators between its words and marks. */
static bool take_literal(const pa_syntax *syntax, pa_span *text, pa_span literal) {
    bool in_word = false;
    for (const char *first = literal.begin; literal.begin < literal.end;) {
        char character[5] = "";
        size_t size;
        const bool letter = is_word_character(literal, &size);
        memcpy(character, literal.begin, size);
        if (in_word && !letter && word_goes_on(*text))
            return false;
        if (!pa_is_white_space(*character)) {
            if (literal.begin > first && !(letter && in_word))
                skip_separators(syntax, text, *character);
            if (!pa_span_take(text, character))
                return false;
        }
        literal.begin += size;
        in_word = letter;
    }
    return !in_word || !word_goes_on(*text);
}

static void skip_fillers(const pa_syntax *syntax, pa_span *text) {
    for (const char *const *filler = syntax->framing->fillers; *filler; filler++)
        if (pa_span_take(text, *filler))
            skip_separators(syntax, text, 0);
}

/* A number too large for any arm stays large. */
static bool take_number(pa_span *text, int64_t *number) {
    const bool negative = pa_span_take(text, "-");
    if (!negative)
        pa_span_take(text, "+");
    const char *at = text->begin;
    int64_t size = 0;
    for (; at < text->end && pa_is_digit(*at); at++)
        size = PA_MIN(10 * size + (*at - '0'), INT64_C(1) << 56);
    if (at == text->begin || (text->end - at > 1 && at[0] == '.' && pa_is_digit(at[1])))
        return false;
    *number = negative ? -size : size;
    text->begin = at;
    return !word_goes_on(*text);
}

static bool take_quote(pa_span *text) {
    static const char *const quotes[] = {"\"", "'", "“", "”"};
    for (size_t i = 0; i < PA_COUNT(quotes); i++)
        if (pa_span_take(text, quotes[i]))
            return true;
    return false;
}

static bool take_name(const pa_framing *framing, pa_span *text, int64_t *number) {
    const bool quoted = take_quote(text);
    if (text->end - text->begin > 2 && memcmp(text->begin, "a ", 2) == 0)
        return false; /* as in "show a different one" */
    for (size_t arm = 0; arm < framing->name_count; arm++) {
        pa_span rest = *text;
        if (pa_span_take(&rest, framing->names[arm]) && !word_goes_on(rest)) {
            *number = (int64_t)arm;
            if (quoted)
                take_quote(&rest);
            *text = rest;
            pa_span_take(&rest, " ");
            if (pa_span_take(&rest, framing->noun) && !word_goes_on(rest))
                *text = rest;
            return true;
        }
    }
    return false;
}

/* Returns where the command that `text` starts with ends, or NULL if there is none. */
static const char *read_command(const pa_syntax *syntax, pa_span text, int64_t *number) {
    const pa_framing *framing = syntax->framing;
    if (!take_literal(syntax, &text, syntax->before))
        return NULL;
    if (syntax->before.begin < syntax->before.end)
        skip_separators(syntax, &text, 0);
    skip_fillers(syntax, &text);
    if (!(framing->names ? take_name(framing, &text, number) : take_number(&text, number)))
        return NULL;
    const pa_span after = pa_span_trimmed(syntax->after);
    if (after.begin < after.end)
        skip_separators(syntax, &text, *after.begin);
    return take_literal(syntax, &text, after) ? text.begin : NULL;
}

/* The commands found so far. */
typedef struct findings {
    bool any, any_alone, ambiguous;
    int64_t last, last_alone;
} findings;

/* Returns the start of the next line. */
static const char *read_line(const pa_syntax *syntax, pa_span text, findings *found) {
    const bool may_follow_word =
        syntax->before.begin < syntax->before.end && !word_goes_on(syntax->before);
    size_t commands = 0;
    bool other_words = false;
    bool in_word = false;
    while (text.begin < text.end && *text.begin != '\n' && *text.begin != '\r') {
        int64_t number = 0;
        const char *after =
            in_word && !may_follow_word ? NULL : read_command(syntax, text, &number);
        if (after) {
            found->ambiguous |= found->any && number != found->last;
            found->any = true;
            found->last = number;
            commands++;
            text.begin = after;
            continue;
        }
        size_t size;
        /* An underscore continues a name such as last_pull, but opens no word in _pull 3_. A point
         * continues a number. */
        const char c = *text.begin;
        const bool fraction = c == '.' && text.end - text.begin > 1 && pa_is_digit(text.begin[1]);
        in_word = is_word_character(text, &size) || (in_word && c == '_') || fraction;
        other_words |= in_word;
        text.begin += size;
    }
    if (commands == 1 && !other_words) {
        found->any_alone = true;
        found->last_alone = found->last;
    }
    return text.begin + (text.begin < text.end);
}

pa_reading pa_command_read(const pa_syntax *syntax, pa_span text, pa_reading_rule rule) {
    findings found = {0};
    for (pa_span rest = text; rest.begin < rest.end;)
        rest.begin = read_line(syntax, rest, &found);
    int64_t number = found.any_alone ? found.last_alone : found.last;
    bool named = rule == PA_READ_OWN_LINE ? found.any_alone : found.any;
    if (rule == PA_READ_BARE)
        named = read_command(syntax, text, &number) == text.end;
    const bool valid = named && number >= 0 && (uint64_t)number < syntax->arms;
    return (pa_reading){valid ? (uint32_t)number : PA_NO_ARM, found.ambiguous};
}

void pa_arm_write(const pa_framing *framing, uint32_t arm, pa_text *out) {
    if (arm != PA_NO_ARM && !framing->names)
        pa_text_printf(out, "%u", arm);
    else
        pa_text_add(out, arm == PA_NO_ARM ? framing->blank : framing->names[arm]);
}

void pa_command_write(const pa_syntax *syntax, uint32_t arm, pa_text *out) {
    pa_text_append(out, syntax->before.begin, (size_t)(syntax->before.end - syntax->before.begin));
    pa_arm_write(syntax->framing, arm, out);
    pa_text_append(out, syntax->after.begin, (size_t)(syntax->after.end - syntax->after.begin));
}
