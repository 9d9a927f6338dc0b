#include "formats/csv/csv.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

typedef signed char bytes16 __attribute__((vector_size(16)));

/* A bit for each of up to 64 bytes. Finding them all at once spares a mispredicted branch at the
 * end of every cell. */
typedef struct marks {
    uint64_t delimiters, blanks;
} marks;

/* True also of every byte outside ASCII. */
static inline bool may_be_blank(char byte) { return (signed char)byte <= ' '; }

static inline uint64_t bits_of(bytes16 matches) {
#ifdef __SSE2__
    return (uint32_t)_mm_movemask_epi8((__m128i)matches);
#else
    const uint64_t tops = 0x8080808080808080U;
    const uint64_t gather = 0x0002040810204081U;
    uint64_t halves[2];
    memcpy(halves, &matches, sizeof halves);
    return (halves[0] & tops) * gather >> 56 | (halves[1] & tops) * gather >> 56 << 8;
#endif
}

static inline marks mark_bytes(const char *text, size_t length, char delimiter) {
    marks found = {0};
    for (size_t at = 0; at < length && length < 16; at++) {
        found.delimiters |= (uint64_t)(text[at] == delimiter) << at;
        found.blanks |= (uint64_t)may_be_blank(text[at]) << at;
    }
    for (size_t next = 0; next < length && length >= 16; next += 16) {
        const size_t at = PA_MIN(next, length - 16); /* the last step overlaps the one before */
        bytes16 bytes;
        memcpy(&bytes, text + at, sizeof bytes);
        found.delimiters |= bits_of(bytes == (signed char)delimiter) << at;
        found.blanks |= bits_of(bytes <= ' ') << at;
    }
    found.blanks &= ~found.delimiters;
    return found;
}

static inline pa_cell trimmed(pa_cell cell) {
    if (cell.length && cell.text[0] == ' ')
        cell = (pa_cell){cell.text + 1, cell.length - 1};
    const bool padded =
        cell.length && (may_be_blank(cell.text[0]) || may_be_blank(cell.text[cell.length - 1]));
    return padded ? pa_cell_trim(cell) : cell;
}

size_t pa_csv_record_split(pa_csv_record record, pa_cell *cells, size_t most) {
    const uint64_t edges = 1 | (uint64_t)1 << 63;
    const char *begin = record.text;
    const char *end = begin + record.length;
    size_t count = 0;
    bool padded = record.length && may_be_blank(end[-1]);
    for (const char *block = begin; block < end; block += PA_MIN(end - block, 64)) {
        const marks found = mark_bytes(block, (size_t)PA_MIN(end - block, 64), record.delimiter);
        padded |= (found.blanks & (found.delimiters << 1 | found.delimiters >> 1 | edges)) != 0;
        for (uint64_t rest = found.delimiters; rest; rest &= rest - 1, count++) {
            const char *stop = block + __builtin_ctzll(rest);
            if (count < most)
                cells[count] = (pa_cell){begin, (size_t)(stop - begin)};
            begin = stop + 1;
        }
    }
    if (count < most)
        cells[count] = (pa_cell){begin, (size_t)(end - begin)};
    count++;
    for (size_t i = 0; padded && i < PA_MIN(count, most); i++)
        cells[i] = trimmed(cells[i]);
    return count;
}

/* What is left of the current line. */
typedef struct line_rest {
    const char *at, *end;
} line_rest;

static bool is_separator(const pa_csv *csv, char c) {
    return c == csv->separator || (csv->separator == ' ' && c == '\t');
}

/* Skips the blanks that are no separator, or if `all`, those too. */
static void skip_blanks(const pa_csv *csv, line_rest *c, bool all) {
    while (c->at < c->end && (*c->at == ' ' || *c->at == '\t') &&
           (all || !is_separator(csv, *c->at)))
        c->at++;
}

