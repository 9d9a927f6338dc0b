/* Arrow's C Data Interface as arrays. This is the one file that knows its format strings. */
#ifndef PA_TABLE_ARROW_H
#define PA_TABLE_ARROW_H

#include "pullarm/table.h"
#include "table/array.h"

/* Views of the columns of record batches that have one schema. Start from {0}. */
typedef struct pa_arrow {
    size_t width;
    const char **names; /* [width]; they point into the schema */
    pa_array *arrays;   /* [width], and then what those refer to */
} pa_arrow;

/* The schema must last as long as the views. Call pa_arrow_free even after a failure. */
pullarm_status pa_arrow_open(pa_arrow *arrow, const struct ArrowSchema *schema);
/* Points the arrays at a batch's buffers. A column of a type that cannot be used is PA_UNUSABLE. */
pullarm_status pa_arrow_view(pa_arrow *arrow, const struct ArrowSchema *schema,
                             const struct ArrowArray *batch);
void pa_arrow_free(pa_arrow *arrow);

#endif
