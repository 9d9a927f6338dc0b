/* The kinds of value that a column can hold, and how text spells them. */
#ifndef PA_TABLE_NOTATION_H
#define PA_TABLE_NOTATION_H

#include "base/number.h"
#include "base/text.h"
#include "table/cell.h"

typedef enum pa_kind {
    PA_NOTHING, /* a missing value */
    PA_NUMBER,
    PA_BOOLEAN,  /* 1 or 0 */
    PA_DATE,     /* days since 1970 in UTC */
    PA_DURATION, /* seconds */
    PA_STRING,
    PA_LIST, /* of numbers */
    PA_UNUSABLE,
    PA_KINDS
} pa_kind;

/* "numbers", "dates" and so on. */
extern const char *const pa_kind_plurals[PA_KINDS];

/* A measure is a value that one number stands for. */
static inline bool pa_is_measure(pa_kind kind) { return kind >= PA_NUMBER && kind <= PA_DURATION; }

/* How one file writes a column's measures. */
typedef struct pa_notation {
    bool comma;              /* is the decimal mark */
    char unit[PA_UNIT_SIZE]; /* the one unit that numbers may carry */
    pa_date_order order;
    bool minutes; /* a duration such as 2:03 has no hours */
    bool truths;  /* true and false, yes and no count as numbers */
    bool lenient; /* a cell that cannot be read is missing, rather than an error */
} pa_notation;

static inline bool pa_in_percent(const pa_notation *notation) { return notation->unit[0] == '%'; }

/* As the option `dates` has them. Any other word, or NULL, is PA_ORDER_UNKNOWN. */
extern const char *const pa_date_orders[PA_ORDER_UNKNOWN + 1];
pa_date_order pa_date_order_named(const char *word);

/* Reads Inf, -Infinity and their like. */
bool pa_cell_infinity(pa_cell cell, double *value);

/* Reads a trimmed cell as a measure of this kind. */
bool pa_read_measure(pa_kind kind, const pa_notation *notation, pa_cell cell, double *value);

/* True if a cell that is no value of this kind counts as missing, and is no error. A list of the
 * wrong length never does. */
static inline bool pa_is_excused(pa_kind kind, const pa_notation *notation, pa_cell cell) {
    return (notation->lenient || pa_cell_is_placeholder(cell)) &&
           !(kind == PA_LIST && pa_cell_list(cell, NULL, 0));
}

/* Fails, saying that the column has `found` and what it needs instead. */
pullarm_status pa_refuse_value(const char *column, pa_cell found, pa_kind needed,
                               const pa_notation *notation);

/* Each refuses an embedding that has not `length` items, all of them finite. */
pullarm_status pa_check_list(const char *column, const double *items, size_t count, size_t length);
pullarm_status pa_read_list(const char *column, pa_cell cell, size_t length, double *items);

/* Spells a measure as programs do: 17, 0.25, True, 2024-01-31 10:15:00 or 1 days 02:03:04. */
pa_cell pa_write_measure(pa_kind kind, double value, char room[PA_NUMBER_SIZE]);

/* The 2 to 8 bytes of a cell, the first lowest, without reading past them. */
static inline uint64_t pa_load_short(pa_cell cell) {
    const unsigned char *bytes = (const unsigned char *)cell.text;
    if (cell.length < 4)
        return bytes[0] | bytes[1] << 8 | (uint64_t)bytes[cell.length - 1] << 8 * (cell.length - 1);
    uint32_t halves[2];
    memcpy(&halves[0], bytes, 4);
    memcpy(&halves[1], bytes + cell.length - 4, 4);
    return halves[0] | (uint64_t)halves[1] << 8 * (cell.length - 4);
}

/* Most cells of most tables are a few digits, perhaps with a sign and a point. These are read in
 * one word, since a loop over them would mispredict its end. The division rounds correctly. */
static inline bool pa_read_short(pa_cell cell, bool comma, double *value) {
    static const double powers[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1};
    const uint64_t ones = 0x0101010101010101U;
    if (cell.length == 1) {
        *value = cell.text[0] - '0';
        return pa_is_digit(cell.text[0]);
    }
    if (cell.length - 1 >= 8)
        return false;
    const int64_t negative = cell.text[0] == '-';
    uint64_t word = (pa_load_short(cell) ^ negative * ('-' ^ '0') ^ '0' * ones)
                    << 8 * (8 - cell.length);
    const uint64_t others = ((word + 0x76 * ones) | word) & 0x80 * ones;
    const unsigned point = others ? __builtin_ctzll(others) / 8 : 0;
    if (others) {
        if (comma || others & (others - 1) || point == 7 ||
            (word >> 8 * point & 0xFF) != ('.' ^ '0'))
            return false;
        word = (word & ~((others << 1) - 1)) | (word & ((others >> 7) - 1)) << 8;
    }
    const int64_t digits = pa_eight_digits(word);
    *value = (double)(digits * (1 - 2 * negative));
    if (others)
        *value /= powers[point];
    return true;
}

#endif
