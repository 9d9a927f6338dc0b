#include "table/notation.h"

#include <float.h>
#include <math.h>
#include <time.h>

const char *const pa_kind_plurals[] = {"nothing",   "numbers", "booleans", "dates",
                                       "durations", "strings", "lists",    "unusable values"};

const char *const pa_date_orders[] = {"day_first", "month_first", "year_first", "unknown"};

pa_date_order pa_date_order_named(const char *word) {
    pa_date_order order = PA_DAY_FIRST;
    while (order < PA_ORDER_UNKNOWN && strcmp(pa_cell_of(word).text, pa_date_orders[order]) != 0)
        order++;
    return order;
}

bool pa_cell_infinity(pa_cell cell, double *value) {
    const bool negative = pa_cell_starts(cell, "-");
    const size_t sign = negative || pa_cell_starts(cell, "+");
    *value = negative ? -INFINITY : INFINITY;
    return pa_cell_among((pa_cell){cell.text + sign, cell.length - sign}, "inf|infinity|∞");
}

static bool read_number(const pa_notation *notation, pa_cell cell, double *value) {
    char unit[PA_UNIT_SIZE];
    if (!pa_cell_number(cell, notation->comma, value, unit))
        return pa_cell_infinity(cell, value);
    if (unit[0])
        return strcmp(unit, notation->unit) == 0 && fabs(*value) <= FLT_MAX;
    return fabs(*value) <= (pa_in_percent(notation) ? 1 : FLT_MAX); /* 0.318 is a share; is 31.8? */
}

bool pa_read_measure(pa_kind kind, const pa_notation *notation, pa_cell cell, double *value) {
    switch (kind) {
    case PA_BOOLEAN:
        return pa_cell_truth(cell, value) ||
               (read_number(notation, cell, value) && (*value == 0 || *value == 1));
    case PA_DATE:
        return pa_cell_date(cell, notation->order, value) ||
               (read_number(notation, cell, value) && pa_number_date(*value, value));
    case PA_DURATION:
        return pa_cell_duration(cell, notation->minutes, value) && fabs(*value) <= FLT_MAX;
    default:
        return read_number(notation, cell, value);
    }
}

static const char *example_of(pa_kind kind, const pa_notation *notation) {
    static const char *const examples[PA_KINDS] = {[PA_NUMBER] = "a number",
                                                   [PA_BOOLEAN] = "true or false",
                                                   [PA_DATE] = "a date such as 2024-01-31",
                                                   [PA_DURATION] = "a duration such as 1:30:00",
                                                   [PA_STRING] = "a string",
                                                   [PA_LIST] = "a list of finite numbers"};
    if (kind == PA_DATE && notation->order <= PA_MONTH_FIRST)
        return notation->order == PA_DAY_FIRST ? "a date such as 2024-01-31 or 31/01/2024"
                                               : "a date such as 2024-01-31 or 01/31/2024";
    return kind == PA_NUMBER && notation->comma ? "a number with a decimal comma" : examples[kind];
}

pullarm_status pa_refuse_value(const char *column, pa_cell found, pa_kind needed,
                               const pa_notation *notation) {
    return PA_INVALID("column '%.80s' has '%.*s', where %s%s%s is needed", column, PA_SHOW(found),
                      example_of(needed, notation), notation->unit[0] ? " in " : "",
                      notation->unit);
}

pullarm_status pa_check_list(const char *column, const double *items, size_t count, size_t length) {
    if (count != length)
        return PA_INVALID("column '%.80s' has a list of %zu number%s, where an embedding of %zu is "
                          "needed",
                          column, count, count == 1 ? "" : "s", length);
    for (size_t i = 0; i < count; i++)
        if (!(fabs(items[i]) <= FLT_MAX))
            return PA_INVALID("column '%.80s' has a list whose item %zu is missing, elided or too "
                              "large",
                              column, i + 1);
    return PULLARM_OK;
}

pullarm_status pa_read_list(const char *column, pa_cell cell, size_t length, double *items) {
    const size_t count = pa_cell_list(cell, items, length);
    return count ? pa_check_list(column, items, count, length)
                 : pa_refuse_value(column, cell, PA_LIST, &(pa_notation){0});
}

/* Writes h:mm:ss, with milliseconds if there are any. */
static void write_clock(char *out, size_t size, long long milliseconds) {
    const long long seconds = milliseconds / 1000;
    pa_format(out, size,
              milliseconds % 1000 ? "%02lld:%02lld:%02lld.%03lld" : "%02lld:%02lld:%02lld",
              seconds / 3600, seconds / 60 % 60, seconds % 60, milliseconds % 1000);
}

static void write_date(char room[PA_NUMBER_SIZE], double days) {
    const double milliseconds = round(days * 86400e3);
    const double day = floor(milliseconds / 86400e3);
    const time_t midnight = (time_t)day * 86400;
    struct tm date = {0};
    gmtime_r(&midnight, &date);
    const size_t length = pa_format(room, PA_NUMBER_SIZE, "%04d-%02d-%02d", date.tm_year + 1900,
                                    date.tm_mon + 1, date.tm_mday);
    if (milliseconds != day * 86400e3) {
        room[length] = ' ';
        write_clock(room + length + 1, PA_NUMBER_SIZE - length - 1,
                    (long long)(milliseconds - day * 86400e3));
    }
}

pa_cell pa_write_measure(pa_kind kind, double value, char room[PA_NUMBER_SIZE]) {
    if (kind == PA_BOOLEAN)
        return pa_cell_of(value != 0 ? "True" : "False");
    if (kind == PA_DATE && fabs(value) < 1e8) {
        write_date(room, value);
    } else if (kind == PA_DURATION && fabs(value) < 1e12 && value * 1e3 == round(value * 1e3)) {
        const long long days = (long long)floor(value / 86400);
        const size_t length = pa_format(room, PA_NUMBER_SIZE, "%lld days ", days);
        write_clock(room + length, PA_NUMBER_SIZE - length, llround(value * 1e3) - days * 86400000);
    } else if (kind == PA_DURATION) {
        pa_format(room, PA_NUMBER_SIZE, "%.17gs", value);
    } else if (fabs(value) < 1e18 && value == trunc(value)) {
        pa_format(room, PA_NUMBER_SIZE, "%lld", (long long)value);
    } else {
        pa_format_real(room, value);
    }
    return pa_cell_of(room);
}
