#include "io/lines.h"

#include "base/memory.h"

#include <string.h>

enum { BLOCK = 1 << 18 };

static pullarm_status refill(pa_lines *lines) {
    const size_t kept = lines->end - lines->begin;
    if (kept > PA_MAX_LINE)
        return PA_INVALID("%s, line %zu: longer than the limit of %d MB",
                          pa_source_name(lines->source), lines->number + 1, PA_MAX_LINE >> 20);
    const bool first = !lines->buffer;
    PA_TRY(PA_RESERVE(lines->buffer, lines->capacity, kept + BLOCK));
    memmove(lines->buffer, lines->buffer + lines->begin, kept);
    size_t got = 0;
    PA_TRY(pa_source_read(lines->source, lines->buffer + kept, lines->capacity - kept, &got));
    lines->end = kept + got;
    lines->drained = lines->end < lines->capacity;
    lines->begin = first && got >= 3 && memcmp(lines->buffer, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    return PULLARM_OK;
}

/* The length up to the first CR or LF. It looks a little at a time, so that a file with only one of
 * the two is not searched to its end for the other on every line. */
static size_t line_length(const char *text, size_t size) {
    for (size_t at = 0; at < size; at += 256) {
        const char *feed = memchr(text + at, '\n', PA_MIN(size - at, 256));
        const size_t span = feed ? (size_t)(feed - text) - at : PA_MIN(size - at, 256);
        const char *carriage = memchr(text + at, '\r', span);
        if (carriage || feed)
            return (size_t)((carriage ? carriage : feed) - text);
    }
    return size;
}

pullarm_status pa_lines_next(pa_lines *lines, const char **line, size_t *length) {
    for (;;) {
        const size_t size = lines->end - lines->begin;
        const char *text = size ? lines->buffer + lines->begin : NULL;
        *length = text ? line_length(text, size) : 0;
        const bool more = *length + 1 < size; /* so a CR is seen with whatever follows it */
        if (more || lines->drained) {
            const size_t ending =
                more && text[*length] == '\r' && text[*length + 1] == '\n' ? 2 : 1;
            lines->begin += PA_MIN(*length + ending, size);
            lines->number += text != NULL;
            *line = text;
            return PULLARM_OK;
        }
        PA_TRY(refill(lines));
    }
}

void pa_lines_free(pa_lines *lines) {
    free(lines->buffer);
    *lines = (pa_lines){0};
}
