/* Dates, times and durations as programs and spreadsheets write them. */
#include "table/cell.h"

#include "base/number.h"
#include "base/text.h"

#include <math.h>

typedef struct cursor {
    const char *at, *end;
} cursor;

/* A part of a date: a number, or a month's name, which has no digits. */
typedef struct field {
    int value, digits;
} field;

static bool take(cursor *c, char wanted) {
    const bool found = c->at < c->end && *c->at == wanted;
    c->at += found;
    return found;
}

static field take_number(cursor *c, int most) {
    field number = {0};
    for (; c->at < c->end && pa_is_digit(*c->at) && number.digits < most; number.digits++)
        number.value = number.value * 10 + (*c->at++ - '0');
    return number;
}

static bool take_word(cursor *c, const char *words) {
    pa_cell word = {c->at, 0};
    while (c->at + word.length < c->end && pa_is_letter(c->at[word.length]))
        word.length++;
    const bool found = word.length && pa_cell_among(word, words);
    c->at += found ? word.length : 0;
    return found;
}

static bool take_field(cursor *c, field *out) {
    static const char *const months[] = {"jan|january", "feb|february", "mar|march",
                                         "apr|april",   "may",          "jun|june",
                                         "jul|july",    "aug|august",   "sep|sept|september",
                                         "oct|october", "nov|november", "dec|december"};
    *out = take_number(c, 4);
    for (int month = 0; month < 12 && !out->digits && !out->value; month++)
        out->value = take_word(c, months[month]) ? month + 1 : 0;
    return out->digits || out->value;
}

/* Gives the mark between two fields, or 0. */
static char take_gap(cursor *c) {
    if (c->at == c->end || !*c->at || !strchr("-/., ", *c->at))
        return 0;
    const char mark = *c->at++;
    while (take(c, ' '))
        ;
    return mark;
}

