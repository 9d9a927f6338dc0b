#include "report/markup.h"

#include <string.h>

void pa_markup(pa_text *out, const char *text, size_t characters) {
    for (size_t left = text ? strlen(text) : 0; left > 0; characters--) {
        uint32_t code = 0;
        const size_t decoded = pa_utf8_decode(text, left, &code);
        const size_t size = decoded ? decoded : 1;
        if (characters <= 1 && size < left) {
            pa_text_add(out, "…");
            return;
        }
        const bool control = (code < 0x20 && code != '\t' && code != '\n') ||
                             (code >= 0x7F && code <= 0x9F) || (code | 1) == 0xFFFF;
        if (control)
            pa_text_add_utf8(out, 0xFFFD);
        else if (code < 0x80 && strchr("<>&\"'", (int)code))
            pa_text_printf(out, "&#%u;", code);
        else
            pa_text_append(out, text, size);
        text += size;
        left -= size;
    }
}
