#include "table/cell.h"

#include "base/number.h"
#include "base/text.h"
#include "table/unicode.h"

#include <math.h>

/* The length of the blank that the bytes start with, or 0. */
static size_t blank_length(const char *bytes, size_t length) {
    uint32_t code = 0;
    const size_t size = pa_utf8_decode(bytes, length, &code);
    return size && pa_unicode_is_blank(code) ? size : 0;
}

pa_cell pa_cell_trim(pa_cell cell) {
    for (size_t size; (size = blank_length(cell.text, cell.length));)
        cell = (pa_cell){cell.text + size, cell.length - size};
    while (cell.length) {
        size_t last = cell.length - 1;
        while (last > 0 && (cell.text[last] & 0xC0) == 0x80)
            last--;
        if (!blank_length(cell.text + last, cell.length - last))
            break;
        cell.length = last;
    }
    return cell;
}

static bool is_among(pa_cell cell, const char *words, bool any_case) {
    for (size_t length; *words; words += length + (words[length] == '|')) {
        bool same = true;
        for (length = 0; words[length] && words[length] != '|'; length++)
            same = same && length < cell.length &&
                   words[length] == (any_case ? pa_to_lower(cell.text[length]) : cell.text[length]);
        if (same && length == cell.length)
            return true;
    }
    return false;
}

bool pa_cell_among(pa_cell cell, const char *words) { return is_among(cell, words, true); }

bool pa_cell_is_missing(pa_cell cell) {
    if (cell.length == 0)
        return true;
    if (cell.text[0] == '#')
        return is_among(cell, "#N/A|#NA|#DIV/0!|#VALUE!|#REF!|#NAME?|#NUM!|#NULL!", false);
    return cell.length <= 4 && strchr("Nn?<\\", cell.text[0]) &&
           is_among(cell, "?|NA|N/A|n/a|NaN|nan|NULL|null|NaT|<NA>|\\N", false);
}

/* Such as #NV, #WERT! or #¡DIV/0!, but not #12. */
static bool is_spreadsheet_error(pa_cell cell) {
    return cell.length > 2 && cell.length <= 24 && cell.text[0] == '#' &&
           (cell.text[1] & 0x80 || (cell.text[1] >= 'A' && cell.text[1] <= 'Z') ||
            cell.text[1] == '#');
}

bool pa_cell_is_placeholder(pa_cell cell) {
    return pa_cell_is_missing(cell) || is_spreadsheet_error(cell) ||
           (cell.length <= strlen("missing") && !pa_is_digit(cell.text[0]) &&
            pa_cell_among(cell, "none|nil|null|na|n/a|n.a.|nan|-nan|missing|unknown|-|--|.|–|—"));
}

bool pa_cell_truth(pa_cell cell, double *value) {
    *value = pa_cell_among(cell, "true|t|yes|y");
    return *value != 0 || pa_cell_among(cell, "false|f|no|n");
}

/* A number's text in ASCII, as far as it is not a unit, and the place reached in it. */
typedef struct scanner {
    char text[96];
    const char *at;
} scanner;

static bool simplify(pa_cell cell, scanner *scan) {
    size_t used = 0;
    for (size_t i = 0, size; i < cell.length; i += size) {
        uint32_t code = (uint8_t)cell.text[i];
        size = code < 0x80 ? 1 : pa_utf8_decode(cell.text + i, cell.length - i, &code);
        if (size == 0 || used + size >= sizeof scan->text)
            return false;
        code = pa_unicode_plain(code);
        if (code < 0x80)
            scan->text[used] = (char)code;
        else
            memcpy(scan->text + used, cell.text + i, size);
        used += code < 0x80 ? 1 : size;
    }
    scan->text[used] = '\0';
    scan->at = scan->text;
    return true;
}

static bool take(scanner *scan, const char *word) {
    const bool found = *scan->at == *word && strncmp(scan->at, word, strlen(word)) == 0;
    if (found)
        scan->at += strlen(word) + strspn(scan->at + strlen(word), " ");
    return found;
}

static const char *const currencies[] = {"$",  "€",   "£",   "¥",   "₹",   "₩",
                                         "R$", "US$", "USD", "EUR", "GBP", "CHF"};

bool pa_is_currency(const char *unit) {
    for (size_t i = 0; i < PA_COUNT(currencies); i++)
        if (strcmp(unit, currencies[i]) == 0)
            return true;
    return false;
}

static void take_currency(scanner *scan, char unit[PA_UNIT_SIZE]) {
    for (size_t i = 0; i < PA_COUNT(currencies) && !unit[0] && !pa_is_digit(*scan->at); i++)
        if (take(scan, currencies[i]))
            memcpy(unit, currencies[i], strlen(currencies[i]) + 1);
}

static size_t digits_at(const char *at) { return strspn(at, "0123456789"); }

/* Copies the whole part without its group marks. The last group has three digits; earlier ones may
 * have two, as in India. */
