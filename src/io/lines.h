/* A source's current member, a line at a time. Lines may end in LF, CRLF or CR, and arrive as valid
 * UTF-8 without NULs or a byte-order mark. Bytes that cannot are refused with their line, perhaps
 * before the lines above it have been given. */
#ifndef PA_IO_LINES_H
#define PA_IO_LINES_H

#include "base/text.h"
#include "io/charset.h"
#include "io/source.h"

enum { PA_MAX_LINE = 64 << 20 };

/* Start from {.source = source} for UTF-8, or call pa_lines_open. */
typedef struct pa_lines {
    pa_source *source;
    size_t number; /* of the line last returned, from 1 */
    char *buffer;
    size_t capacity, begin,
        end;          /* the text that is checked and unread lies from `begin` to `end` */
    size_t unchecked; /* bytes after `end`: a character that the last block cut */
    bool drained, owns_source;
    bool sole; /* the member is taken for its archive's only one, which is checked at its end */
    pa_charset *charset; /* NULL for UTF-8 */
} pa_lines;

/* Opens a user's text file, or standard input for "-", as pa_text_file_find describes. `member`
 * may be NULL, and so may `encoding`, for UTF-8. Call pa_lines_free even after a failure. */
pullarm_status pa_lines_open(pa_lines *lines, const char *path, const char *member,
                             const char *encoding);

/* Makes a reader of the next 128 kB or more of lines, which stay unread in `lines`: for telling a
 * format. It may be copied, is not freed, and lasts until `lines` is next used. */
pullarm_status pa_lines_preview(pa_lines *lines, pa_lines *preview);

/* Gives the next line without its ending, or NULL after the last. Valid until the next call. */
pullarm_status pa_lines_next(pa_lines *lines, const char **line, size_t *length);
/* Leaves `lines` zeroed, so it may be freed again. */
void pa_lines_free(pa_lines *lines);

/* Puts the file and line before a failure's message. */
static inline pullarm_status pa_lines_blame(const pa_lines *lines, pullarm_status status) {
    return PA_WITHIN(status, "%s, line %zu", pa_source_name(lines->source), lines->number);
}

#endif
