/* A table whose file is parsed whole when it is opened, and is then one batch. */
#ifndef PA_FORMATS_HELD_H
#define PA_FORMATS_HELD_H

#include "formats/open.h"
#include "table/builder.h"

typedef struct pa_held {
    pa_builder *builders; /* by column */
    size_t width, builder_capacity;
    pa_rows sparse;
    size_t *lines; /* by row */
    size_t rows, line_capacity;
    pa_array *arrays; /* once it is finished */
    bool given;
} pa_held;

/* Makes it the table's state. */
pullarm_status pa_held_begin(pa_table *table, const pa_table_request *request, pa_held **held);
pullarm_status pa_held_add_column(pa_table *table, pa_cell name, pa_kind kind);
/* After the row has been added to every builder. */
pullarm_status pa_held_end_row(pa_held *held, size_t line);
pullarm_status pa_held_finish(pa_table *table);

#endif
