#include "io/lines.h"

#include "base/memory.h"
#include "io/text_file.h"

#include <string.h>

enum { BLOCK = 1 << 18 };

/* Rewrites the buffer's raw bytes, from `from` on, as UTF-8. */
static pullarm_status decode(pa_lines *lines, size_t from) {
    const char *raw = lines->buffer + from;
    const size_t length = lines->end - from;
    lines->undecoded_length = 0;
    if (pa_charset_passes(&lines->charset, raw, length))
        return PULLARM_OK;
    pa_text *text = &lines->decoded;
    text->length = 0;
    const size_t used = pa_charset_decode(&lines->charset, raw, length, lines->drained, text);
    lines->undecoded_length = length - used;
    memcpy(lines->undecoded, raw + used, length - used);
    PA_TRY(pa_text_status(text));
    PA_TRY(PA_RESERVE(lines->buffer, lines->capacity, from + text->length));
    if (text->length)
        memcpy(lines->buffer + from, text->data, text->length);
    lines->end = from + text->length;
    return PULLARM_OK;
}

static pullarm_status too_long(const pa_lines *lines) {
    return PA_INVALID("%s, line %zu: longer than the limit of %d MB", pa_source_name(lines->source),
                      lines->number + 1, PA_MAX_LINE >> 20);
}

static pullarm_status refill(pa_lines *lines) {
    const size_t kept = lines->end - lines->begin;
    if (kept > PA_MAX_LINE + strlen("\r"))
        return too_long(lines);
    const bool first = !lines->buffer;
    const size_t wanted = PA_MAX(BLOCK, kept / 2); /* a long line is searched only a few times */
    const size_t raw = kept + lines->undecoded_length;
    PA_TRY(PA_RESERVE(lines->buffer, lines->capacity, raw + wanted));
    memmove(lines->buffer, lines->buffer + lines->begin, kept);
    memcpy(lines->buffer + kept, lines->undecoded, lines->undecoded_length);
    size_t got = 0;
    PA_TRY(pa_source_read(lines->source, lines->buffer + raw, wanted, &got));
    lines->end = raw + got;
    lines->drained = got < wanted;
    lines->begin = first ? pa_charset_detect(&lines->charset, lines->buffer, got) : 0;
    return decode(lines, PA_MAX(kept, lines->begin));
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

static pullarm_status finish(pa_lines *lines) {
    lines->sole = false;
    return pa_text_file_check_sole(lines->source);
}

pullarm_status pa_lines_next(pa_lines *lines, const char **line, size_t *length) {
    for (;;) {
        const size_t size = lines->end - lines->begin;
        const char *text = size ? lines->buffer + lines->begin : NULL;
        *length = text ? line_length(text, size) : 0;
        if (*length > PA_MAX_LINE)
            return too_long(lines);
        const bool more = *length + 1 < size; /* so a CR is seen with whatever follows it */
        if (more || lines->drained) {
            const size_t ending =
                more && text[*length] == '\r' && text[*length + 1] == '\n' ? 2 : 1;
            lines->begin += PA_MIN(*length + ending, size);
            lines->number += text != NULL;
            *line = text;
            return text || !lines->sole ? PULLARM_OK : finish(lines);
        }
        PA_TRY(refill(lines));
    }
}

pullarm_status pa_lines_preview(pa_lines *lines, pa_lines *preview) {
    for (;;) {
        *preview = *lines;
        preview->drained = true;
        preview->sole = false;
        if (lines->drained)
            return PULLARM_OK;
        while (preview->end > preview->begin && lines->buffer[preview->end - 1] != '\n' &&
               lines->buffer[preview->end - 1] != '\r')
            preview->end--;
        const size_t whole = preview->end - preview->begin;
        const size_t partial = lines->end - preview->end;
        if (whole >= PA_MAX(BLOCK / 2, 4 * partial) || (whole && whole + partial > PA_MAX_LINE / 4))
            return PULLARM_OK;
        PA_TRY(refill(lines));
    }
}

pullarm_status pa_lines_open(pa_lines *lines, const char *path, const char *member,
                             const char *encoding) {
    (void)encoding;
    *lines = (pa_lines){.sole = !member, .owns_source = true};
    PA_TRY(pa_source_open(path, &lines->source));
    PA_TRY(pa_text_file_find(lines->source, member));
    if (!lines->sole || !pa_source_is_indexed(lines->source) || strcmp(path, "-") == 0)
        return PULLARM_OK;
    /* Where it costs nothing, check now: the first member may be the wrong one. */
    PA_TRY(finish(lines));
    pa_source_close(lines->source);
    PA_TRY(pa_source_open(path, &lines->source));
    return pa_text_file_find(lines->source, member);
}

void pa_lines_free(pa_lines *lines) {
    if (lines->owns_source)
        pa_source_close(lines->source);
    pa_text_free(&lines->decoded);
    free(lines->buffer);
    *lines = (pa_lines){0};
}