/* Counts from March, so that the leap day comes last in the year. */
static bool civil_days(int year, int month, int day, double *days) {
    static const int lengths[] = {31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (year < 1 || month < 1 || month > 12 || day < 1 ||
        day > lengths[month - 1] - (month == 2 && !leap))
        return false;
    year -= month <= 2;
    const int within = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    const int count = 365 * year + year / 4 - year / 100 + year / 400 + within - 719468;
    *days = count;
    return true;
}

/* Reads a date's three fields, and the marks between them. A month's name needs none, as in SAS's
 * 29Sep2023. */
static bool take_fields(cursor *c, field parts[3], char gaps[2]) {
    for (size_t i = 0; i < 3; i++) {
        if (!take_field(c, &parts[i]))
            return false;
        if (parts[i].digits && parts[i].digits <= 2)
            take_word(c, "st|nd|rd|th");
        if (i < 2)
            gaps[i] = take_gap(c);
    }
    return (gaps[0] && gaps[1]) || !parts[1].digits;
}

static bool take_date(cursor *c, pa_date_order order, double *days) {
    static const int places[][3] = {{2, 1, 0}, {2, 0, 1}, {0, 1, 2}}; /* of year, month and day */
    field parts[3];
    char gaps[2];
    if (take_word(c, "mon|tue|wed|thu|fri|sat|sun|monday|tuesday|wednesday|thursday|friday|"
                     "saturday|sunday"))
        take_gap(c);
    if (!take_fields(c, parts, gaps))
        return false;
    const bool named = !parts[0].digits || !parts[1].digits;
    if (parts[0].digits == 4)
        order = PA_YEAR_FIRST;
    else if (named)
        order = parts[0].digits ? PA_DAY_FIRST : PA_MONTH_FIRST;
    else if (order == PA_ORDER_UNKNOWN && (parts[0].value > 12 || parts[0].value == parts[1].value))
        order = PA_DAY_FIRST;
    else if (order == PA_ORDER_UNKNOWN && parts[1].value > 12)
        order = PA_MONTH_FIRST;
    if (order == PA_ORDER_UNKNOWN)
        return false;
    const field year = parts[places[order][0]];
    const field month = parts[places[order][1]];
    const field day = parts[places[order][2]];
    if ((year.digits != 2 && year.digits != 4) || month.digits > 2 || !day.digits || day.digits > 2)
        return false;
    if (!named && (gaps[0] != gaps[1] || gaps[0] == ' ' || gaps[0] == ','))
        return false;
    if (!named && year.digits == 2 && gaps[0] != '/' && month.digits + day.digits < 4)
        return false; /* 1.2.10 is a version */
    const int century = year.digits == 4 ? 0 : year.value < 69 ? 2000 : 1900;
    return civil_days(century + year.value, month.value, day.value, days);
}

/* The hours by which a zone that goes by its initials is ahead of UTC. Initials that several zones
 * share, or that are not listed, leave the clock as it is. */
static double take_zone_name(cursor *c) {
    static const struct {
        const char *names;
        double hours;
    } zones[] = {{"hst", -10},
                 {"akst", -9},
                 {"pst|akdt", -8},
                 {"mst|pdt", -7},
                 {"cst|mdt", -6},
                 {"est|cdt", -5},
                 {"edt", -4},
                 {"z|utc|gmt", 0},
                 {"cet|mez|bst|west", 1},
                 {"cest|mesz|eet|sast", 2},
                 {"eest|msk", 3},
                 {"sgt|hkt|awst", 8},
                 {"jst|kst", 9},
                 {"aest", 10},
                 {"aedt", 11},
                 {"nzst", 12},
                 {"nzdt", 13}};
    for (size_t i = 0; i < PA_COUNT(zones); i++)
        if (take_word(c, zones[i].names))
            return zones[i].hours;
    const char *stop = c->at;
    while (stop < c->end && *stop >= 'A' && *stop <= 'Z')
        stop++;
    c->at = stop - c->at >= 3 && stop - c->at <= 5 ? stop : c->at;
    return 0;
}

/* Gives the seconds by which the zone is ahead of UTC. */
static double take_zone(cursor *c) {
    take(c, ' ');
    const double named = take_zone_name(c);
    const cursor before = *c;
    const int sign = take(c, '+') ? 1 : -take(c, '-');
    const field hours = take_number(c, 2);
    take(c, ':');
    const field minutes = take_number(c, 2);
    if (!sign || !hours.digits) {
        *c = before;
        return named * 3600;
    }
    take(c, ' ');
    take_zone_name(c); /* as in Go's +0100 CET */
    return sign * (hours.value * 3600.0 + minutes.value * 60.0);
}

static bool take_time(cursor *c, double *seconds) {
    field hour = take_number(c, 2);
    const field minute = hour.digits && take(c, ':') ? take_number(c, 2) : (field){0};
    const field second = take(c, ':') ? take_number(c, 2) : (field){0};
    if (minute.digits != 2 || hour.value > 24 || minute.value > 59 || second.value > 60)
        return false;
    double fraction = 0;
    if (second.digits && (take(c, '.') || take(c, ',')))
        for (double place = 0.1; c->at < c->end && pa_is_digit(*c->at); c->at++) {
            fraction += place * (*c->at - '0');
            place *= 0.1;
        }
    take(c, ' ');
    if (take_word(c, "am"))
        hour.value %= 12;
    else if (take_word(c, "pm"))
        hour.value = hour.value % 12 + 12;
    *seconds = hour.value * 3600.0 + minute.value * 60.0 + second.value + fraction - take_zone(c);
    return c->at == c->end;
}

static int two_digits(const char *at) { return (at[0] - '0') * 10 + (at[1] - '0'); }

/* A 0 in the form stands for any digit. */
static inline bool has_form(const char *at, const char *form) {
    bool fits = true;
    for (size_t i = 0; i < strlen(form); i++)
        fits &= form[i] == '0' ? pa_is_digit(at[i]) : at[i] == form[i];
    return fits;
}

/* A short cut for the two forms in which programs write nearly all dates. */
static bool read_iso(pa_cell cell, double *days) {
    enum { DATE_LENGTH = 10, TIMED_LENGTH = 19 };
    const char *at = cell.text;
    const bool timed = cell.length == TIMED_LENGTH;
    if (!timed && cell.length != DATE_LENGTH)
        return false;
    if (!has_form(at, "0000-00-00") ||
        (timed && !((at[DATE_LENGTH] == ' ' || at[DATE_LENGTH] == 'T') &&
                    has_form(at + DATE_LENGTH + 1, "00:00:00"))) ||
        !civil_days(two_digits(at) * 100 + two_digits(at + 2), two_digits(at + 5),
                    two_digits(at + 8), days))
        return false;
    if (!timed)
        return true;
    const int hour = two_digits(at + 11);
    const int minute = two_digits(at + 14);
    const int second = two_digits(at + 17);
    *days += (hour * 3600 + minute * 60 + second) / 86400.0;
    return hour < 24 && minute < 60 && second < 60;
}

/* Rewrites C's "Fri Sep 29 07:49:32 2023" and ISO's 20230929T074932 in the usual order and with the
 * usual marks. Any other cell stays as it is. */
static pa_cell in_usual_form(pa_cell cell, char room[64]) {
    const char *at = cell.text;
    if (cell.length < 15 || cell.length > 40)
        return cell;
    const char *year = at + cell.length - 4;
    const char *colon = memchr(at, ':', cell.length);
    if (has_form(at, "00000000T000000"))
        cell.length = pa_format(room, 64, "%.4s-%.2s-%.5s:%.2s:%.*s", at, at + 4, at + 6, at + 11,
                                (int)cell.length - 13, at + 13);
    else if (pa_is_letter(*at) && colon && colon > at + 3 && colon < year &&
             has_form(year - 1, " 0000"))
        cell.length = pa_format(room, 64, "%.*s%.4s %.*s", (int)(colon - 2 - at), at, year,
                                (int)(year + 1 - colon), colon - 2);
    else
        return cell;
    return (pa_cell){room, cell.length};
}

static bool has_digits(pa_cell cell, size_t least) {
    size_t digits = 0;
    for (size_t i = 0; i < cell.length; i++)
        digits += pa_is_digit(cell.text[i]);
    return digits >= least;
}

bool pa_cell_date(pa_cell cell, pa_date_order order, double *days) {
    if (read_iso(cell, days))
        return true;
    if (!has_digits(cell, 3)) /* as in 1:00; this spares words the search for a month */
        return false;
    char room[64];
    cell = in_usual_form(cell, room);
    cursor c = {cell.text, cell.text + cell.length};
    const bool dated = cell.text[1] != ':' && cell.text[2] != ':';
    double seconds = 0;
    *days = 0;
    if (dated && !take_date(&c, order, days))
        return false;
    if (dated && c.at == c.end)
        return true;
    if ((dated && !take(&c, 'T') && !take(&c, ':') && !take_gap(&c)) || !take_time(&c, &seconds))
        return false;
    *days += seconds / 86400;
    return true;
}

bool pa_number_date(double number, double *days) {
    if (number >= 1e7 && number < 1e8) {
        const int digits = (int)number;
        return digits == number &&
               civil_days(digits / 10000, digits / 100 % 100, digits % 100, days);
    }
    const bool serial = number >= 1e4 && number < 1e5;
    *days = serial ? number - 25569 : number / (number < 1e11 ? 86400 : 86400000);
    return serial || (number >= 1e8 && number < 1e13);
}

static bool take_amount(cursor *c, double *amount) {
    const char *stop =
        c->at < c->end && pa_is_digit(*c->at) ? pa_scan_real(c->at, c->end, amount) : NULL;
    c->at = stop ? stop : c->at;
    return stop;
}

/* Reads a term such as "3 hours", or in ISO's form 3H, where an M before the T would be a month. */
static bool take_term(cursor *c, bool timed, double *seconds) {
    static const struct {
        const char *names;
        double seconds;
    } units[] = {{"w|week|weeks", 604800},
                 {"d|day|days", 86400},
                 {"h|hr|hrs|hour|hours", 3600},
                 {"m|min|mins|minute|minutes", 60},
                 {"s|sec|secs|second|seconds", 1},
                 {"ms", 1e-3},
                 {"us", 1e-6}};
    const cursor before = *c;
    if (take_amount(c, seconds)) {
        take(c, ' ');
        const char *mark = timed ? NULL : memchr(c->at, 'T', (size_t)(c->end - c->at));
        cursor unit = {c->at, mark ? mark : c->end};
        for (size_t i = 0; i < (timed ? PA_COUNT(units) : 2); i++)
            if (take_word(&unit, units[i].names)) {
                c->at = unit.at;
                *seconds *= units[i].seconds;
                return true;
            }
    }
    *c = before;
    return false;
}

static bool take_clock(cursor *c, bool minutes, double *seconds) {
    const field first = take_number(c, 6);
    double second = 0;
    double third = 0;
    if (!first.digits || !take(c, ':') || c->end - c->at < 2 || !has_form(c->at, "00") ||
        !take_amount(c, &second) || second >= 60)
        return false;
    const bool full = take(c, ':');
    if (full && (!take_amount(c, &third) || third >= 60))
        return false;
    *seconds = (first.value * 60.0 + second) * (full || !minutes ? 60 : 1) + third;
    return true;
}

bool pa_cell_duration(pa_cell cell, bool minutes, double *seconds) {
    cursor c = {cell.text, cell.text + cell.length};
    const int sign = take(&c, '-') ? -1 : 1;
    const bool iso = take(&c, 'P');
    size_t terms = 0;
    double term = 0;
    *seconds = 0;
    for (bool timed = !iso; timed |= take(&c, 'T'), take_term(&c, timed, &term); terms++) {
        *seconds += sign * term;
        take(&c, ',');
        take(&c, ' ');
    }
    if (c.at == c.end)
        return terms && isfinite(*seconds);
    /* After days the clock has its own sign, as in pandas' "-1 days +23:00:00". */
    const int own = terms == 0 ? sign : take(&c, '+') || !take(&c, '-') ? 1 : -1;
    if (iso || !take_clock(&c, minutes && !terms, &term))
        return false;
    *seconds += own * term;
    return c.at == c.end && isfinite(*seconds);
}
