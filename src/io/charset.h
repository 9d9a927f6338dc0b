/* Turning a text file's bytes into UTF-8. */
#ifndef PA_IO_CHARSET_H
#define PA_IO_CHARSET_H

#include "base/text.h"

/* Start from {0}, which is UTF-8. */
typedef struct pa_charset {
    size_t unit; /* 2 for UTF-16, 4 for UTF-32, otherwise 0 */
    bool big_endian;
    bool legacy; /* bytes that are not UTF-8 were met, and read as Windows-1252 */
} pa_charset;

/* Tells the charset from a file's first bytes, and gives the length of its byte-order mark. */
size_t pa_charset_detect(pa_charset *charset, const char *bytes, size_t length);

/* True if the bytes need no decoding. */
bool pa_charset_passes(const pa_charset *charset, const char *bytes, size_t length);

/* Appends UTF-8 to `out`, with a space for each NUL, and gives the number of bytes used. Unless
 * these are the `last`, up to three that may be the start of a character are left. */
size_t pa_charset_decode(pa_charset *charset, const char *bytes, size_t length, bool last,
                         pa_text *out);

#endif
