#include "io/lines.h"

#include "base/memory.h"
#include "io/text_file.h"

#include <string.h>

enum { BLOCK = 1 << 18, LONGEST_CHARACTER = 4 };

static bool is_plain(char byte) { return (signed char)byte > 0; }

/* How many of the bytes are UTF-8 without a NUL. */
static size_t sound_length(const char *bytes, size_t length) {
    enum { STRIDE = 2048 };
    size_t at = 0;
    while (at < length) {
        const size_t stop = PA_MIN(at + STRIDE, length);
        unsigned char odd = 0;
        for (size_t i = at; i < stop; i++) /* no early exit, so that it vectorises */
            odd |= !is_plain(bytes[i]);
        at = odd ? at : stop;
        for (size_t size; at < stop; at += size) {
            size =
                is_plain(bytes[at]) ? 1 : pa_utf8_decode(bytes + at, length - at, &(uint32_t){0});
            if (!size || !bytes[at])
                return at;
        }
    }
    return at;
}

/* The number of the line that `end` lies in. */
static size_t last_line(const pa_lines *lines) {
    size_t number = lines->number + 1;
    for (const char *at = lines->buffer + lines->begin; at < lines->buffer + lines->end; at++)
        number += *at == '\n' || (*at == '\r' && at[1] != '\n');
    return number;
}

/* Only tables and logs have the option, and the advice must hold for other files too. */
static pullarm_status refuse_bytes(const pa_lines *lines) {
    const char *file = pa_source_name(lines->source);
    const size_t line = last_line(lines);
    if (lines->charset)
        return PA_INVALID("%s, line %zu: this is not text in %s; name the file's own encoding with "
                          "`encoding=NAME`",
                          file, line, pa_charset_name(lines->charset));
    if (memchr(lines->buffer + lines->end, '\0', PA_MIN(lines->unchecked, 1024)))
        return PA_INVALID("%s, line %zu: with its NUL bytes this is not text, unless it is UTF-16; "
                          "then save it as UTF-8, or for a table or a log say `encoding=utf-16`",
                          file, line);
    return PA_INVALID(
        "%s, line %zu: the byte 0x%02X is not UTF-8; save the file as UTF-8, or for a "
        "table or a log name its encoding, as in `encoding=cp1252` or "
        "`encoding=shift_jis`",
        file, line, (uint8_t)lines->buffer[lines->end]);
}

static pullarm_status read_block(pa_lines *lines, size_t size, bool *ended) {
    char *block = lines->buffer + lines->end + lines->unchecked;
    size_t got;
    if (lines->charset) {
        PA_TRY(pa_charset_read(lines->charset, lines->source, block, size, &got, ended));
    } else {
        PA_TRY(pa_source_read(lines->source, block, size, &got));
        *ended = got < size;
    }
    lines->unchecked += got;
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
    PA_TRY(PA_RESERVE(lines->buffer, lines->capacity, kept + lines->unchecked + wanted));
    memmove(lines->buffer, lines->buffer + lines->begin, kept + lines->unchecked);
    lines->begin = 0;
    lines->end = kept;
    bool ended;
    PA_TRY(read_block(lines, wanted, &ended));
    const size_t sound = sound_length(lines->buffer + kept, lines->unchecked);
    lines->end += sound;
    lines->unchecked -= sound;
    if (lines->unchecked >= (ended ? 1 : LONGEST_CHARACTER))
        return refuse_bytes(lines);
    static const char mark[] = "\xEF\xBB\xBF";
    if (first && sound >= strlen(mark) && memcmp(lines->buffer, mark, strlen(mark)) == 0)
        lines->begin = strlen(mark);
    lines->drained = ended;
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
    *lines = (pa_lines){.sole = !member, .owns_source = true};
    if (encoding)
        PA_TRY(pa_charset_create(encoding, &lines->charset));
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
    pa_charset_destroy(lines->charset);
    free(lines->buffer);
    *lines = (pa_lines){0};
}
