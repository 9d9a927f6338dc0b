/* What one column's cells look like. These are the facts from which formats/csv/inference.c
 * decides. */
#ifndef PA_FORMATS_CSV_SURVEY_H
#define PA_FORMATS_CSV_SURVEY_H

#include "table/encoding.h"

/* A column's cells in the sampled rows. Those that are missing have been emptied. */
typedef struct pa_sample {
    const pa_cell *cells;
    size_t count;
} pa_sample;

typedef struct pa_cell_count {
    size_t count;
    size_t first; /* the index of the first cell counted */
} pa_cell_count;

/* Numbers are read in two ways, with a decimal point and with a comma; so are dates, with the day
 * or the month first. */
typedef struct pa_readings {
    size_t present;
    pa_cell_count unreadable;
    pa_cell_count only[2];   /* readable in just the first way, or just the second */
    pa_cell_count differing; /* readable in both, as different values */
    char unit[PA_UNIT_SIZE];
} pa_readings;

pa_readings pa_survey_numbers(pa_sample sample);
/* With PA_YEAR_FIRST as the first way, that is the second too. */
pa_readings pa_survey_dates(pa_sample sample, pa_date_order first_way);

/* The cells that cannot be read in one way. */
pa_cell_count pa_readings_strays(const pa_readings *readings, bool second_way);

typedef struct pa_values {
    size_t count, missing;
    double mean, low, high;
    bool whole;
    size_t steps; /* values that are one away from the value before */
} pa_values;

/* The values of a number or date column. A cell that cannot be read counts as missing. */
pa_values pa_survey_values(pa_sample sample, const pa_encoding *encoding, const pa_column *column);

/* True for digits that are padded with zeros to one length, like postal codes. */
bool pa_survey_is_padded(pa_sample sample);
/* The mean number of words in the cells that have any. */
double pa_survey_words(pa_sample sample);

/* True if one of the name's words, split at punctuation and at camelCase, is among `words`. */
bool pa_name_mentions(const char *name, const char *words);

#endif
