/* Values to and from text: JSON (RFC 8259), read with the quotes around words optional.
 *
 * Text that is not Unicode never makes a failure here, since it comes from users' files and from
 * language models: a lone surrogate is read, and a broken byte written, as U+FFFD. */
#include "base/memory.h"
#include "base/number.h"
#include "base/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { REPLACEMENT = 0xFFFD, MAX_KEYS = 10000 /* a map is searched in order */ };

static const char escape_letters[] = "\"\\bfnrt/'";
static const char escaped_bytes[] = "\"\\\b\f\n\r\t/'";

typedef struct reader {
    const char *begin, *at, *end;
    bool keeps_repeats;
} reader;

static bool one_of(char c, const char *set) { return c && strchr(set, c); }

/* Skips blanks and returns the next character, or 0 at the end. */
static char peek(reader *in) {
    while (in->at < in->end && one_of(*in->at, " \t\r\n"))
        in->at++;
    return *(in->at < in->end ? in->at : "");
}

static bool take(reader *in, char c) {
    const bool found = peek(in) == c;
    in->at += found;
    return found;
}

static pullarm_status expected(const reader *in, const char *what) {
    if (in->at == in->end)
        return PA_INVALID("expected %s, but the text ends", what);
    return PA_INVALID("expected %s at character %td, found '%.*s'", what, in->at - in->begin + 1,
                      (int)PA_MIN(in->end - in->at, 20), in->at);
}

/* Reads \uXXXX if it lies within [low, high]. */
static bool read_code_unit(reader *in, uint32_t low, uint32_t high, uint32_t *unit) {
    if (in->end - in->at < 6 || in->at[0] != '\\' || in->at[1] != 'u')
        return false;
    uint32_t code = 0;
    for (int i = 2; i < 6; i++) {
        const char c = in->at[i];
        if (!one_of(c, "0123456789abcdefABCDEF"))
            return false;
        code = code << 4 | (uint32_t)(c <= '9' ? c - '0' : (c | 0x20) - 'a' + 10);
    }
    if (code < low || code > high)
        return false;
    in->at += 6;
    *unit = code;
    return true;
}

static pullarm_status read_escape(reader *in, pa_text *out) {
    uint32_t code = 0;
    uint32_t low = 0;
    if (read_code_unit(in, 0, 0xFFFF, &code)) {
        if (code >> 10 == 0xD800 >> 10 && read_code_unit(in, 0xDC00, 0xDFFF, &low))
            code = 0x10000 + ((code & 0x3FF) << 10 | (low & 0x3FF));
        pa_text_add_utf8(out, code >> 11 == 0xD800 >> 11 ? REPLACEMENT : code);
        return PULLARM_OK;
    }
    if (in->end - in->at < 2 || !one_of(in->at[1], escape_letters))
        return expected(in, "an escape such as \\n or \\\\");
    pa_text_append(out, escaped_bytes + (strchr(escape_letters, in->at[1]) - escape_letters), 1);
    in->at += 2;
    return PULLARM_OK;
}

static pullarm_status read_quoted(reader *in, pa_text *out) {
    const char quote = *in->at++;
    for (;;) {
        const char *run = in->at;
        while (in->at < in->end && *in->at != quote && *in->at != '\\')
            in->at++;
        pa_text_append(out, run, (size_t)(in->at - run));
        if (in->at == in->end)
            return expected(in, "a closing quote");
        if (take(in, quote))
            return pa_text_status(out);
        PA_TRY(read_escape(in, out));
    }
}

/* A quoted string, or a word that runs up to one of `stops`. */
static pullarm_status read_scalar(reader *in, const char *stops, pullarm_value **value) {
    if (one_of(peek(in), "\"'")) {
        pa_text text = {0};
        const pullarm_status status = read_quoted(in, &text);
        *value = status ? NULL : pa_value_new_string(text.data, text.length);
        pa_text_free(&text);
        PA_TRY(status);
    } else {
        const char *word = in->at;
        while (in->at < in->end && !one_of(*in->at, stops))
            in->at++;
        while (in->at > word && one_of(in->at[-1], " \t\r\n"))
            in->at--;
        if (in->at == word)
            return expected(in, "a value");
        *value = pa_value_new_word(word, (size_t)(in->at - word));
    }
    return *value ? PULLARM_OK : PULLARM_NO_MEMORY;
}

static pullarm_status read_value(reader *in, size_t depth, pullarm_value **value);

static pullarm_status read_item(reader *in, size_t depth, pullarm_value *parent) {
    pullarm_value *key = NULL;
    pullarm_value *item = NULL;
    pullarm_status status = PULLARM_OK;
    if (parent->type == PULLARM_MAP) {
        if (parent->count == MAX_KEYS && !in->keeps_repeats)
            return PA_INVALID("a map has at most %d keys", MAX_KEYS);
        PA_TRY(read_scalar(in, ":,[]{}\"", &key));
        if (!take(in, ':'))
            status = expected(in, "':'");
    }
    if (!status)
        status = read_value(in, depth, &item);
    if (status)
        pullarm_value_destroy(item);
    else if (!pa_put(parent, key && !in->keeps_repeats ? key->text : NULL, item))
        status = PULLARM_NO_MEMORY;
    if (!status && key && in->keeps_repeats) {
        item->key = key->text;
        key->text = NULL;
    }
    pullarm_value_destroy(key);
    return status;
}

