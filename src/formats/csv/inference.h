/* Deciding from a sample of cells what each column holds, and how it is written. */
#ifndef PA_FORMATS_CSV_INFERENCE_H
#define PA_FORMATS_CSV_INFERENCE_H

#include "formats/csv/columns.h"
#include "formats/csv/survey.h"

/* What is known of one column while the table's are being settled. */
typedef struct pa_finding {
    pa_column *column;
    pa_sample sample;
    bool forced;          /* its type is the user's or the caller's */
    pa_readings readings; /* if it holds numbers or dates */
    size_t missing, distinct;
    bool says_na;       /* a missing cell of it has NA, which may also be a region or a name */
    const char *remark; /* how it is read, or why it is left out */
} pa_finding;

typedef struct pa_inference {
    const pa_table *table;
    pa_encoding *encoding;
    pa_finding *findings; /* [width] */
    size_t rows, sampled;
    bool complete;  /* every row of the table is in the sample */
    pa_cell *cells; /* [width][sampled] */
    size_t *lines;  /* [sampled] */
    /* For numbers and for dates: whether some column can be read only in the first, or second, way.
     */
    bool shown[PA_COLUMN_TYPES][2];
} pa_inference;

/* Fills in every finding and its column, given the samples and the types that are forced. */
pullarm_status pa_inference_settle(pa_inference *in);

#endif
