#include "datasets/ratings.h"

#include "base/memory.h"
#include "io/lines.h"

#include <string.h>

enum { USER, MOVIE, TIME, FIELDS, IGNORED = FIELDS, MAX_COLUMNS = 64, MAX_ID = (1 << 26) - 1 };

static const char *const field_names[FIELDS] = {"userId", "movieId", "timestamp"};

typedef struct layout {
    char separator;
    size_t columns; /* 0 until the first line is seen */
    uint8_t fields[MAX_COLUMNS];
} layout;

typedef struct span {
    const char *begin, *end;
} span;

static bool is_digit(char c) { return c >= '0' && c <= '9'; }

static span trimmed(span text, const char *padding) {
    while (text.begin < text.end && *text.begin && strchr(padding, *text.begin))
        text.begin++;
    while (text.begin < text.end && text.end[-1] && strchr(padding, text.end[-1]))
        text.end--;
    return text;
}

/* The cell at `at`, up to a separator outside quotes. */
static span cell_at(const char *at, const char *end, char separator) {
    span cell = {at, at};
    for (bool quoted = false; cell.end < end && (quoted || *cell.end != separator); cell.end++)
        quoted ^= *cell.end == '"';
    return cell;
}

/* By its letters alone, so that "User ID" and "user_id" are userId too. */
static bool spells(span cell, const char *name) {
    for (const char *at = cell.begin; at < cell.end; at++)
        if (*at != ' ' && *at != '_' && *at != '"' && (!*name || (*at | 0x20) != (*name++ | 0x20)))
            return false;
    return !*name;
}

/* A first line that starts with a number is no header: the columns are then in the usual order. */
static pullarm_status read_header(span line, layout *form, bool *is_header) {
    const size_t length = (size_t)(line.end - line.begin);
    const char separator = (char)(memchr(line.begin, ';', length)    ? ';'
                                  : memchr(line.begin, '\t', length) ? '\t'
                                                                     : ',');
    *form = (layout){separator, 4, {USER, MOVIE, IGNORED, TIME}};
    const span bare = trimmed(line, " \"");
    *is_header = bare.begin == bare.end || !is_digit(*bare.begin);
    if (!*is_header)
        return PULLARM_OK;
    size_t found[FIELDS + 1] = {0};
    form->columns = 0;
    for (const char *at = line.begin; at <= line.end && form->columns < MAX_COLUMNS;) {
        const span cell = cell_at(at, line.end, separator);
        uint8_t field = USER;
        while (field < FIELDS && !spells(cell, field_names[field]))
            field++;
        found[form->fields[form->columns++] = field]++;
        at = cell.end + 1;
    }
    if (found[USER] != 1 || found[MOVIE] != 1 || found[TIME] != 1)
        return PA_INVALID("the header is '%.*s'; it must be UTF-8 text that names userId, movieId "
                          "and timestamp once each",
                          (int)PA_MIN(length, 80), line.begin);
    return PULLARM_OK;
}

/* Reads the digits that a span starts with, as far as they can be a 32-bit number. */
static const char *scan_digits(span text, uint64_t *value) {
    for (*value = 0; text.begin < text.end && is_digit(*text.begin) && *value <= UINT32_MAX;)
        *value = *value * 10 + (uint64_t)(*text.begin++ - '0');
    return text.begin;
}

/* Moves *at to the end of the cell. Bare digits, which is all that the real files hold, take one
 * pass. */
static pullarm_status read_field(const char **at, const char *end, char separator, size_t field,
                                 uint32_t *out) {
    const uint64_t limit = field == TIME ? UINT32_MAX : MAX_ID;
    uint64_t value;
    span cell = {*at, scan_digits((span){*at, end}, &value)};
    bool whole = true;
    *at = cell.end;
    if (cell.end < end && *cell.end != separator) {
        cell = cell_at(cell.begin, end, separator);
        *at = cell.end;
        cell = trimmed(cell, " \"");
        whole = scan_digits(cell, &value) == cell.end;
    }
    if (!whole || cell.begin == cell.end || value > limit)
        return PA_INVALID("%s is '%.*s'; it must be a whole number from 0 to %llu",
                          field_names[field], (int)PA_MIN(cell.end - cell.begin, 30), cell.begin,
                          (unsigned long long)limit);
    *out = (uint32_t)value;
    return PULLARM_OK;
}

static pullarm_status add_rating(pa_ratings *ratings, span line, const layout *form) {
    uint32_t values[FIELDS] = {0};
    size_t column = 0;
    for (const char *at = line.begin;; at++) {
        const size_t field = column < form->columns ? form->fields[column] : IGNORED;
        if (field == IGNORED)
            at = cell_at(at, line.end, form->separator).end;
        else
            PA_TRY(read_field(&at, line.end, form->separator, field, &values[field]));
        column++;
        if (at == line.end)
            break;
    }
    if (column != form->columns)
        return PA_INVALID("%zu values, where a row has %zu", column, form->columns);
    if (ratings->count % PA_RATING_BLOCK == 0) {
        const size_t block = ratings->count / PA_RATING_BLOCK;
        PA_TRY(PA_RESERVE(ratings->blocks, ratings->block_capacity, block + 1));
        PA_TRY(PA_ALLOC(ratings->blocks[block], PA_RATING_BLOCK));
    }
    *pa_rating_at(ratings, ratings->count++) =
        (pa_rating){values[USER], values[MOVIE], values[TIME]};
    ratings->users = PA_MAX(ratings->users, values[USER] + 1);
    ratings->movies = PA_MAX(ratings->movies, values[MOVIE] + 1);
    return PULLARM_OK;
}

static bool is_blank(span line) {
    return (line.begin == line.end || !is_digit(*line.begin)) &&
           trimmed(line, " \t,;\"").begin == line.end;
}

static pullarm_status read_lines(pa_ratings *ratings, pa_lines *lines,
                                 const pullarm_observer *observer) {
    layout form = {0};
    for (;;) {
        const char *text;
        size_t length;
        PA_TRY(pa_lines_next(lines, &text, &length));
        if (!text)
            return PULLARM_OK;
        const span line = {text, text + length};
        bool is_header = false;
        if (lines->number % PA_RATING_BLOCK == 0)
            PA_TRY(pa_progress(observer, "reading ratings", ratings->count, 0));
        if (is_blank(line))
            continue;
        if (!form.columns)
            PA_TRY(pa_lines_blame(lines, read_header(line, &form, &is_header)));
        if (!is_header)
            PA_TRY(pa_lines_blame(lines, add_rating(ratings, line, &form)));
    }
}

pullarm_status pa_ratings_read(pa_ratings *ratings, pa_source *source,
                               const pullarm_observer *observer) {
    pa_lines lines = {.source = source};
    const pullarm_status status = read_lines(ratings, &lines, observer);
    pa_lines_free(&lines);
    return status;
}

void pa_ratings_free(pa_ratings *ratings) {
    for (size_t i = 0; i < ratings->block_capacity; i++)
        free(ratings->blocks[i]);
    free(ratings->blocks);
    *ratings = (pa_ratings){0};
}
