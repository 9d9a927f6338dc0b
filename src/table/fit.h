/* Fitting an encoding to a table's typed columns: which are features, and their means and
 * categories. Nothing here guesses at a value, and no claimed column is looked at. */
#ifndef PA_TABLE_FIT_H
#define PA_TABLE_FIT_H

#include "table/profile.h"

typedef struct pa_fit {
    const pa_table *table;
    pa_profile *profiles; /* of the columns that are not claimed */
    size_t count;
    size_t rows;
    bool complete; /* those are all of the table's */
} pa_fit;

/* Call pa_fit_free even after a failure. */
pullarm_status pa_fit_begin(pa_fit *fit, const pa_table *table);
pullarm_status pa_fit_add(pa_fit *fit, const pa_record_batch *batch);
/* Makes an encoding without arms, which is the caller's even after a failure, and tells the table's
 * observer what was found. The profiles keep their counts. */
pullarm_status pa_fit_finish(pa_fit *fit, bool complete, pa_encoding **encoding);
void pa_fit_free(pa_fit *fit);

/* For pa_fit_finish, once the columns are settled. */
void pa_fit_report(const pa_fit *fit);

#endif
