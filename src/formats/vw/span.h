/* Taking a line of Vowpal Wabbit's text apart, for the files of this folder. */
#ifndef PA_FORMATS_VW_SPAN_H
#define PA_FORMATS_VW_SPAN_H

#include "base/memory.h"
#include "base/number.h"

#include <math.h>
#include <string.h>
#include <strings.h>

typedef struct span {
    const char *begin, *end;
} span;

static inline size_t size_of(span s) { return (size_t)(s.end - s.begin); }
static inline int shown(span s) { return (int)PA_MIN(size_of(s), 60); }
static inline bool is_space(char c) { return c == ' ' || c == '\t'; }

static inline bool is_word(span s, const char *word) {
    return size_of(s) == strlen(word) && strncasecmp(s.begin, word, size_of(s)) == 0;
}

/* Takes what comes before `mark` off `rest`, and the mark with it. */
static inline span cut(span *rest, char mark) {
    const char *found = memchr(rest->begin, mark, size_of(*rest));
    const span part = {rest->begin, found ? found : rest->end};
    rest->begin = found ? found + 1 : rest->end;
    return part;
}

/* Takes the next token off `rest`; it is empty after the last. */
static inline span token(span *rest) {
    while (rest->begin < rest->end && is_space(*rest->begin))
        rest->begin++;
    span part = {rest->begin, rest->begin};
    while (part.end < rest->end && !is_space(*part.end))
        part.end++;
    rest->begin = part.end;
    return part;
}

static inline bool has(span s, char c) { return memchr(s.begin, c, size_of(s)) != NULL; }

static inline bool read_finite(span s, double *value) {
    return pa_parse_real(s.begin, size_of(s), value) && fabs(*value) <= 1e30;
}

#endif
