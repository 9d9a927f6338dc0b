/* What one column's values are like, gathered as they pass. These are the facts from which
 * table/fit.c decides. They do not depend on how the rows are divided into batches. */
#ifndef PA_TABLE_PROFILE_H
#define PA_TABLE_PROFILE_H

#include "table/table.h"

typedef struct pa_profile {
    pa_column column; /* its type is the one that the values' kind suggests, until it is settled */
    bool forced;      /* or else the user's */
    pa_kind kind;     /* of the values; PA_NOTHING until there is one */
    bool declared;    /* they came as categories */
    const char *remark; /* how they are read, or why they are left out */
    size_t present, missing;

    /* Of the finite measures. */
    size_t finite;
    double sum, low, high, last;
    bool fractional;
    size_t steps;   /* values that are one away from the value before */
    double *firsts; /* the first few thousand, while all are whole */
    size_t first_count, first_capacity;
    /* Of numbers in a column that is named as a date, read as dates. */
    bool named_as_date, timed;
    size_t dates;
    double day_sum;

    /* Of categories and words, and of whole numbers in a column that is named as an id. */
    bool named_as_id;
    pa_vocabulary values; /* stops growing at a limit, */
    size_t counted;       /* when so many had been seen */
} pa_profile;

/* Call pa_profile_free even after a failure. */
pullarm_status pa_profile_init(pa_profile *profile, const pa_table *table, size_t column);
pullarm_status pa_profile_add(pa_profile *profile, const pa_table *table,
                              const pa_record_batch *batch);
void pa_profile_free(pa_profile *profile);

/* The mean number of words in its values, of which there must be some. */
double pa_profile_words(const pa_profile *profile);
/* True if a whole number occurs twice among the first, of which there must be some. */
bool pa_profile_repeats(pa_profile *profile);

bool pa_is_named_as_id(const char *name);

#endif