static void take_plain(pa_csv *csv, line_rest *c) {
    const char *begin = c->at;
    while (c->at < c->end && !is_separator(csv, *c->at))
        c->at++;
    pa_text_append(&csv->scratch, begin, (size_t)(c->at - begin));
}

static pullarm_status badly_quoted(const char *file, size_t line, const char *how) {
    return PA_INVALID("%s, line %zu: a quote opens here and %s; if quotes are part of the text, "
                      "pass `quote=none`",
                      file, line, how);
}

/* Carries a quoted cell over a line break. */
static pullarm_status continue_cell(pa_csv *csv, line_rest *c, size_t opened) {
    pa_text_append(&csv->scratch, c->at, (size_t)(c->end - c->at));
    pa_text_add(&csv->scratch, "\n");
    size_t length;
    PA_TRY(pa_lines_next(csv->lines, &c->at, &length));
    if (!c->at || csv->scratch.length > PA_MAX_LINE)
        return badly_quoted(pa_source_name(csv->lines->source), opened, "is never closed");
    c->end = c->at + length;
    return PULLARM_OK;
}

/* A quote inside is doubled or follows a backslash. A cell that only starts with a quoted word is
 * taken as it stands. */
static pullarm_status take_quoted(pa_csv *csv, line_rest *c) {
    pa_text *out = &csv->scratch;
    const line_rest start = *c;
    const size_t kept = out->length;
    const size_t opened = csv->lines->number;
    bool backslashes = false;
    for (c->at++;;) {
        const char *quote = memchr(c->at, csv->quote, (size_t)(c->end - c->at));
        if (!quote) {
            PA_TRY(continue_cell(csv, c, opened));
            continue;
        }
        const bool doubled = quote + 1 < c->end && quote[1] == csv->quote;
        line_rest after = {quote + 1, c->end};
        skip_blanks(csv, &after, false);
        const bool closes = after.at == after.end || is_separator(csv, *after.at);
        const bool escaped =
            quote > c->at && quote[-1] == '\\' && (backslashes || !(closes || doubled));
        backslashes |= escaped;
        pa_text_append(out, c->at, (size_t)(quote - c->at) - escaped);
        if (escaped || doubled) {
            pa_text_append(out, quote, 1);
            c->at = quote + (escaped ? 1 : 2);
        } else if (closes) {
            *c = after;
            return PULLARM_OK;
        } else if (csv->lines->number != opened) {
            return badly_quoted(pa_source_name(csv->lines->source), opened,
                                "closes in the middle of a cell on a later line");
        } else {
            out->length = kept;
            *c = start;
            take_plain(csv, c);
            return PULLARM_OK;
        }
    }
}

static pullarm_status rewrite(pa_csv *csv, pa_csv_record *record) {
    const bool spaced = csv->separator == ' ';
    line_rest c = {record->text, record->text + record->length};
    csv->scratch.length = 0;
    skip_blanks(csv, &c, spaced);
    for (;;) {
        if (c.at < c.end && *c.at == csv->quote)
            PA_TRY(take_quoted(csv, &c));
        else
            take_plain(csv, &c);
        if (c.at == c.end)
            break;
        c.at++;
        skip_blanks(csv, &c, spaced);
        if (spaced && c.at == c.end)
            break;
        pa_text_append(&csv->scratch, "", 1);
    }
    *record = (pa_csv_record){csv->scratch.data, csv->scratch.length, record->line, '\0'};
    return pa_text_status(&csv->scratch);
}

static bool is_blank(pa_csv_record record) {
    size_t at = 0;
    while (at < record.length &&
           (record.text[at] == record.delimiter || (uint8_t)record.text[at] <= ' '))
        at++;
    return at == record.length;
}

