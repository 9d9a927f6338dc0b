/* What one column's cells look like. These are the facts from which formats/csv/guess.c
 * decides. */
#ifndef PA_FORMATS_CSV_SURVEY_H
#define PA_FORMATS_CSV_SURVEY_H

#include "table/notation.h"

/* A column's cells in the sampled rows. Those that are missing have been emptied. */
typedef struct pa_sample {
    const pa_cell *cells;
    size_t count;
} pa_sample;

typedef struct pa_cell_count {
    size_t count;
    size_t first; /* the index of the first cell counted */
} pa_cell_count;

enum { PA_FEW_SPELLINGS = 5 };

/* Numbers are read in two ways, with a decimal point and with a comma; so are dates, with the day
 * or the month first. */
typedef struct pa_readings {
    size_t present;
    pa_cell_count unreadable;
    pa_cell_count only[2];   /* readable in just the first way, or just the second */
    pa_cell_count differing; /* readable in both, as different values */
    char unit[PA_UNIT_SIZE];
    /* The ways in which the unreadable cells are spelt, of which all such as <100 are one. */
    uint64_t spellings[PA_FEW_SPELLINGS];
    size_t spelling_count; /* above PA_FEW_SPELLINGS for any more */
} pa_readings;

pa_readings pa_survey_numbers(pa_sample sample);
/* With PA_YEAR_FIRST as the first way, that is the second too. */
pa_readings pa_survey_dates(pa_sample sample, pa_date_order first_way);
/* There is one way. `minutes` tells whether 2:03 stands beside 1:02:03, and so has no hours. */
pa_readings pa_survey_durations(pa_sample sample, bool *minutes);
/* Of any length. */
pa_readings pa_survey_lists(pa_sample sample);
/* With `any_words`, yes, t, 1 and their like count too, besides true and false. */
pa_readings pa_survey_truths(pa_sample sample, bool any_words);

/* The cells that cannot be read in one way. */
pa_cell_count pa_readings_strays(const pa_readings *readings, bool second_way);

/* What speaks for a mark that stands between thousands, as in 1.250 or 1,250. */
typedef struct pa_grouping {
    size_t wholes; /* different numbers without a mark, other than 0, counted up to 2 */
    bool zero;     /* a 0 without a mark */
    bool round;    /* three digits after the mark end in 0 */
} pa_grouping;

pa_grouping pa_survey_grouping(pa_sample sample, char mark);

/* True for dates such as 24/01/15 and 24/01/31, which lie far closer together with the year first
 * than in this order. */
bool pa_survey_suits_year_first(pa_sample sample, pa_date_order order);

/* True for digits that are padded with zeros to one length, like postal codes. */
bool pa_survey_is_padded(pa_sample sample);
/* True if a cell has more digits than a double holds. */
bool pa_survey_is_long(pa_sample sample);

#endif
