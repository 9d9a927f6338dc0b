/* Opening a table that may be in memory or in files, and the table of items that goes with one. */
#ifndef PA_FORMATS_TABLES_H
#define PA_FORMATS_TABLES_H

#include "formats/open.h"
#include "formats/paths.h"
#include "table/catalogue.h"

/* Start from {0}. */
typedef struct pa_opened {
    pa_table table;
    pa_paths paths;
    char name[512];
    pullarm_value *options; /* of a table of items */
} pa_opened;

/* Opens `source`, or if that is NULL the files of `path`. pa_opened_close must follow, whatever the
 * status. */
pullarm_status pa_opened_open(pa_opened *opened, const pullarm_table *source,
                              const pullarm_value *path, const pullarm_value *options,
                              const pullarm_observer *observer);
/* The same for a table of items, with the `item_options` among these. */
pullarm_status pa_items_open(pa_opened *opened, const pullarm_table *source,
                             const pullarm_value *path, const pullarm_value *options,
                             const pullarm_observer *observer);
void pa_opened_close(pa_opened *opened);

/* Reads `source`, or else the files `path`, as a table's resolved `options` say of its items.
 * Without either it leaves *catalogue NULL. Otherwise as pa_catalogue_read. */
pullarm_status pa_catalogue_open(const pullarm_table *source, const pullarm_value *path,
                                 const pullarm_value *options, const pullarm_observer *observer,
                                 pa_vocabulary *names, pa_catalogue **catalogue);

#endif
