/* Dates and times as programs and spreadsheets write them. */
#include "table/cell.h"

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
    take(c, ' ');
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

static bool take_date(cursor *c, pa_date_order order, double *days) {
    static const int places[][3] = {{2, 1, 0}, {2, 0, 1}, {0, 1, 2}}; /* of year, month and day */
    field parts[3];
    char gaps[2];
    if (take_word(c, "mon|tue|wed|thu|fri|sat|sun|monday|tuesday|wednesday|thursday|friday|"
                     "saturday|sunday"))
        take_gap(c);
    for (size_t i = 0; i < 3; i++)
        if (!take_field(c, &parts[i]) || (i < 2 && !(gaps[i] = take_gap(c))))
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

/* Gives the seconds by which the zone is ahead of UTC. */
static double take_zone(cursor *c) {
    take(c, ' ');
    take_word(c, "z|utc|gmt");
    const cursor before = *c;
    const int sign = take(c, '+') ? 1 : -take(c, '-');
    const field hours = take_number(c, 2);
    take(c, ':');
    const field minutes = take_number(c, 2);
    if (sign && hours.digits)
        return sign * (hours.value * 3600.0 + minutes.value * 60.0);
    *c = before;
    return 0;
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

static bool has_digits(pa_cell cell, size_t least) {
    size_t digits = 0;
    for (size_t i = 0; i < cell.length; i++)
        digits += pa_is_digit(cell.text[i]);
    return digits >= least;
}

bool pa_cell_date(pa_cell cell, pa_date_order order, double *days) {
    if (read_iso(cell, days))
        return true;
    cursor c = {cell.text, cell.text + cell.length};
    if (!has_digits(cell, 3)) /* as in 1:00; this spares words the search for a month */
        return false;
    const bool dated = cell.text[1] != ':' && cell.text[2] != ':';
    double seconds = 0;
    *days = 0;
    if (dated && !take_date(&c, order, days))
        return false;
    if (dated && c.at == c.end)
        return true;
    if ((dated && !take(&c, 'T') && !take_gap(&c)) || !take_time(&c, &seconds))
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
