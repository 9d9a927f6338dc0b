/* Reading text that is not UTF-8 as UTF-8, through iconv. */
#ifndef PA_IO_CHARSET_H
#define PA_IO_CHARSET_H

#include "io/source.h"

typedef struct pa_charset pa_charset;

/* Takes an encoding's name as iconv or Python spells it. *charset is NULL for UTF-8, which needs no
 * conversion. */
pullarm_status pa_charset_create(const char *name, pa_charset **charset);
void pa_charset_destroy(pa_charset *charset);
const char *pa_charset_name(const pa_charset *charset);

/* Converts the source's next bytes into whole characters, which nearly fill `size` unless the text
 * has *ended. Bytes that do not fit the encoding end it with 0xFF, which UTF-8 never holds. */
pullarm_status pa_charset_read(pa_charset *charset, pa_source *source, char *text, size_t size,
                               size_t *length, bool *ended);

#endif
