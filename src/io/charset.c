#include "io/charset.h"

#include "base/memory.h"

#include <string.h>

size_t pa_charset_detect(pa_charset *charset, const char *bytes, size_t length) {
    static const struct {
        const char *mark;
        size_t length;
        pa_charset charset;
    } marks[] = {{"\xEF\xBB\xBF", 3, {0}},
                 {"\xFF\xFE\0\0", 4, {.unit = 4}},
                 {"\0\0\xFE\xFF", 4, {.unit = 4, .big_endian = true}},
                 {"\xFF\xFE", 2, {.unit = 2}},
                 {"\xFE\xFF", 2, {.unit = 2, .big_endian = true}}};
    for (size_t i = 0; i < PA_COUNT(marks); i++)
        if (length >= marks[i].length && memcmp(bytes, marks[i].mark, marks[i].length) == 0) {
            *charset = marks[i].charset;
            return marks[i].length;
        }
    /* Without a mark, UTF-16 shows in its ASCII characters: every other byte is zero. */
    const size_t pairs = PA_MIN(length / 2, 1024);
    size_t zeros[2] = {0};
    for (size_t i = 0; i < 2 * pairs; i++)
        zeros[i % 2] += bytes[i] == 0;
    const bool wide =
        4 * PA_MAX(zeros[0], zeros[1]) > pairs && 50 * PA_MIN(zeros[0], zeros[1]) < pairs;
    *charset = (pa_charset){.unit = wide ? 2 : 0, .big_endian = zeros[0] > zeros[1]};
    return 0;
}

static bool is_plain(char byte) { return (signed char)byte > 0; }

bool pa_charset_passes(const pa_charset *charset, const char *bytes, size_t length) {
    unsigned char odd = 0;
    for (size_t i = 0; i < length; i++) /* no early exit, so that it vectorises */
        odd |= !is_plain(bytes[i]);
    return !odd && !charset->unit;
}

static uint32_t from_windows_1252(uint8_t byte) {
    static const uint16_t differing[32] = {
        0x20AC, 0xFFFD, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021, 0x02C6, 0x2030, 0x0160,
        0x2039, 0x0152, 0xFFFD, 0x017D, 0xFFFD, 0xFFFD, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022,
        0x2013, 0x2014, 0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0xFFFD, 0x017E, 0x0178};
    return byte >= 0xA0 ? byte : differing[byte - 0x80];
}

static size_t decode_narrow(pa_charset *charset, const char *bytes, size_t length, size_t stop,
                            pa_text *out) {
    size_t copied = 0;
    size_t at = 0;
    while (at < stop) {
        uint32_t code = 0;
        const size_t size = is_plain(bytes[at]) ? 1
                            : bytes[at]         ? pa_utf8_decode(bytes + at, length - at, &code)
                                                : 0;
        if (size == 0) {
            pa_text_append(out, bytes + copied, at - copied);
            pa_text_add_utf8(out, bytes[at] ? from_windows_1252((uint8_t)bytes[at]) : ' ');
            charset->legacy |= bytes[at] != 0;
            copied = at + 1;
        }
        at += PA_MAX(size, 1);
    }
    pa_text_append(out, bytes + copied, at - copied);
    return at;
}

static uint32_t unit_at(const pa_charset *charset, const char *bytes) {
    uint32_t code = 0;
    for (size_t i = 0; i < charset->unit; i++)
        code = code << 8 | (uint8_t)bytes[charset->big_endian ? i : charset->unit - 1 - i];
    return code;
}

static size_t decode_wide(const pa_charset *charset, const char *bytes, size_t length, size_t stop,
                          pa_text *out) {
    const size_t unit = charset->unit;
    size_t at = 0;
    for (; at < stop && at + unit <= length; at += unit) {
        uint32_t code = unit_at(charset, bytes + at);
        if (code >> 10 == 0xD800 >> 10 && at + 2 * unit <= length &&
            unit_at(charset, bytes + at + unit) >> 10 == 0xDC00 >> 10) {
            at += unit;
            code = 0x10000 + ((code & 0x3FF) << 10 | (unit_at(charset, bytes + at) & 0x3FF));
        }
        const bool valid = code <= 0x10FFFF && code >> 11 != 0xD800 >> 11;
        pa_text_add_utf8(out, code == 0 ? ' ' : valid ? code : 0xFFFD);
    }
    return at;
}

size_t pa_charset_decode(pa_charset *charset, const char *bytes, size_t length, bool last,
                         pa_text *out) {
    const size_t stop = last ? length : length - PA_MIN(length, 3);
    return charset->unit ? decode_wide(charset, bytes, length, stop, out)
                         : decode_narrow(charset, bytes, length, stop, out);
}
