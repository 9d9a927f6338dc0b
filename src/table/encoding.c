/* From cells to features. */
#include "table/encoding.h"

#include "base/number.h"
#include "base/random.h"
#include "base/stats.h"
#include "table/unicode.h"

#include <float.h>
#include <math.h>

const char *const pa_column_type_names[] = {"ignore", "number", "category", "date", "text"};

/* Where a date's features lie. */
enum { TREND, WEEKDAY, SEASON = WEEKDAY + 7, HOUR = SEASON + 2, DATE_END = HOUR + 2 };

void pa_encoding_destroy(pa_encoding *encoding) {
    if (!encoding)
        return;
    for (size_t i = 0; i < encoding->column_count; i++) {
        free(encoding->columns[i].name);
        pa_vocabulary_free(&encoding->columns[i].categories);
    }
    free(encoding->columns);
    pa_vocabulary_free(&encoding->missing);
    pa_vocabulary_free(&encoding->not_missing);
    pa_vocabulary_free(&encoding->arms);
    free(encoding);
}

static size_t width_of(const pa_column *column) {
    const size_t widths[] = {[PA_COLUMN_NUMBER] = 1,
                             [PA_COLUMN_CATEGORY] = column->categories.count + column->pools_others,
                             [PA_COLUMN_DATE] = column->timed ? DATE_END : HOUR,
                             [PA_COLUMN_TEXT] = column->buckets};
    const bool used = column->type != PA_COLUMN_IGNORED && !column->held_out;
    return used ? widths[column->type] + column->marks_missing : 0;
}

pullarm_status pa_encoding_lay_out(pa_encoding *encoding) {
    encoding->width = encoding->numbered;
    for (size_t i = 0; i < encoding->column_count; i++) {
        pa_column *column = &encoding->columns[i];
        column->offset = encoding->width;
        column->width = width_of(column);
        encoding->width += column->width;
    }
    if (encoding->width > PA_MAX_WIDTH)
        return PA_INVALID("the columns make %zu features; the limit is %d", encoding->width,
                          PA_MAX_WIDTH);
    return PULLARM_OK;
}

static bool is_listed(const pa_vocabulary *list, pa_cell cell) {
    return list->count && pa_vocabulary_find(list, cell) != PA_UNKNOWN;
}

bool pa_encoding_is_missing(const pa_encoding *encoding, pa_cell cell) {
    if (pa_cell_is_missing(cell))
        return cell.length == 0 || !is_listed(&encoding->not_missing, cell);
    return is_listed(&encoding->missing, cell);
}

