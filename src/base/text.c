#include "base/text.h"

#include "base/memory.h"
#include "base/number.h"

#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

size_t pa_vformat(char *out, size_t size, const char *format, va_list arguments) {
    locale_t theirs = uselocale(pa_c_locale());
    const int length = vsnprintf(out, size, format, arguments);
    uselocale(theirs);
    return length < 0 ? 0 : (size_t)length;
}

size_t pa_format(char *out, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length = pa_vformat(out, size, format, arguments);
    va_end(arguments);
    return length;
}

static bool make_room(pa_text *text, size_t more) {
    const size_t wanted = PA_MAX(text->length + more + 1, 64); /* or short texts grow many times */
    if (!text->failed && PA_RESERVE(text->data, text->capacity, wanted))
        text->failed = true;
    return !text->failed;
}

void pa_text_append(pa_text *text, const void *bytes, size_t length) {
    if (!make_room(text, length))
        return;
    if (length)
        memcpy(text->data + text->length, bytes, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void pa_text_add(pa_text *text, const char *string) {
    pa_text_append(text, string, strlen(string));
}

void pa_text_printf(pa_text *text, const char *format, ...) {
    for (size_t room = 64; make_room(text, room);) {
        va_list arguments;
        va_start(arguments, format);
        room =
            pa_vformat(text->data + text->length, text->capacity - text->length, format, arguments);
        va_end(arguments);
        if (text->length + room < text->capacity) {
            text->length += room;
            return;
        }
    }
}

void pa_text_add_utf8(pa_text *text, uint32_t code_point) {
    uint8_t bytes[4];
    pa_text_append(text, bytes, (size_t)utf8proc_encode_char((int32_t)code_point, bytes));
}

bool pa_is_formula(const char *cell, size_t length) {
    size_t at = 0;
    while (at < length && cell[at] == '\'')
        at++;
    return at < length && cell[at] && strchr("=+-@\t\r", cell[at]);
}

void pa_csv_cell(pa_text *csv, const char *cell) {
    double number;
    const bool formula =
        pa_is_formula(cell, strlen(cell)) && !pa_parse_real(cell, strlen(cell), &number);
    const char *quote = strpbrk(cell, ",;\"\t\r\n") ? "\"" : "";
    pa_text_add(csv, quote);
    pa_text_add(csv, formula ? "'" : "");
    for (; *cell; cell++)
        pa_text_append(csv, *cell == '"' ? "\"\"" : cell, *cell == '"' ? 2 : 1);
    pa_text_add(csv, quote);
}

pullarm_status pa_text_status(const pa_text *text) {
    return text->failed ? PA_FAIL(PULLARM_NO_MEMORY, "out of memory while writing text")
                        : PULLARM_OK;
}

pullarm_status pa_text_finish(pa_text *text, char **string) {
    pa_text_append(text, "", 0);
    const pullarm_status status = pa_text_status(text);
    *string = NULL;
    if (status == PULLARM_OK) {
        *string = text->data;
        text->data = NULL;
    }
    pa_text_free(text);
    return status;
}

void pa_text_free(pa_text *text) {
    free(text->data);
    *text = (pa_text){0};
}

size_t pa_utf8_decode(const char *bytes, size_t length, uint32_t *code_point) {
    int32_t code;
    const utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)bytes, (utf8proc_ssize_t)length, &code);
    if (size <= 0)
        return 0;
    *code_point = (uint32_t)code;
    return (size_t)size;
}

void pa_printable(char *out, size_t size, const char *text, size_t length) {
    size_t used = 0;
    for (size_t i = 0; i < length;) {
        uint32_t code = 0;
        const size_t bytes = pa_utf8_decode(text + i, length - i, &code);
        const bool plain = bytes && code >= 0x20 && (code < 0x7F || code > 0x9F);
        if (used + (plain ? bytes : 4) >= size)
            break;
        if (plain)
            memcpy(out + used, text + i, bytes);
        used += plain ? bytes : pa_format(out + used, 5, "\\x%02x", (uint8_t)text[i]);
        i += plain ? bytes : 1;
    }
    out[used] = '\0';
}

void pa_listing_add(pa_listing *listing, const char *format, ...) {
    char item[200];
    va_list arguments;
    va_start(arguments, format);
    pa_vformat(item, sizeof item, format, arguments);
    va_end(arguments);
    char *end = listing->text + listing->length;
    const size_t room = sizeof listing->text - listing->length;
    if (listing->left_out || strlen(item) + 40 > room)
        pa_format(end, room, " and %zu more", ++listing->left_out);
    else
        listing->length += pa_format(end, room, "%s%s", listing->count ? ", " : "", item);
    listing->count++;
}

enum { LONGEST_WORD = 64 };

/* Levenshtein's distance, ignoring case. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    size_t row[LONGEST_WORD + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 0; i < a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < b_length; j++) {
            const size_t replace = diagonal + ((a[i] | 0x20) != (b[j] | 0x20));
            diagonal = row[j + 1];
            row[j + 1] = PA_MIN(replace, PA_MIN(row[j], diagonal) + 1);
        }
    }
    return row[b_length];
}

void pa_suggestion_offer(pa_suggestion *suggestion, const char *candidate) {
    const size_t typed = strlen(suggestion->word);
    const size_t length = strlen(candidate);
    if (typed > LONGEST_WORD || length > LONGEST_WORD)
        return;
    const size_t distance = edit_distance(suggestion->word, typed, candidate, length);
    const bool close = 2 * distance <= PA_MAX(typed, length) ||
                       (typed >= 3 && strstr(candidate, suggestion->word));
    if (close && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
