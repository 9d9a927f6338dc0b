#include "io/charset.h"

#include "base/memory.h"
#include "base/text.h"
#include "table/cell.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

enum { BLOCK = 1 << 16, NAME_SIZE = 48 };

struct pa_charset {
    iconv_t converter;
    char name[NAME_SIZE];
    char raw[BLOCK];
    size_t left; /* unconverted bytes, at the start of `raw` */
};

/* Writes the name with hyphens between its parts. False for what iconv would take for more than a
 * name: with "//IGNORE" it drops bytes, and with "" it reads the locale. */
static bool hyphenate(const char *name, char out[NAME_SIZE]) {
    if (pa_format(out, NAME_SIZE, "%s", name) >= NAME_SIZE)
        return false;
    for (char *at = out; *at; at++)
        if (*at == '_' || *at == ' ')
            *at = '-';
        else if (!pa_is_letter(*at) && !pa_is_digit(*at) && *at != '-' && *at != '.')
            return false;
    return pa_is_letter(out[0]) || pa_is_digit(out[0]);
}

static const char *name_for_iconv(const char *name) {
    static const struct {
        const char *ours, *theirs;
    } aliases[] = {
        {"utf-8|utf8|utf-8-sig|utf8-sig|utf-8-bom|cp65001", "UTF-8"},
        {"utf-16-le", "UTF-16LE"},
        {"utf-16-be", "UTF-16BE"},
        {"utf-32-le", "UTF-32LE"},
        {"utf-32-be", "UTF-32BE"},
        {"latin-1|latin", "ISO-8859-1"},
        {"latin-2", "ISO-8859-2"},
        {"mac-roman|macroman", "MACINTOSH"},
        {"iso2022-jp", "ISO-2022-JP"},
        /* As browsers read it. iconv's own has ¥ and ‾ where files mean \ and ~. */
        {"shift-jis|shiftjis|sjis", "CP932"},
    };
    for (size_t i = 0; i < PA_COUNT(aliases); i++)
        if (pa_cell_among(pa_cell_of(name), aliases[i].ours))
            return aliases[i].theirs;
    return name;
}

static pullarm_status refuse_name(const char *name) {
    return PA_INVALID("there is no encoding '%.80s'; name one such as `encoding=cp1252`, "
                      "`encoding=shift_jis` or `encoding=utf-16`",
                      name);
}

pullarm_status pa_charset_create(const char *name, pa_charset **charset) {
    char hyphenated[NAME_SIZE];
    *charset = NULL;
    if (!hyphenate(name, hyphenated))
        return refuse_name(name);
    const char *from = name_for_iconv(hyphenated);
    if (strcmp(from, "UTF-8") == 0)
        return PULLARM_OK;
    iconv_t converter = iconv_open("UTF-8", from);
    if ((intptr_t)converter == -1)
        return errno == EINVAL ? refuse_name(name) : PA_SYSTEM("convert from", name);
    if (PA_ALLOC(*charset, 1)) {
        iconv_close(converter);
        return PULLARM_NO_MEMORY;
    }
    (*charset)->converter = converter;
    pa_format((*charset)->name, NAME_SIZE, "%s", name);
    return PULLARM_OK;
}

void pa_charset_destroy(pa_charset *charset) {
    if (charset)
        iconv_close(charset->converter);
    free(charset);
}

const char *pa_charset_name(const pa_charset *charset) { return charset->name; }

pullarm_status pa_charset_read(pa_charset *charset, pa_source *source, char *text, size_t size,
                               size_t *length, bool *ended) {
    char *out = text;
    size_t room = size - 1;
    *ended = false;
    for (int problem = 0; problem != E2BIG && !*ended;) {
        const size_t wanted = BLOCK - charset->left;
        size_t got;
        PA_TRY(pa_source_read(source, charset->raw + charset->left, wanted, &got));
        charset->left += got;
        /* Without input, iconv gives up a last letter that it held back for an accent. */
        char *in = charset->left ? charset->raw : NULL;
        const size_t result = iconv(charset->converter, &in, &charset->left, &out, &room);
        problem = result == (size_t)-1 ? errno : 0;
        const bool misfit = problem == EILSEQ || (problem == EINVAL && got < wanted);
        if (misfit)
            *out++ = '\xFF';
        if (in)
            memmove(charset->raw, in, charset->left);
        *ended = misfit || (!in && !problem);
    }
    *length = (size_t)(out - text);
    return PULLARM_OK;
}