pullarm_status pa_csv_next(pa_csv *csv, pa_csv_record *record) {
    do {
        PA_TRY(pa_lines_next(csv->lines, &record->text, &record->length));
        if (!record->text)
            return PULLARM_OK;
        record->line = csv->lines->number;
        record->delimiter = csv->separator;
        if (csv->separator == ' ' ||
            (csv->quote && memchr(record->text, csv->quote, record->length)))
            PA_TRY(rewrite(csv, record));
    } while (is_blank(*record));
    return PULLARM_OK;
}

void pa_csv_free(pa_csv *csv) { pa_text_free(&csv->scratch); }

size_t pa_most_common(const size_t *sizes, size_t count) {
    size_t best = 0;
    size_t most = 0;
    for (size_t i = 0; i < count; i++) {
        size_t same = 0;
        for (size_t j = i; j < count; j++)
            same += sizes[j] == sizes[i];
        if (same > most || (same == most && sizes[i] > best)) {
            most = same;
            best = sizes[i];
        }
    }
    return best;
}

static const char separators[] = "\t;|,";

/* How much a cell speaks against the separator that made it, by holding another. */
static double doubt(pa_cell cell) {
    double number;
    char unit[PA_UNIT_SIZE];
    for (const char *each = separators; *each; each++)
        if (memchr(cell.text, *each, cell.length))
            return *each == '\t' ? 9 : pa_cell_number(cell, true, &number, unit) ? 0 : 3;
    return 0;
}

/* The number of lines that split into the usual number of cells, less the cells' mean doubt, which
 * settles a near tie such as that in 1,5;2,5. It counts as far as the quotes make sense. */
static pullarm_status rate(pa_lines preview, char separator, char quote, double *regularity) {
    pa_csv csv = {&preview, separator, quote, {0}};
    size_t sizes[200];
    size_t spans[PA_COUNT(sizes)];
    size_t count = 0;
    double cells_seen = 1;
    double doubtful = 0;
    pa_csv_record record;
    for (size_t left = PA_COUNT(sizes); left && !pa_csv_next(&csv, &record) && record.text;) {
        pa_cell cells[16];
        spans[count] = PA_MIN(preview.number - record.line + 1, left);
        sizes[count] = pa_csv_record_split(record, cells, PA_COUNT(cells));
        left -= spans[count];
        if (sizes[count] < 2)
            continue;
        for (size_t c = 0; c < PA_MIN(sizes[count], PA_COUNT(cells)); c++) {
            doubtful += doubt(cells[c]);
            cells_seen++;
        }
        count++;
    }
    const size_t usual = pa_most_common(sizes, count);
    *regularity = -doubtful / cells_seen;
    for (size_t i = 0; i < count; i++)
        *regularity += sizes[i] == usual ? (double)spans[i] : 0;
    const pullarm_status status = pa_text_status(&csv.scratch);
    pa_csv_free(&csv);
    return status;
}

/* The lines from the first that has a tab. A title above them splits at its spaces alone. */
static pa_lines from_first_tab(pa_lines preview) {
    pa_cell line;
    for (pa_lines ahead = preview; !pa_lines_next(&ahead, &line.text, &line.length) && line.text &&
                                   !memchr(line.text, '\t', line.length);)
        preview = ahead;
    return preview;
}

pullarm_status pa_csv_guess_separator(pa_csv *csv) {
    pa_lines preview;
    PA_TRY(pa_lines_preview(csv->lines, &preview));
    double best = 0;
    double regularity;
    csv->separator = ',';
    for (const char *each = separators; *each; each++) {
        PA_TRY(rate(preview, *each, csv->quote, &regularity));
        if (regularity > best) {
            best = regularity;
            csv->separator = *each;
        }
    }
    /* Spaces are everywhere, so they must win clearly, except over tabs that only align. */
    const bool tabs = csv->separator == '\t';
    PA_TRY(rate(tabs ? from_first_tab(preview) : preview, ' ', csv->quote, &regularity));
    if (regularity > (tabs ? best + 0.5 : 2 * best))
        csv->separator = ' ';
    return PULLARM_OK;
}
