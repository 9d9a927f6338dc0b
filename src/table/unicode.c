#include "table/unicode.h"

#include "base/memory.h"
#include "base/text.h"

#include <utf8proc.h>

bool pa_unicode_is_blank(uint32_t code) {
    if (code < 0x1680) /* spares the alphabets a look-up */
        return code <= ' ' || code == 0xA0;
    return utf8proc_category((int32_t)code) == UTF8PROC_CATEGORY_ZS || code == 0x200B ||
           code == 0xFEFF;
}

inline uint32_t pa_unicode_plain(uint32_t code) {
    if (pa_unicode_is_blank(code))
        return ' ';
    if (code >= 0xFF01 && code <= 0xFF5E)
        return code - 0xFF01 + '!';
    if (code == 0x2212 || (code >= 0x2010 && code <= 0x2014))
        return '-';
    if (code == 0x2018 || code == 0x2019)
        return '\'';
    return code == 0x201C || code == 0x201D ? '"' : code;
}

/* What joins the character before it lies in U+0300 to U+037F, or from Arabic to kana. */
static bool may_lead_mark(uint8_t byte) {
    return byte >= 0xCC && (byte <= 0xCD || (byte >= 0xD9 && byte <= 0xE3));
}

/* Joins *code with the character at text[*at] and moves past that, if the two make one. */
static bool compose(uint32_t *code, const char *text, size_t length, size_t *at) {
    if (*at == length || !may_lead_mark((uint8_t)text[*at]))
        return false;
    uint32_t mark = 0;
    const size_t size = pa_utf8_decode(text + *at, length - *at, &mark);
    int32_t pair[] = {(int32_t)*code, (int32_t)mark};
    if (!size || utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) != 1)
        return false;
    *code = (uint32_t)pair[0];
    *at += size;
    return true;
}

uint32_t pa_unicode_next_folded(const char *text, size_t length, size_t *at) {
    uint32_t code = (uint8_t)text[*at];
    const size_t size = code < 0x80 ? 1 : pa_utf8_decode(text + *at, length - *at, &code);
    *at += PA_MAX(size, 1);
    code = pa_unicode_plain(code);
    while (compose(&code, text, length, at))
        continue;
    if (code < 0x80)
        return code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code;
    return (uint32_t)utf8proc_tolower((int32_t)code);
}
