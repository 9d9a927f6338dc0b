/* A source's current member, a line at a time. Lines may end in LF, CRLF or CR. A UTF-8 byte-order
 * mark is dropped. */
#ifndef PA_IO_LINES_H
#define PA_IO_LINES_H

#include "io/source.h"

enum { PA_MAX_LINE = 64 << 20 };

/* Start from {.source = source}. */
typedef struct pa_lines {
    pa_source *source;
    size_t number; /* of the line last returned, from 1 */
    char *buffer;
    size_t capacity, begin, end;
    bool drained;
} pa_lines;

/* Gives the next line without its ending, or NULL after the last. Valid until the next call. */
pullarm_status pa_lines_next(pa_lines *lines, const char **line, size_t *length);
void pa_lines_free(pa_lines *lines);

/* Puts the file and line before a failure's message. */
static inline pullarm_status pa_lines_blame(const pa_lines *lines, pullarm_status status) {
    return PA_WITHIN(status, "%s, line %zu", pa_source_name(lines->source), lines->number);
}

#endif
