#include "formats/csv/survey.h"

#include "base/random.h"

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

/* Only a cell that is a bound, such as <100, has the key 0. */
static uint64_t spelling_of(pa_cell cell) {
    const bool bound = cell.length > 1 && (cell.text[0] == '<' || cell.text[0] == '>') &&
                       pa_is_digit(cell.text[cell.length - 1]);
    return bound ? 0 : pa_hash(cell.text, cell.length, 0) | 1;
}

static bool is_known(const pa_readings *readings, uint64_t spelling) {
    for (size_t i = 0; i < PA_MIN(readings->spelling_count, PA_FEW_SPELLINGS); i++)
        if (readings->spellings[i] == spelling)
            return true;
    return false;
}

static void count_unreadable(pa_readings *readings, pa_cell cell, size_t index) {
    const uint64_t spelling = spelling_of(cell);
    count(&readings->unreadable, index);
    if (!is_known(readings, spelling) && readings->spelling_count++ < PA_FEW_SPELLINGS)
        readings->spellings[readings->spelling_count - 1] = spelling;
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
        count_unreadable(readings, cell, index);
    else if (values[0] != values[1])
        count(&readings->differing, index);
    return read[0] || read[1];
}

/* Moves on to the next cell that is worth reading, or returns false. Words need not be read to the
 * end to be sure that they are words, nor one of them twice. */
static bool seek(pa_readings *readings, pa_sample sample, size_t *at) {
    for (; *at < sample.count; ++*at) {
        const pa_cell cell = sample.cells[*at];
        if (readings->spelling_count > PA_FEW_SPELLINGS)
            return readings->unreadable.count <= sample.count / 8 + 1;
        if (cell.length == 0)
            continue;
        if (!readings->spelling_count || !is_known(readings, spelling_of(cell)))
            return true;
        readings->present++;
        readings->unreadable.count++;
    }
    return false;
}

typedef struct units {
    pa_cell_count bare, first, others; /* `first`: those with the first unit met */
    bool amounts; /* some are written as 1.2K or 5 kg, and so are no codes such as 12A */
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
    if (odd.count && !met.amounts)
        readings->spelling_count = PA_FEW_SPELLINGS + 1;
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
    for (size_t i = 0; seek(&readings, sample, &i); i++) {
        const pa_cell cell = sample.cells[i];
        const size_t ways = has_mark(cell) ? 2 : 1;
        bool read[2];
        double values[2] = {0};
        char names[2][PA_UNIT_SIZE] = {"", ""};
        for (size_t way = 0; way < ways; way++)
            read[way] = cell.length && pa_cell_number(cell, way, &values[way], names[way]) &&
                        fabs(values[way]) <= FLT_MAX;
        read[0] = read[0] || pa_cell_infinity(cell, &values[0]);
        read[1] = read[ways - 1];
        values[1] = values[ways - 1];
        if (!record(&readings, cell, i, read, values))
            continue;
        const char *unit = names[!read[0]];
        met.amounts |= unit[0] && (ways == 2 || memchr(cell.text, ' ', cell.length));
        if (unit[0] && !readings.unit[0])
            memcpy(readings.unit, unit, strlen(unit) + 1);
        if (unit[0])
            count(strcmp(unit, readings.unit) == 0 ? &met.first : &met.others, i);
        else if (values[!read[0]] != 0 && isfinite(values[!read[0]]))
            count(&met.bare, i);
    }
    settle_unit(&readings, met);
    return readings;
}

pa_grouping pa_survey_grouping(pa_sample sample, char mark) {
    pa_grouping signs = {0};
    double last = 0;
    for (const pa_cell *cell = sample.cells; cell < sample.cells + sample.count; cell++) {
        char unit[PA_UNIT_SIZE];
        double value;
        if (!cell->length || !pa_cell_number(*cell, mark == '.', &value, unit))
            continue;
        const char *at = memchr(cell->text, mark, cell->length);
        signs.round |= at && cell->text + cell->length - at > 3 && at[3] == '0';
        if (has_mark(*cell))
            continue;
        signs.zero |= value == 0;
        if (value != 0 && value != last && signs.wholes < 2) {
            signs.wholes++;
            last = value;
        }
    }
    return signs;
}

pa_readings pa_survey_dates(pa_sample sample, pa_date_order first_way) {
    const pa_date_order ways[] = {first_way,
                                  first_way == PA_YEAR_FIRST ? PA_YEAR_FIRST : PA_MONTH_FIRST};
    pa_readings readings = {0};
    for (size_t i = 0; seek(&readings, sample, &i); i++) {
        bool read[2];
        double values[2] = {0};
        for (size_t way = 0; way < 2; way++)
            read[way] = pa_cell_date(sample.cells[i], ways[way], &values[way]);
        record(&readings, sample.cells[i], i, read, values);
    }
    return readings;
}

bool pa_survey_suits_year_first(pa_sample sample, pa_date_order order) {
    enum { START_OF_2002 = 11688 };
    double low[2] = {INFINITY, INFINITY};
    double high[2] = {-INFINITY, -INFINITY};
    for (const pa_cell *cell = sample.cells; cell < sample.cells + sample.count; cell++) {
        double days[2];
        if (!pa_cell_date(*cell, order, &days[0]))
            continue;
        if (!pa_cell_date(*cell, PA_YEAR_FIRST, &days[1]))
            return false;
        for (size_t way = 0; way < 2; way++) {
            low[way] = fmin(low[way], days[way]);
            high[way] = fmax(high[way], days[way]);
        }
    }
    /* The first days of months, such as 01.03.24, would all lie in 2001. */
    return high[1] >= START_OF_2002 && 2 * (high[1] - low[1]) < high[0] - low[0];
}

static bool record_one_way(pa_readings *readings, pa_sample sample, size_t index, bool read) {
    return record(readings, sample.cells[index], index, (const bool[]){read, read},
                  (const double[]){0, 0});
}

pa_readings pa_survey_durations(pa_sample sample, bool *minutes) {
    pa_readings readings = {0};
    bool clocks[2] = {false, false}; /* with one colon, and with two */
    for (size_t i = 0; seek(&readings, sample, &i); i++) {
        const pa_cell cell = sample.cells[i];
        const char *colon = memchr(cell.text, ':', cell.length);
        if (record_one_way(&readings, sample, i, pa_cell_duration(cell, false, &(double){0})) &&
            colon)
            clocks[memchr(colon + 1, ':', (size_t)(cell.text + cell.length - colon - 1)) != NULL] =
                true;
    }
    *minutes = clocks[0] && clocks[1];
    return readings;
}

pa_readings pa_survey_lists(pa_sample sample) {
    pa_readings readings = {0};
    for (size_t i = 0; seek(&readings, sample, &i); i++)
        record_one_way(&readings, sample, i, pa_cell_list(sample.cells[i], NULL, 0) > 0);
    return readings;
}

pa_readings pa_survey_truths(pa_sample sample, bool any_words) {
    pa_readings readings = {0};
    for (size_t i = 0; seek(&readings, sample, &i) && (any_words || !readings.unreadable.count);
         i++) {
        const pa_cell cell = sample.cells[i];
        record_one_way(&readings, sample, i,
                       any_words
                           ? pa_read_measure(PA_BOOLEAN, &(pa_notation){0}, cell, &(double){0})
                           : pa_cell_among(cell, "true|false"));
    }
    return readings;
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

bool pa_survey_is_long(pa_sample sample) {
    for (const pa_cell *cell = sample.cells; cell < sample.cells + sample.count; cell++)
        if (cell->length > DBL_DIG)
            return true;
    return false;
}