/* Leaves what it built in `value`, even on failure. */
static pullarm_status read_value(reader *in, size_t depth, pullarm_value **value) {
    const bool is_map = take(in, '{');
    if (!is_map && !take(in, '['))
        return read_scalar(in, depth ? ",[]{}\"" : "", value);
    if (depth == PA_VALUE_MAX_DEPTH)
        return PA_INVALID("values nest at most %d deep", PA_VALUE_MAX_DEPTH);
    *value = pa_value_new(is_map ? PULLARM_MAP : PULLARM_LIST);
    if (!*value)
        return PULLARM_NO_MEMORY;
    const char closer = is_map ? '}' : ']';
    while (!take(in, closer)) {
        PA_TRY(read_item(in, depth + 1, *value));
        if (!take(in, ',') && peek(in) != closer)
            return expected(in, is_map ? "',' or '}'" : "',' or ']'");
    }
    return PULLARM_OK;
}

static pullarm_status read_whole(reader in, pullarm_value **value) {
    *value = NULL;
    pullarm_status status = read_value(&in, 0, value);
    if (!status && (peek(&in) || in.at != in.end))
        status = expected(&in, "the end");
    if (status) {
        pullarm_value_destroy(*value);
        *value = NULL;
    }
    return status;
}

pullarm_status pa_value_parse(const char *text, size_t length, pullarm_value **value) {
    return read_whole((reader){text, text, text + length, false}, value);
}

pullarm_status pa_value_parse_repeats(const char *text, size_t length, pullarm_value **value) {
    return read_whole((reader){text, text, text + length, true}, value);
}

pullarm_status pa_value_parse_head(const char *text, size_t length, size_t members,
                                   pullarm_value **map) {
    reader in = {text, text, text + length, false};
    *map = pa_value_new(PULLARM_MAP);
    pullarm_status status = pa_value_status(*map);
    for (size_t i = 0; i < members && !status; i++)
        status = take(&in, i ? ',' : '{') ? read_item(&in, 1, *map) : expected(&in, "a member");
    if (status) {
        pullarm_value_destroy(*map);
        *map = NULL;
    }
    return status;
}

pullarm_status pullarm_value_parse(const char *text, pullarm_value **value) {
    PA_REQUIRE(text);
    PA_REQUIRE(value);
    return pa_value_parse(text, strlen(text), value);
}

void pa_json_string(pa_text *json, const char *bytes, size_t length) {
    pa_text_add(json, "\"");
    size_t run = 0;
    for (size_t i = 0; i < length;) {
        if (bytes[i] >= ' ' && bytes[i] <= '~' && bytes[i] != '"' && bytes[i] != '\\') {
            i++;
            continue;
        }
        uint32_t code = REPLACEMENT;
        const size_t size = pa_utf8_decode(bytes + i, length - i, &code);
        const bool named = one_of(bytes[i], "\"\\\b\f\n\r\t");
        if (size && !named && code >= 0x20 && (code < 0x7F || code > 0x9F)) {
            i += size;
            continue;
        }
        pa_text_append(json, bytes + run, i - run);
        if (named)
            pa_text_printf(json, "\\%c",
                           escape_letters[strchr(escaped_bytes, bytes[i]) - escaped_bytes]);
        else
            pa_text_printf(json, "\\u%04" PRIx32, code);
        i += PA_MAX(size, 1);
        run = i;
    }
    pa_text_append(json, bytes + run, length - run);
    pa_text_add(json, "\"");
}

static void write_lazy(pa_text *json, const pa_lazy_items *lazy) {
    for (size_t i = lazy->first; i < lazy->end && !json->failed; i++) {
        pullarm_value *item = lazy->make(lazy->source, i);
        json->failed |= !item;
        pa_text_add(json, i > lazy->first ? ", " : "");
        pa_value_write(json, item);
        pullarm_value_destroy(item);
    }
}

static void write_items(pa_text *json, const pullarm_value *value) {
    const bool is_map = value->type == PULLARM_MAP;
    json->failed |= value->failed;
    pa_text_add(json, is_map ? "{" : "[");
    for (size_t i = 0; i < value->count; i++) {
        pa_text_add(json, i ? ", " : "");
        if (is_map) {
            pa_json_string(json, value->items[i]->key, strlen(value->items[i]->key));
            pa_text_add(json, ": ");
        }
        pa_value_write(json, value->items[i]);
    }
    if (value->lazy)
        write_lazy(json, value->lazy);
    pa_text_add(json, is_map ? "}" : "]");
}

void pa_value_write(pa_text *json, const pullarm_value *value) {
    char number[PA_NUMBER_SIZE];
    switch (value ? value->type : PULLARM_NULL) {
    case PULLARM_BOOL:
        pa_text_add(json, value->integer ? "true" : "false");
        break;
    case PULLARM_INTEGER:
        pa_text_printf(json, "%" PRId64, value->integer);
        break;
    case PULLARM_REAL:
        pa_text_add(json, isfinite(value->real) ? pa_format_real(number, value->real) : "null");
        break;
    case PULLARM_STRING:
        pa_json_string(json, value->text, value->length);
        break;
    case PULLARM_LIST:
    case PULLARM_MAP:
        write_items(json, value);
        break;
    case PULLARM_NULL:
    case PULLARM_CALLBACK:
        pa_text_add(json, "null");
        break;
    }
}

pullarm_status pullarm_value_format(const pullarm_value *value, char **json) {
    PA_REQUIRE(json);
    pa_text text = {0};
    pa_value_write(&text, value);
    return pa_text_finish(&text, json);
}
