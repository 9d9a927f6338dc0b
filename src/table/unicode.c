#include "table/unicode.h"

#include "base/memory.h"
#include "base/text.h"

#include <wchar.h>

bool pa_unicode_is_blank(uint32_t code) {
    return code <= ' ' || code == 0xA0 || (code >= 0x2000 && code <= 0x200B) || code == 0x202F ||
           code == 0x3000 || code == 0xFEFF;
}

uint32_t pa_unicode_plain(uint32_t code) {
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

/* Lower case for the Latin, Greek and Cyrillic letters of European languages. */
static uint32_t lower(uint32_t code) {
    /* Capitals from `first` to `last`, every `step`, lie `shift` below their small letters. */
    static const struct {
        uint16_t first, last, step, shift;
    } runs[] = {{'A', 'Z', 1, 32},    {0xC0, 0xD6, 1, 32},   {0xD8, 0xDE, 1, 32},
                {0x100, 0x12E, 2, 1}, {0x139, 0x147, 2, 1},  {0x14A, 0x176, 2, 1},
                {0x179, 0x17D, 2, 1}, {0x391, 0x3AB, 1, 32}, {0x400, 0x40F, 1, 80},
                {0x410, 0x42F, 1, 32}};
    for (size_t i = 0; i < PA_COUNT(runs) && code >= runs[i].first; i++)
        if (code <= runs[i].last && (code - runs[i].first) % runs[i].step == 0)
            return code + runs[i].shift;
    return code;
}

/* The lower-case letter that `base` and a combining `mark` make together, or 0. */
static uint32_t compose(uint32_t base, uint32_t mark) {
    static const struct {
        uint32_t mark;
        const wchar_t *bases, *letters;
    } accents[] = {
        {0x300, L"aeiou", L"àèìòù"},
        {0x301, L"aceilnorsuyzαεηιουω", L"áćéíĺńóŕśúýźάέήίόύώ"},
        {0x302, L"aeiouwy", L"âêîôûŵŷ"},
        {0x303, L"ainou", L"ãĩñõũ"},
        {0x304, L"aeiou", L"āēīōū"},
        {0x306, L"agи", L"ăğй"},
        {0x307, L"cegz", L"ċėġż"},
        {0x308, L"aeiouyеі", L"äëïöüÿёї"},
        {0x30A, L"au", L"åů"},
        {0x30B, L"ou", L"őű"},
        {0x30C, L"cdelnrstz", L"čďěľňřšťž"},
        {0x327, L"cgklnst", L"çģķļņşţ"},
        {0x328, L"aeiu", L"ąęįų"},
    };
    for (size_t i = 0; i < PA_COUNT(accents); i++) {
        const wchar_t *found =
            accents[i].mark == mark ? wcschr(accents[i].bases, (wchar_t)base) : NULL;
        if (found)
            return (uint32_t)accents[i].letters[found - accents[i].bases];
    }
    return 0;
}

uint32_t pa_unicode_next_folded(const char *text, size_t length, size_t *at) {
    uint32_t code = (uint8_t)text[*at];
    const size_t size = code < 0x80 ? 1 : pa_utf8_decode(text + *at, length - *at, &code);
    *at += PA_MAX(size, 1);
    code = lower(pa_unicode_plain(code));
    uint32_t mark = 0;
    if (*at < length && (uint8_t)text[*at] == 0xCC) /* leads the combining accents */
        pa_utf8_decode(text + *at, length - *at, &mark);
    const uint32_t composed = mark ? compose(code, mark) : 0;
    *at += composed ? 2 : 0;
    return composed ? composed : code;
}