/* The 2 to 8 bytes of a cell, the first lowest, without reading past them. */
static inline uint64_t load_short(pa_cell cell) {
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
static inline bool read_short(pa_cell cell, bool comma, double *value) {
    static const double powers[] = {1e7, 1e6, 1e5, 1e4, 1e3, 1e2, 1e1};
    const uint64_t ones = 0x0101010101010101U;
    if (cell.length == 1) {
        *value = cell.text[0] - '0';
        return pa_is_digit(cell.text[0]);
    }
    if (cell.length - 1 >= 8)
        return false;
    const int64_t negative = cell.text[0] == '-';
    uint64_t word = (load_short(cell) ^ negative * ('-' ^ '0') ^ '0' * ones)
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

/* NaN unless it is a number without a unit, which a float can hold. */
static double read_long(const pa_column *column, pa_cell cell) {
    char unit[PA_UNIT_SIZE];
    double value;
    const bool read = cell.length && pa_cell_number(cell, column->notation.comma, &value, unit);
    return read && !unit[0] && fabs(value) <= FLT_MAX ? value : NAN;
}

static bool in_percent(const pa_column *column) { return column->notation.unit[0] == '%'; }

/* True if a number in this column stands for itself, whatever it is. */
static inline bool is_plain(const pa_encoding *encoding, const pa_column *column) {
    return column->type == PA_COLUMN_NUMBER && !encoding->missing.count && !in_percent(column);
}

static bool read_value(const pa_column *column, pa_cell cell, double *value) {
    const pa_notation *notation = &column->notation;
    const bool dates = column->type == PA_COLUMN_DATE;
    char unit[PA_UNIT_SIZE];
    if (!dates && !in_percent(column) && read_short(cell, notation->comma, value))
        return true;
    if (dates && pa_cell_date(cell, notation->order, value))
        return true;
    if (!pa_cell_number(cell, notation->comma, value, unit) ||
        (unit[0] && strcmp(unit, notation->unit) != 0))
        return false;
    if (in_percent(column) && !unit[0] && fabs(*value) > 1) /* 0.318 is a share, but is 31.8? */
        return false;
    return dates ? pa_number_date(*value, value) : fabs(*value) <= FLT_MAX;
}

static const char *needed_in(const pa_column *column) {
    static const char *const dates[] = {[PA_DAY_FIRST] = "a date such as 2024-01-31 or 31/01/2024",
                                        [PA_MONTH_FIRST] =
                                            "a date such as 2024-01-31 or 01/31/2024",
                                        [PA_YEAR_FIRST] = "a date such as 2024-01-31",
                                        [PA_ORDER_UNKNOWN] = "a date such as 2024-01-31"};
    if (column->type == PA_COLUMN_DATE)
        return dates[column->notation.order];
    return column->notation.comma ? "a number with a decimal comma" : "a number";
}

pullarm_status pa_encoding_value(const pa_encoding *encoding, const pa_column *column, pa_cell cell,
                                 double *value) {
    const bool listed = is_listed(&encoding->missing, cell);
    if (cell.length && !listed && read_value(column, cell, value))
        return PULLARM_OK;
    *value = NAN;
    if (listed || column->notation.lenient || pa_cell_is_placeholder(cell))
        return PULLARM_OK;
    const char *unit = column->notation.unit;
    return PA_INVALID("column '%.80s' has '%.*s', where %s%s%s is needed", column->name,
                      PA_SHOW(cell), needed_in(column), unit[0] ? " in " : "", unit);
}

static void name_feature(const pa_column *column, size_t index, pa_text *name) {
    static const char *const dates[DATE_END] = {"days",
                                                "Monday",
                                                "Tuesday",
                                                "Wednesday",
                                                "Thursday",
                                                "Friday",
                                                "Saturday",
                                                "Sunday",
                                                "sine of the year",
                                                "cosine of the year",
                                                "sine of the day",
                                                "cosine of the day"};
    pa_text_add(name, column->name);
    if (column->marks_missing && index == column->width - 1)
        pa_text_add(name, " (missing)");
    else if (column->type == PA_COLUMN_CATEGORY && index < column->categories.count)
        pa_text_printf(name, "=%s", column->categories.words[index].name);
    else if (column->type == PA_COLUMN_CATEGORY)
        pa_text_add(name, " (other)");
    else if (column->type == PA_COLUMN_DATE)
        pa_text_printf(name, " (%s)", dates[index]);
    else if (column->type == PA_COLUMN_TEXT)
        pa_text_printf(name, " (words %zu)", index);
}

pullarm_status pa_encoding_name_features(const pa_encoding *encoding, pullarm_value *list) {
    pa_text name = {0};
    for (size_t i = 0; i < encoding->numbered && !pa_text_status(&name); i++) {
        name.length = 0;
        pa_text_printf(&name, "%zu", encoding->first_number + i);
        pa_put_feature(list, name.data, name.data);
    }
    for (const pa_column *c = encoding->columns; c < encoding->columns + encoding->column_count;
         c++)
        for (size_t i = 0; i < c->width && !pa_text_status(&name); i++) {
            name.length = 0;
            name_feature(c, i, &name);
            pa_put_feature(list, name.data, c->name);
        }
    const pullarm_status status = pa_text_status(&name);
    pa_text_free(&name);
    return status;
}

typedef struct features {
    float *values;
    uint32_t *columns;
    size_t count;
} features;

/* Writes without a branch, and keeps what is not zero. There is room, as features come in order. */
static inline void put(features *out, size_t column, double value) {
    out->values[out->count] = (float)value;
    out->columns[out->count] = (uint32_t)column;
    out->count += (float)value != 0;
}

static void put_cycle(features *out, size_t column, double turns) {
    const float angle = (float)(2 * PA_PI * (turns - floor(turns)));
    put(out, column, sinf(angle));
    put(out, column + 1, cosf(angle));
}

static void put_date(features *out, const pa_column *column, double days) {
    const int64_t weekday = ((int64_t)floor(days) % 7 + 7 + 3) % 7; /* 1970 began on a Thursday */
    put(out, column->offset + TREND, days - column->mean);
    put(out, column->offset + WEEKDAY + (size_t)weekday, 1);
    put_cycle(out, column->offset + SEASON, days / 365.2425);
    if (column->timed)
        put_cycle(out, column->offset + HOUR, days);
}

/* A word is a run of letters and digits. Scripts that have no spaces make one of each character. */
static void put_words(features *out, const pa_column *column, pa_cell cell) {
    uint64_t present[PA_MAX_BUCKETS / 64];
    const size_t blocks = (column->buckets + 63) / 64;
    memset(present, 0, blocks * sizeof *present);
    uint64_t word = 0;
    for (size_t at = 0; at < cell.length || word;) {
        const uint32_t code =
            at < cell.length ? pa_unicode_next_folded(cell.text, cell.length, &at) : ' ';
        const bool alone = code >= 0x2000;
        const bool inside = code >= 0x80 || pa_is_letter((char)code) || pa_is_digit((char)code);
        if (word && (alone || !inside)) {
            present[word % column->buckets / 64] |= (uint64_t)1 << word % column->buckets % 64;
            word = 0;
        }
        word = inside ? pa_mix(word + code) : 0;
    }
    const size_t first = out->count;
    for (size_t block = 0; block < blocks; block++)
        for (uint64_t bits = present[block]; bits; bits &= bits - 1)
            put(out, column->offset + 64 * block + __builtin_ctzll(bits), 1);
    for (size_t i = first; i < out->count; i++)
        out->values[i] = 1 / sqrtf((float)(out->count - first));
}

/* A number stands for the category that spells it in any way, as 501 does for 00501. */
static size_t category_of_number(const pa_column *column, double number) {
    for (size_t id = 0; id < column->categories.count; id++) {
        const char *name = column->categories.words[id].name;
        double value;
        if (pa_parse_real(name, strlen(name), &value) && value == number)
            return id;
    }
    return PA_UNKNOWN;
}

static void put_category(features *out, const pa_column *column, size_t id) {
    if (id != PA_UNKNOWN || column->pools_others)
        put(out, column->offset + PA_MIN(id, column->categories.count), 1);
}

static void put_missing(features *out, const pa_column *column) {
    if (column->type == PA_COLUMN_NUMBER)
        put(out, column->offset, column->mean);
    if (column->marks_missing)
        put(out, column->offset + column->width - 1, 1);
}

static pullarm_status put_cell(features *out, const pa_encoding *encoding, const pa_column *column,
                               pa_cell cell) {
    const bool words = column->type == PA_COLUMN_CATEGORY || column->type == PA_COLUMN_TEXT;
    double value = 0;
    if (!words)
        PA_TRY(pa_encoding_value(encoding, column, cell, &value));
    if (words ? pa_encoding_is_missing(encoding, cell) : isnan(value))
        put_missing(out, column);
    else if (column->type == PA_COLUMN_NUMBER)
        put(out, column->offset, value);
    else if (column->type == PA_COLUMN_DATE)
        put_date(out, column, value);
    else if (column->type == PA_COLUMN_CATEGORY)
        put_category(out, column, pa_vocabulary_find(&column->categories, cell));
    else
        put_words(out, column, cell);
    return PULLARM_OK;
}

static pullarm_status put_number(features *out, const pa_encoding *encoding,
                                 const pa_column *column, double number) {
    char text[PA_NUMBER_SIZE];
    if (is_plain(encoding, column) && fabs(number) <= FLT_MAX) {
        put(out, column->offset, number);
        return PULLARM_OK;
    }
    const pa_cell cell = pa_cell_of(pa_format_real(text, number));
    if (column->type == PA_COLUMN_CATEGORY && !pa_encoding_is_missing(encoding, cell)) {
        put_category(out, column, category_of_number(column, number));
        return PULLARM_OK;
    }
    pa_column plain = *column;
    plain.notation.comma = false;
    return put_cell(out, encoding, &plain, cell);
}

void pa_encoding_numbers(const pa_encoding *encoding, const pa_cell *cells, double *numbers) {
    const pa_column *const end = encoding->columns + encoding->column_count;
    for (const pa_column *column = encoding->columns; column < end; column++) {
        const size_t place = column->place;
        if (!is_plain(encoding, column))
            numbers[place] = NAN;
        else if (!read_short(cells[place], column->notation.comma, &numbers[place]))
            numbers[place] = read_long(column, cells[place]);
    }
}

pullarm_status pa_encode(const pa_encoding *encoding, const pa_cell *cells, const double *numbers,
                         float *values, uint32_t *columns, pa_vector *result) {
    size_t count = 0;
    const pa_column *const end = encoding->columns + encoding->column_count;
    for (const pa_column *column = encoding->columns; column < end; column++) {
        if (column->width == 0)
            continue;
        const pa_cell cell = cells[column->place];
        const bool numeric = column->type == PA_COLUMN_NUMBER;
        double value = numbers ? numbers[column->place] : NAN;
        if (is_plain(encoding, column) &&
            (numbers ? fabs(value) <= FLT_MAX : read_short(cell, column->notation.comma, &value))) {
            values[count] = (float)value;
            columns[count] = (uint32_t)column->offset;
            count += (float)value != 0;
            continue;
        }
        features out = {values, columns, count};
        if (numbers && !isnan(numbers[column->place]) && (numeric || cell.length == 0))
            PA_TRY(put_number(&out, encoding, column, numbers[column->place]));
        else
            PA_TRY(put_cell(&out, encoding, column, cell));
        count = out.count;
    }
    *result = (pa_vector){count, values, columns};
    return PULLARM_OK;
}

pullarm_status pa_encode_narrow(const pa_encoding *encoding, const pa_cell *cells,
                                const double *numbers, float out[PA_NARROW]) {
    float values[PA_NARROW];
    uint32_t columns[PA_NARROW];
    features others = {values, columns, 0};
    for (size_t j = 0; j < PA_NARROW; j += 8) /* in pieces that become plain stores */
        memset(out + j, 0, 8 * sizeof *out);
    const pa_column *const end = encoding->columns + encoding->column_count;
    for (const pa_column *column = encoding->columns; column < end; column++) {
        if (column->width == 0)
            continue;
        if (is_plain(encoding, column) && !isnan(numbers[column->place]))
            out[column->offset] = (float)numbers[column->place];
        else
            PA_TRY(put_cell(&others, encoding, column, cells[column->place]));
    }
    for (size_t i = 0; i < others.count; i++)
        out[columns[i]] = values[i];
    return PULLARM_OK;
}

pullarm_status pa_encode_onto(const pa_encoding *encoding, const pa_cell *cells,
                              const double *numbers, pa_rows *rows) {
    PA_TRY(pa_rows_reserve(rows, encoding->width));
    const size_t end = pa_rows_end(rows);
    pa_vector row;
    PA_TRY(pa_encode(encoding, cells, numbers, rows->values + end, rows->columns + end, &row));
    pa_rows_close(rows, row.count);
    return PULLARM_OK;
}
