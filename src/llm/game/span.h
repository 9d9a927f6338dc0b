/* A stretch of a model's reply, which may be any bytes, and the short ways to read one. */
#ifndef PA_LLM_GAME_SPAN_H
#define PA_LLM_GAME_SPAN_H

#include "base/text.h"

#include <string.h>

typedef struct pa_span {
    const char *begin, *end;
} pa_span;

static inline pa_span pa_span_of(const char *string) {
    return (pa_span){string, string + strlen(string)};
}

static inline int pa_lower_case(char c) { return c >= 'A' && c <= 'Z' ? c | 0x20 : c; }
static inline bool pa_is_white_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/* Moves past `word` if it comes next, in any case. */
static inline bool pa_span_take(pa_span *text, const char *word) {
    const char *next = text->begin;
    for (; *word; word++, next++)
        if (next == text->end || pa_lower_case(*next) != pa_lower_case(*word))
            return false;
    text->begin = next;
    return true;
}

static inline pa_span pa_span_trimmed(pa_span text) {
    while (text.begin < text.end && pa_is_white_space(*text.begin))
        text.begin++;
    while (text.begin < text.end && pa_is_white_space(text.end[-1]))
        text.end--;
    return text;
}

/* How many of the first bytes are UTF-8 without NUL. */
static inline size_t pa_sound_length(const char *bytes, size_t length) {
    size_t at = 0;
    for (size_t size; at < length && bytes[at]; at += size) {
        uint32_t code;
        size = (uint8_t)bytes[at] < 0x80 ? 1 : pa_utf8_decode(bytes + at, length - at, &code);
        if (size == 0)
            break;
    }
    return at;
}

#endif
