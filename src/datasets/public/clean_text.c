#include "datasets/public/clean_text.h"

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

enum { REPLACEMENT = 0xFFFD, DOTTED_CAPITAL_I = 0x130, DOT_ABOVE = 0x307, KELVIN_SIGN = 0x212A };

static bool within(uint32_t c, uint32_t low, uint32_t high) { return c >= low && c <= high; }

static bool is_space(uint32_t c) {
    return within(c, 0x09, 0x0D) || within(c, 0x1C, 0x20) || c == 0x85 || c == 0xA0 ||
           c == 0x1680 || within(c, 0x2000, 0x200A) || within(c, 0x2028, 0x2029) || c == 0x202F ||
           c == 0x205F || c == 0x3000;
}

/* Exact up to Latin-1. Beyond it, only the blocks of marks and symbols are known to be no letters.
 */
static bool is_word_character(uint32_t c) {
    if (c < 0xC0)
        return within(c, 'a', 'z') || within(c, '0', '9') ||
               (c && strchr("_\xAA\xB2\xB3\xB5\xB9\xBA\xBC\xBD\xBE", (int)c));
    return c != 0xD7 && c != 0xF7 && !within(c, 0x300, 0x36F) && !within(c, 0x2000, 0x2BFF) &&
           !within(c, 0x3000, 0x3003) && !within(c, 0xE000, 0xF8FF) && !within(c, 0xFE00, 0xFE6F) &&
           c != 0xFEFF && c != REPLACEMENT && !within(c, 0x1F000, 0x1FAFF);
}

/* Two characters outside ASCII have their lower case inside it. */
static void decode_in_lower_case(const char *text, size_t length, uint32_t *out) {
    for (size_t at = 0, size; at < length; at += PA_MAX(size, 1)) {
        uint32_t c;
        size = pa_utf8_decode(text + at, length - at, &c);
        if (size && c == DOTTED_CAPITAL_I)
            *out++ = 'i';
        *out++ = !size                   ? REPLACEMENT
                 : c == DOTTED_CAPITAL_I ? DOT_ABOVE
                 : c == KELVIN_SIGN      ? 'k'
                 : within(c, 'A', 'Z')   ? c | 0x20
                                         : c;
    }
}

/* The word is there, and something other than a space follows it. */
static bool runs_on(const uint32_t *at, const char *word) {
    for (; *word; word++, at++)
        if (*at != (uint32_t)*word)
            return false;
    return *at && !is_space(*at);
}

static bool is_address(const uint32_t *at) { return runs_on(at, "http") || runs_on(at, "www"); }

static bool continues_name(const uint32_t *at) { return is_word_character(*at) && !is_address(at); }

static void filter(const uint32_t *at, char *out) {
    while (*at) {
        if (is_address(at)) {
            while (*at && !is_space(*at))
                at++;
        } else if (*at == '@' && continues_name(at + 1)) {
            for (at++; continues_name(at);)
                at++;
        } else {
            if (*at != '#')
                *out++ = (char)(within(*at, 'a', 'z') ? *at : ' ');
            at++;
        }
    }
}

pullarm_status pa_clean_text(const char *text, char **cleaned) {
    const size_t length = strlen(text);
    uint32_t *characters;
    PA_TRY(PA_ALLOC(characters, length + 1));
    const pullarm_status status = PA_ALLOC(*cleaned, length + 1);
    if (!status) {
        decode_in_lower_case(text, length, characters);
        filter(characters, *cleaned);
    }
    free(characters);
    return status;
}
