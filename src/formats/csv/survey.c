#include "formats/csv/survey.h"

#include <float.h>
#include <math.h>

static void count(pa_cell_count *tally, size_t index) {
    if (tally->count++ == 0)
        tally->first = index;
}

static pa_cell_count joined(pa_cell_count a, pa_cell_count b) {
    const size_t first = !a.count ? b.first : !b.count ? a.first : PA_MIN(a.first, b.first);
    return (pa_cell_count){a.count + b.count, first};
}

pa_cell_count pa_readings_strays(const pa_readings *readings, bool second_way) {
    return joined(readings->unreadable, readings->only[!second_way]);
}

/* Counts a cell by the ways in which it could be read. False if there was none. */
static bool record(pa_readings *readings, pa_cell cell, size_t index, const bool read[2],
                   const double values[2]) {
    if (!read[0] && !read[1] && pa_cell_is_placeholder(cell))
        return false;
    readings->present++;
    if (read[0] != read[1])
        count(&readings->only[read[1]], index);
    else if (!read[0])
        count(&readings->unreadable, index);
    else if (values[0] != values[1])
        count(&readings->differing, index);
    return read[0] || read[1];
}

/* Words need not be read to the end to be sure that they are words. */
static bool is_hopeless(const pa_readings *readings, pa_sample sample) {
    return readings->unreadable.count > sample.count / 8 + 1;
}

typedef struct units {
    pa_cell_count bare, first, others; /* `first`: those with the first unit met */
} units;

/* A sign such as $ may be left off some cells. Letters may not: 900 beside 1.2K is another scale.
 */
static void settle_unit(pa_readings *readings, units met) {
    pa_cell_count odd = met.others;
    if (pa_is_letter(readings->unit[0]) && met.bare.count >= met.first.count) {
        readings->unit[0] = '\0';
        odd = joined(odd, met.first);
    } else if (pa_is_letter(readings->unit[0])) {
        odd = joined(odd, met.bare);
    }
    readings->unreadable = joined(readings->unreadable, odd);
}

static bool has_mark(pa_cell cell) {
    bool found = false;
    for (size_t i = 0; i < cell.length; i++)
        found |= cell.text[i] == '.' || cell.text[i] == ',';
    return found;
}

pa_readings pa_survey_numbers(pa_sample sample) {
    pa_readings readings = {0};
    units met = {0};
    for (size_t i = 0; i < sample.count && !is_hopeless(&readings, sample); i++) {
        const pa_cell cell = sample.cells[i];
        const size_t ways = has_mark(cell) ? 2 : 1;
        bool read[2];
        double values[2] = {0};
        char names[2][PA_UNIT_SIZE] = {"", ""};
        for (size_t way = 0; way < ways; way++)
            read[way] = cell.length && pa_cell_number(cell, way, &values[way], names[way]) &&
                        fabs(values[way]) <= FLT_MAX;
        read[1] = read[ways - 1];
        values[1] = values[ways - 1];
        if (!record(&readings, cell, i, read, values))
            continue;
        const char *unit = names[!read[0]];
        if (unit[0] && !readings.unit[0])
            memcpy(readings.unit, unit, strlen(unit) + 1);
        if (unit[0])
            count(strcmp(unit, readings.unit) == 0 ? &met.first : &met.others, i);
        else if (values[!read[0]] != 0)
            count(&met.bare, i);
    }
    settle_unit(&readings, met);
    return readings;
}

pa_readings pa_survey_dates(pa_sample sample, pa_date_order first_way) {
    const pa_date_order ways[] = {first_way,
                                  first_way == PA_YEAR_FIRST ? PA_YEAR_FIRST : PA_MONTH_FIRST};
    pa_readings readings = {0};
    for (size_t i = 0; i < sample.count && !is_hopeless(&readings, sample); i++) {
        bool read[2];
        double values[2] = {0};
        for (size_t way = 0; way < 2; way++)
            read[way] = pa_cell_date(sample.cells[i], ways[way], &values[way]);
        record(&readings, sample.cells[i], i, read, values);
    }
    return readings;
}

pa_values pa_survey_values(pa_sample sample, const pa_encoding *encoding, const pa_column *column) {
    pa_column lenient = *column;
    lenient.notation.lenient = true;
    pa_values values = {.low = INFINITY, .high = -INFINITY, .whole = true};
    double sum = 0;
    double last = NAN;
    for (size_t i = 0; i < sample.count; i++) {
        double value;
        if (pa_encoding_value(encoding, &lenient, sample.cells[i], &value) || isnan(value)) {
            values.missing++;
            continue;
        }
        values.count++;
        sum += value;
        values.low = PA_MIN(values.low, value);
        values.high = PA_MAX(values.high, value);
        values.whole &= value == floor(value);
        values.steps += fabs(value - last) == 1;
        last = value;
    }
    values.mean = values.count ? sum / (double)values.count : 0;
    return values;
}

bool pa_survey_is_padded(pa_sample sample) {
    size_t length = 0;
    bool padded = false;
    for (const pa_cell *cell = sample.cells; cell < sample.cells + sample.count; cell++) {
        if (cell->length == 0)
            continue;
        if (cell->length < 4 || (length && cell->length != length))
            return false;
        length = cell->length;
        for (size_t i = 0; i < length; i++)
            if (!pa_is_digit(cell->text[i]))
                return false;
        padded |= cell->text[0] == '0';
    }
    return padded;
}

double pa_survey_words(pa_sample sample) {
    double words = 0;
    double filled = 0;
    for (const pa_cell *cell = sample.cells; cell < sample.cells + sample.count; cell++) {
        filled += cell->length > 0;
        for (size_t i = 0; i < cell->length; i++) {
            const uint8_t byte = (uint8_t)cell->text[i];
            if (byte >= 0xE3 && byte <= 0xE9) /* about two of these make a Chinese word */
                words += 0.5;
            else
                words += byte > ' ' && (i == 0 || (uint8_t)cell->text[i - 1] <= ' ');
        }
    }
    return filled > 0 ? words / filled : 0;
}

bool pa_name_mentions(const char *name, const char *words) {
    for (size_t length; *name; name += PA_MAX(length, 1)) {
        length = 0;
        while (pa_is_letter(name[length]) &&
               !(length && name[length] <= 'Z' && name[length - 1] >= 'a'))
            length++;
        if (length && pa_cell_among((pa_cell){name, length}, words))
            return true;
    }
    return false;
}
