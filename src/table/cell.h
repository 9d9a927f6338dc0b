/* A table's cell: the ways in which people write a number, a date, or that there is no value. */
#ifndef PA_TABLE_CELL_H
#define PA_TABLE_CELL_H

#include "base/memory.h"
#include "base/text.h"

#include <string.h>

/* UTF-8, not terminated. */
typedef struct pa_cell {
    const char *text;
    size_t length;
} pa_cell;

/* The arguments of a "%.*s" that quotes a cell in a message. */
#define PA_SHOW(cell) (int)PA_MIN((cell).length, 60), (cell).text

static inline char pa_to_lower(char c) { return (char)(pa_is_letter(c) ? c | 0x20 : c); }

/* NULL is the empty cell. */
static inline pa_cell pa_cell_of(const char *string) {
    return string ? (pa_cell){string, strlen(string)} : (pa_cell){"", 0};
}

static inline bool pa_cells_equal(pa_cell a, pa_cell b) {
    return a.length == b.length && memcmp(a.text, b.text, a.length) == 0;
}

static inline bool pa_cell_starts(pa_cell cell, const char *prefix) {
    return cell.length >= strlen(prefix) && memcmp(cell.text, prefix, strlen(prefix)) == 0;
}

/* Without the byte-order mark that it may start with. */
static inline pa_cell pa_cell_without_mark(pa_cell cell) {
    return pa_cell_starts(cell, "\xEF\xBB\xBF") ? (pa_cell){cell.text + 3, cell.length - 3} : cell;
}

/* Without the apostrophe by which pa_csv_cell keeps a spreadsheet from taking it for a formula. */
static inline pa_cell pa_cell_unguarded(pa_cell cell) {
    const bool guarded =
        cell.length && cell.text[0] == '\'' && pa_is_formula(cell.text, cell.length);
    return (pa_cell){cell.text + guarded, cell.length - guarded};
}

/* Without the blanks around it, no-break and zero-width spaces included. */
pa_cell pa_cell_trim(pa_cell cell);

/* True if the cell is one of the lower-case `words`, as in "yes|no", whatever its own case. */
bool pa_cell_among(pa_cell cell, const char *words);

/* Empty, or a mark that programs write for no value: NA, NULL, ?, #DIV/0! and their like. */
bool pa_cell_is_missing(pa_cell cell);
/* Also "none", "-" or a spreadsheet's error in any language, which are no value among numbers but
 * may well be one among words. */
bool pa_cell_is_placeholder(pa_cell cell);

/* Reads true or false, yes or no, or their initials, in any case, as 1 or 0. */
bool pa_cell_truth(pa_cell cell, double *value);

enum { PA_UNIT_SIZE = 16 };

/* Reads 1234.5, and also 1,234.5, 1 234.5, (12), 12-, $12, 12% or 12 kg; with `comma`, 1.234,5.
 * `unit` receives the currency or unit, or "". A percentage is divided by 100, and has "%". An
 * accountant's $- is 0. The value is finite. */
bool pa_cell_number(pa_cell cell, bool comma, double *value, char unit[PA_UNIT_SIZE]);
bool pa_is_currency(const char *unit);

/* Reads [0.2, 1.4], or a list as NumPy or PostgreSQL prints it, into the first `most` of `values`,
 * and gives its length: 0 for any other cell. An item that is nan or elided reads as NaN. */
size_t pa_cell_list(pa_cell cell, double *values, size_t most);

/* Reads 26:03:04, "1 day, 2:03:04", 1h 30m or PT1H30M. `minutes` says that 2:03 has no hours. */
bool pa_cell_duration(pa_cell cell, bool minutes, double *seconds);

/* Where the day stands in 01/02/03. A four-digit year in front or a month's name overrides it.
 * While the order is unknown, only a date that it makes no difference to can be read. */
typedef enum pa_date_order {
    PA_DAY_FIRST,
    PA_MONTH_FIRST,
    PA_YEAR_FIRST,
    PA_ORDER_UNKNOWN
} pa_date_order;

/* Reads a date, a time or both as days since 1970 in UTC, which a time without a zone is taken for.
 */
bool pa_cell_date(pa_cell cell, pa_date_order order, double *days);
/* The same for a spreadsheet's serial day, YYYYMMDD, or Unix seconds or milliseconds. Between 1927
 * and 2173 these are told apart by size. */
bool pa_number_date(double number, double *days);

#endif