static char *take_whole(scanner *scan, bool comma, char *out) {
    size_t digits = digits_at(scan->at);
    const char mark = scan->at[digits];
    const bool grouped = digits >= 1 && digits <= 3 && *scan->at != '0' &&
                         (mark == (comma ? '.' : ',') || mark == ' ' || mark == '\'');
    for (bool first = true;; first = false) {
        memcpy(out, scan->at, digits);
        out += digits;
        scan->at += digits;
        const size_t next = grouped && *scan->at == mark ? digits_at(scan->at + 1) : 0;
        if (next != 3 && (next != 2 || mark != ','))
            return first || digits == 3 ? out : NULL;
        scan->at++;
        digits = next;
    }
}

static bool take_size(scanner *scan, bool comma, double *value) {
    char plain[sizeof scan->text];
    char *rest = take_whole(scan, comma, plain);
    if (!rest || *scan->at == (comma ? '.' : ',') ||
        (rest == plain && *scan->at != (comma ? ',' : '.')))
        return false;
    const size_t length = strlen(scan->at);
    memcpy(rest, scan->at, length + 1);
    if (*rest == ',')
        *rest = '.';
    const char *stop = pa_scan_real(plain, rest + length, value);
    if (stop)
        scan->at += stop - rest + strspn(stop, " ");
    return stop;
}

static bool take_unit(scanner *scan, char unit[PA_UNIT_SIZE]) {
    const size_t length = strcspn(scan->at, "0123456789()+-,.: ");
    if (length == 0)
        return true;
    if (unit[0] || length >= PA_UNIT_SIZE ||
        !(pa_is_letter(*scan->at) || *scan->at == '$' || *scan->at & 0x80 ||
          (*scan->at == '%' && length == 1)))
        return false;
    memcpy(unit, scan->at, length);
    unit[length] = '\0';
    scan->at += length + strspn(scan->at + length, " ");
    return true;
}

static bool read_dressed(pa_cell cell, bool comma, double *value, char unit[PA_UNIT_SIZE]) {
    scanner scan;
    if (!simplify(cell, &scan))
        return false;
    take_currency(&scan, unit);
    const bool bracketed = take(&scan, "(");
    bool negative = bracketed || take(&scan, "-");
    const bool has_sign = negative || take(&scan, "+");
    take_currency(&scan, unit);
    *value = 0;
    if (negative && !bracketed && unit[0] && !*scan.at)
        return true;
    if (!take_size(&scan, comma, value))
        return false;
    negative |= !has_sign && take(&scan, "-");
    const bool closed = !bracketed || take(&scan, ")");
    if (!take_unit(&scan, unit))
        return false;
    if (strcmp(unit, "%") == 0)
        *value /= 100;
    *value = negative ? -*value : *value;
    return (closed || take(&scan, ")")) && *scan.at == '\0';
}

/* Three digits and no more, as after a mark between thousands. Other scripts' may be there too. */
static bool starts_with_group(const char *at, const char *end) {
    const char *digit = at;
    while (digit < end && pa_is_digit(*digit))
        digit++;
    return digit - at == 3 || (digit < end && *digit & 0x80);
}

bool pa_cell_number(pa_cell cell, bool comma, double *value, char unit[PA_UNIT_SIZE]) {
    unit[0] = '\0';
    const char *point = comma ? memchr(cell.text, '.', cell.length) : NULL;
    if (point && !starts_with_group(point + 1, cell.text + cell.length))
        return false;
    const bool plain = !point && pa_parse_real(cell.text, cell.length, value);
    return (plain || read_dressed(cell, comma, value, unit)) && isfinite(*value);
}

/* Gives where the item at `at` stops, or NULL. NumPy wraps those of a list as np.float32(0.2). */
static const char *scan_item(const char *at, const char *end, double *value) {
    const pa_cell rest = {at, (size_t)(end - at)};
    *value = NAN;
    if (pa_cell_starts(rest, "...") || pa_cell_starts(rest, "nan"))
        return at + 3;
    const char *wrapper = pa_cell_starts(rest, "np.") ? memchr(at, '(', rest.length) : NULL;
    const char *stop = pa_scan_real(wrapper ? wrapper + 1 : at, end, value);
    return !wrapper || !stop ? stop : stop < end && *stop == ')' ? stop + 1 : NULL;
}

static const char *skip_spaces(const char *at, const char *end) {
    while (at < end && (uint8_t)*at <= ' ')
        at++;
    return at;
}

size_t pa_cell_list(pa_cell cell, double *values, size_t most) {
    static const char brackets[] = "[]{}()";
    const char *opening = cell.length > 2 ? memchr(brackets, cell.text[0], 5) : NULL;
    const char *end = cell.text + cell.length - (opening != NULL);
    if (!opening || (opening - brackets) % 2 || *end != opening[1])
        return 0;
    size_t count = 0;
    for (const char *at = skip_spaces(cell.text + 1, end); at < end; count++) {
        double value;
        const char *stop = scan_item(at, end, &value);
        if (!stop)
            return 0;
        at = skip_spaces(stop, end);
        if (at < end && (*at == ',' || *at == ';'))
            at = skip_spaces(at + 1, end);
        if (at == stop && at < end)
            return 0;
        if (count < most)
            values[count] = value;
    }
    return count;
}
